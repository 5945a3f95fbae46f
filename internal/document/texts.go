package document

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// maxChunks bounds the vectors of one row, which are all in memory at once.
const maxChunks = 1000

// Digest is a hash of a model's name and a text. Equal digests have equal vectors.
type Digest string

// Text is something of a row that needs a vector.
type Text struct {
	// Embedding is a position in the job's list.
	Embedding int
	Text      string
	Digest    Digest
}

// digestOf is a stored format. It is cryptographic, so that nobody can write a text that takes another's vector.
func digestOf(model, text string) Digest {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(model), model, text))
	return Digest(base64.RawURLEncoding.EncodeToString(sum[:15]))
}

type embedding struct {
	job.Embedding
	columns []int
}

func (e *Encoder) useEmbeddings() error {
	taken := slices.Clone(e.fields)
	if e.style.Shape != nil {
		taken = append(taken, sqltype.Names(e.style.Shape.Added())...)
	}
	for n, wanted := range e.job.Embeddings {
		at := fmt.Sprintf("embeddings.%d", n)
		overlaps := func(field string) bool { return strings.HasPrefix(field+".", wanted.Into+".") }
		if isReserved(wanted.Into) || slices.ContainsFunc(taken, overlaps) {
			return job.Mistakef(at+".into", "the field name %q is taken; give into another", wanted.Into)
		}
		var columns []int
		for _, name := range wanted.From {
			i, err := FindColumn(e.columns, at+".from", name)
			if err != nil {
				return err
			}
			if e.columns[i].Type.Kind == sqltype.Varbinary {
				return job.Mistakef(at+".from", "%s is a varbinary, which is no text; decode it with from_utf8", name)
			}
			columns = append(columns, i)
		}
		e.embeddings = append(e.embeddings, embedding{wanted, columns})
	}
	return nil
}

// addTexts gives a document the texts that need vectors. It omits the field of an embedding that has none.
func (e *Encoder) addTexts(d *Document, values []any) {
	for n, wanted := range e.embeddings {
		text := e.textOf(wanted.columns, values)
		switch {
		case text == "":
			d.Omitted = append(d.Omitted, wanted.Into)
		case wanted.Chunks == nil:
			d.Texts = append(d.Texts, Text{n, text, digestOf(wanted.Model, text)})
		default:
			for chunk := range chunksOf(text, *wanted.Chunks) {
				if len(d.Texts) >= maxChunks {
					d.Texts = nil
					d.Refusal = fmt.Sprintf("its text for %s has more than %d chunks; raise chunks.size, or shorten it in the query",
						wanted.Into, maxChunks)
					return
				}
				d.Texts = append(d.Texts, Text{n, chunk, digestOf(wanted.Model, chunk)})
			}
		}
	}
}

func (e *Encoder) textOf(columns []int, values []any) string {
	var parts []string
	for _, i := range columns {
		if members, isNested := values[i].([]any); values[i] == nil || (isNested && len(members) == 0) {
			continue
		}
		w := writer{zone: e.zone}
		w.unquoted(&e.columns[i].Type, values[i])
		if part := strings.ToValidUTF8(string(w.buf), "\uFFFD"); strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "\n\n")
}

// TextsOf returns those of the job's n-th embedding.
func (d *Document) TextsOf(n int) []Text {
	return slices.DeleteFunc(slices.Clone(d.Texts), func(text Text) bool { return text.Embedding != n })
}
