package job

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxEmbeddings keeps a row's vectors few enough to hold.
	maxEmbeddings = 16
	maxChunkSize  = 1_000_000
)

// Embedding puts a model's vector of some columns' text into a field.
type Embedding struct {
	// From are the columns, whose values are joined by a blank line.
	From  Names  `json:"from"`
	Into  string `json:"into"`
	Model string `json:"model"`
	// Chunks, if set, makes Into a list of the text's pieces, each with its vector.
	Chunks *Chunks `json:"chunks,omitzero"`
	// Connection names one in the worker's config file. Empty is the default one.
	Connection string `json:"connection,omitzero"`
}

// Chunks is how a long text is split, in characters.
type Chunks struct {
	Size    int `json:"size"`
	Overlap int `json:"overlap,omitzero"`
}

// The fields of a chunk.
const (
	ChunkText   = "text"
	ChunkVector = "vector"
)

// Path returns the field that holds the vectors themselves.
func (e Embedding) Path() string {
	if e.Chunks != nil {
		return e.Into + "." + ChunkVector
	}
	return e.Into
}

func validateEmbeddings(j Job) error {
	var errs []error
	taken := map[string]bool{}
	for _, lookup := range j.Lookups {
		taken[lookup.Into] = true
	}
	for i, e := range j.Embeddings {
		at := fmt.Sprintf("embeddings.%d", i)
		errs = append(errs, e.validate(at), mistakeIf(taken[e.Into], at+".into", "the field name %q is taken; give into another", e.Into))
		taken[e.Into] = e.Into != ""
	}
	return errors.Join(errs...)
}

func (e Embedding) validate(at string) error {
	isComplete := len(e.From) > 0 && strings.TrimSpace(e.Into) != "" && strings.TrimSpace(e.Model) != ""
	errs := []error{
		mistakeIf(!isComplete, at, "each needs from, into and model"),
		mistakeIf(slices.Contains(e.From, ""), at+".from", "has an empty name in it"),
		checkNames(at+".from", e.From, maxEntries),
		mistakeIf(strings.ContainsAny(e.Into, ".*"), at+".into", "%q must be a top-level field, with no dot or star in its name", e.Into),
		validateConnection(at+".connection", e.Connection),
	}
	switch c := e.Chunks; {
	case c == nil:
	case c.Size < 1 || c.Size > maxChunkSize:
		errs = append(errs, Mistakef(at+".chunks.size", "must be between 1 and %d characters, not %d", maxChunkSize, c.Size))
	case c.Overlap < 0 || c.Overlap >= c.Size:
		errs = append(errs, Mistakef(at+".chunks.overlap", "must be zero or more and less than the size of %d, not %d", c.Size, c.Overlap))
	}
	return errors.Join(errs...)
}
