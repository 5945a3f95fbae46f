package embed

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
)

// model is one of a server's models, with what its answers have shown so far.
type model struct {
	client     *Client
	name       string
	limits     limits
	dimensions atomic.Int64
}

// input is a text, and the place for what becomes of it.
type input struct {
	text   string
	result *Result
}

// embed fills in the results of one request's inputs, which are in order of length.
func (m *model) embed(ctx context.Context, inputs []input) error {
	texts := make([]string, len(inputs))
	for i, in := range inputs {
		texts[i] = in.text
	}
	vectors, err := m.send(ctx, texts)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return m.isolate(ctx, inputs, refused)
	}
	if err != nil {
		return err
	}
	for i, vector := range vectors {
		if !isZero(vector) {
			inputs[i].result.Vector = vector
			continue
		}
		if err := m.refuse(ctx, inputs[i], "the model gives the text a vector of zeros, which no search can compare"); err != nil {
			return err
		}
	}
	return nil
}

// isolate sends the parts of a refused request. Servers refuse a whole request for one text, and do not say which.
func (m *model) isolate(ctx context.Context, inputs []input, refused *refusal) error {
	if len(inputs) == 1 {
		return m.refuse(ctx, inputs[0], refused.reason(inputs[0].text))
	}
	rest := inputs
	if refused.tooLong {
		// The longest text is the likely one, and halving would take a dozen requests to find it.
		last := len(inputs) - 1
		if err := m.embed(ctx, inputs[last:]); err != nil {
			return err
		}
		rest = inputs[:last]
		if isRefused(inputs[last]) {
			return m.embed(ctx, rest)
		}
	}
	for half := range slices.Chunk(rest, (len(rest)+1)/2) {
		if err := m.embed(ctx, half); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(inputs, isRefused) {
		m.limits.tooLarge(inputs)
	}
	return nil
}

// refuse blames a text, once the server has shown that it takes another. One that lacks the model may refuse with the same status.
func (m *model) refuse(ctx context.Context, in input, reason string) error {
	if _, err := m.client.Dimensions(ctx, m.name); err != nil {
		return err
	}
	in.result.Refusal = reason
	return nil
}

func isRefused(in input) bool { return in.result.Refusal != "" }

func isZero(vector []float32) bool {
	return !slices.ContainsFunc(vector, func(x float32) bool { return x != 0 })
}
