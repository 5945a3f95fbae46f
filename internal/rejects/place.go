package rejects

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"iter"
)

// Place is a rejected row's value of page_by, by which a run finds it again without reading every key.
type Place struct {
	Column string `json:"column"`
	// Value is nil for NULL.
	Value *string `json:"value,omitzero"`
}

// PlaceOf returns the place of a row with some value. It is nil for a value that is too long to keep.
func PlaceOf(column string, value any) *Place {
	const maxBytes = 200
	if value == nil {
		return &Place{Column: column}
	}
	if text := fmt.Sprint(value); len(text) <= maxBytes {
		return &Place{column, &text}
	}
	return nil
}

// Placed is a rejected row's id and key, and its place if that is known.
type Placed struct {
	ID string `json:"id"`
	// Key is JSON, unless it was cut short.
	Key   string `json:"key"`
	Place *Place `json:"place"`
}

// Places yields where each rejected row is, as of the last Count.
func (s *Store) Places(ctx context.Context) iter.Seq2[Placed, error] {
	return func(yield func(Placed, error) bool) {
		for hit, err := range s.scan(ctx, true) {
			if err != nil {
				yield(Placed{}, err)
				return
			}
			var letter Placed
			err := json.Unmarshal(hit.Source, &letter)
			if !yield(letter, err) || err != nil {
				return
			}
		}
	}
}
