package document

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
)

const (
	// vectorsMember is the part of a stamp that says what each vector is of.
	vectorsMember = "vectors"
	// sumTolerance allows for an index that gives vectors back rounded, in thousandths.
	sumTolerance = 10
)

// vectorStamp is "DIGEST:A:B": what a vector was made from, and two sums that show an edit of the vector itself.
type vectorStamp string

// vectorStamps gives each field's, in the order of its vectors.
type vectorStamps map[string][]vectorStamp

func stampVector(digest Digest, vector []float32) vectorStamp {
	a, b := sumsOf(vector)
	return vectorStamp(fmt.Sprintf("%s:%d:%d", digest, int(a), int(b)))
}

func (s vectorStamp) digest() Digest {
	digest, _, _ := strings.Cut(string(s), ":")
	return Digest(digest)
}

// fits reports whether a vector points the way that the stamped one did. A plain hash would not do: some servers
// rebuild a vector from their index, where it is scaled and rounded.
func (s vectorStamp) fits(vector []float32) bool {
	parts := strings.Split(string(s), ":")
	isNear := func(text string, sum float64) bool {
		stamped, err := strconv.Atoi(text)
		return err == nil && math.Abs(sum-float64(stamped)) <= sumTolerance
	}
	a, b := sumsOf(vector)
	return len(parts) == 3 && isNear(parts[1], a) && isNear(parts[2], b)
}

// sumsOf returns two weighted sums of a vector's numbers, in thousandths of its length. They are NaN if that is zero.
// The weights are a stored format.
func sumsOf(vector []float32) (a, b float64) {
	var squares float64
	for i, number := range vector {
		mixed := uint32(i+1) * 0x9E3779B1
		mixed = (mixed ^ mixed>>15) * 0x85EBCA6B
		mixed ^= mixed >> 13
		x := float64(number)
		a += x * float64(int16(mixed>>16))
		b += x * float64(int16(mixed))
		squares += x * x
	}
	scale := 1000 / (math.Sqrt(squares) * (1 << 15))
	return a * scale, b * scale
}

// vectorStampsIn reads those of a stamp. One that cannot be read vouches for nothing.
func vectorStampsIn(stamp jsontext.Value) (stamps vectorStamps) {
	mayHaveAny := bytes.Contains(stamp, []byte(vectorsMember))
	if !mayHaveAny || json.Unmarshal(members(stamp)[vectorsMember], &stamps) != nil {
		return nil
	}
	return stamps
}

// stampStart returns where the stamp begins in a body that we made. It is the last field.
func stampStart(body []byte) int { return bytes.LastIndex(body, []byte(`"`+StampField+`":{`)) }

// addTo puts the entries into the stamp of a body that we made, beside any that it has. It overwrites the body's end.
func (s vectorStamps) addTo(body []byte) []byte {
	const member = `,"` + vectorsMember + `":`
	if len(s) == 0 {
		return body
	}
	start, end := stampStart(body), len(body)-len("}}")
	if at := bytes.LastIndex(body[start:], []byte(member+"{")); at >= 0 {
		var own vectorStamps
		_ = json.Unmarshal(body[start+at+len(member):end], &own) // we wrote it
		maps.Copy(s, own)
		end = start + at
	}
	text, _ := json.Marshal(s, json.Deterministic(true)) // it holds only text
	return append(append(append(body[:end], member...), text...), "}}"...)
}

// VectorStampMapping is what the stamp's mapping gains with the first vector. That part is only stored.
func VectorStampMapping() Mapping {
	return Object(map[string]Mapping{vectorsMember: {"type": "object", "enabled": false}})
}
