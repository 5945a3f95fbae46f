package explain

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/job"
)

// describeVectors replaces the values of the differing fields that hold vectors with words. Numbers would tell
// nobody anything, and the row's are known only to the model.
func (e *evidence) describeVectors() {
	stored := document.StoredVectors(e.stored.Source)
	for i, field := range e.fields {
		n := slices.IndexFunc(e.Job.Embeddings, func(embedding job.Embedding) bool { return embedding.Into == field.Name })
		if n < 0 {
			continue
		}
		texts := e.wanted.TextsOf(n)
		if len(texts) > 0 {
			e.fields[i].Source = quoted(fmt.Sprintf("vectors by %s: %d", e.Job.Embeddings[n].Model, len(texts)))
		}
		if field.Index != nil {
			kept := slices.DeleteFunc(texts, func(text document.Text) bool { return stored[text.Digest] == nil })
			e.fields[i].Index = quoted(fmt.Sprintf("vectors of the row's text by that model: %d", len(kept)))
		}
	}
}

func quoted(text string) jsontext.Value {
	value, _ := jsontext.AppendQuote(nil, text) // it replaces bytes that are not UTF-8
	return value
}

// absentVectors has a sentence for each embedding for which the row has no text.
func (e *evidence) absentVectors() (sentences string) {
	for n, embedding := range e.Job.Embeddings {
		if len(e.wanted.TextsOf(n)) == 0 {
			sentences += fmt.Sprintf(" It has no %s, as the row has no text in %s.", embedding.Into, strings.Join(embedding.From, " or "))
		}
	}
	return sentences
}
