package embed

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
)

// vector is read by hand, as the JSON package would take a null in it for zero.
type vector []float32

var errNotNumbers = errors.New("not an array of numbers")

func (v *vector) UnmarshalJSON(value []byte) error {
	numbers, isArray := bytes.CutPrefix(value, []byte("["))
	if !isArray {
		return errNotNumbers
	}
	numbers = bytes.TrimSuffix(numbers, []byte("]"))
	*v = make(vector, 0, bytes.Count(numbers, []byte(","))+1)
	for number := range bytes.SplitSeq(numbers, []byte(",")) {
		x, err := strconv.ParseFloat(string(bytes.TrimSpace(number)), 32)
		if err != nil {
			return errNotNumbers
		}
		*v = append(*v, float32(x))
	}
	return nil
}

// decode returns a reply's vectors in the order of the request's texts.
func (m *model) decode(body []byte, texts int) ([][]float32, error) {
	var reply struct {
		Data []struct {
			Index     int    `json:"index"`
			Embedding vector `json:"embedding"`
		} `json:"data"`
	}
	// The JSON package's errors quote the reply, which may quote a text.
	switch err := json.Unmarshal(body, &reply); {
	case errors.Is(err, errNotNumbers):
		return nil, m.client.badReply("a vector that is empty, or has null or anything else but finite numbers")
	case err != nil:
		return nil, m.client.badReply("NaN, or something else that is not JSON in OpenAI's form")
	case len(reply.Data) != texts:
		return nil, m.client.badReply(fmt.Sprintf("%d vectors for %d texts", len(reply.Data), texts))
	}
	vectors := make([][]float32, texts)
	for _, item := range reply.Data {
		if item.Index < 0 || item.Index >= texts || vectors[item.Index] != nil {
			return nil, m.client.badReply("vectors whose index does not name each text once")
		}
		length := int64(len(item.Embedding))
		if length == 0 {
			return nil, m.client.badReply("no vector for a text")
		}
		m.dimensions.CompareAndSwap(0, length)
		if first := m.dimensions.Load(); length != first {
			return nil, m.client.badReply(fmt.Sprintf("vectors of both %d and %d dimensions", first, length))
		}
		vectors[item.Index] = item.Embedding
	}
	return vectors, nil
}
