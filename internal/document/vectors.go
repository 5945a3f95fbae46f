package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"trino2es/internal/job"
)

// Vectors has some texts' vectors.
type Vectors map[Digest][]float32

// These are about how much a vector adds to a document: for each of its numbers, and for its labels and its stamp.
const (
	bytesPerNumber = 13
	bytesPerVector = 200
)

// WithVectors returns a document's body with the vectors of its texts, which must all be given.
func (e *Encoder) WithVectors(d *Document, vectors Vectors) []byte {
	if len(d.Texts) == 0 {
		return d.Body
	}
	size := len(d.Body)
	for _, text := range d.Texts {
		size += len(text.Text) + bytesPerVector + bytesPerNumber*len(vectors[text.Digest])
	}
	stampAt := stampStart(d.Body)
	body := append(make([]byte, 0, size), d.Body[:stampAt]...)
	stamps := vectorStamps{}
	for n, wanted := range e.embeddings {
		texts := d.TextsOf(n)
		if len(texts) == 0 {
			continue
		}
		body = append(body, label(wanted.Into)...)
		if wanted.Chunks == nil {
			body = appendVector(body, vectors[texts[0].Digest])
		} else {
			body = appendChunks(body, texts, vectors)
		}
		body = append(body, ',')
		for _, text := range texts {
			stamps[wanted.Into] = append(stamps[wanted.Into], stampVector(text.Digest, vectors[text.Digest]))
		}
	}
	return stamps.addTo(append(body, d.Body[stampAt:]...))
}

func appendChunks(dst []byte, texts []Text, vectors Vectors) []byte {
	separator := byte('[')
	for _, text := range texts {
		dst = appendString(append(append(dst, separator), `{"`+job.ChunkText+`":`...), text.Text)
		dst = appendVector(append(dst, `,"`+job.ChunkVector+`":`...), vectors[text.Digest])
		dst = append(dst, '}')
		separator = ','
	}
	return append(dst, ']')
}

func appendVector(dst []byte, vector []float32) []byte {
	separator := byte('[')
	for _, number := range vector {
		dst = jsontext.AppendFloat(append(dst, separator), float64(number), 32)
		separator = ','
	}
	return append(dst, ']')
}

// chunk is a vector as a document holds it. One that is a field of its own has no text.
type chunk struct {
	Text   string    `json:"text"`
	Vector []float32 `json:"vector"`
}

// chunksIn reads a field of either form. It returns nothing for any other value.
func chunksIn(field jsontext.Value) []chunk {
	var vector []float32
	if json.Unmarshal(field, &vector) == nil {
		return []chunk{{Vector: vector}}
	}
	var chunks []chunk
	if json.Unmarshal(field, &chunks) == nil {
		return chunks
	}
	// An index that puts _source together from its fields gives a list of one as that one.
	var only chunk
	if json.Unmarshal(field, &only) == nil {
		return []chunk{only}
	}
	return nil
}

// StoredVectors returns those of a stored document's vectors that its stamp vouches for, whichever fields hold them.
func StoredVectors(source jsontext.Value) Vectors {
	fields := members(source)
	vectors := Vectors{}
	for name, stamps := range vectorStampsIn(fields[StampField]) {
		for i, c := range chunksIn(fields[name]) {
			if i < len(stamps) && stamps[i].fits(c.Vector) {
				vectors[stamps[i].digest()] = c.Vector
			}
		}
	}
	return vectors
}

// vectorDifferences lists the fields in which a stored document lacks the vectors of d's texts, or has others.
// It needs no model.
func (e *Encoder) vectorDifferences(d *Document, source jsontext.Value) (names []string) {
	if len(e.embeddings) == 0 {
		return nil
	}
	fields := members(source)
	stamps := vectorStampsIn(fields[StampField])
	for n, wanted := range e.embeddings {
		texts := d.TextsOf(n)
		isOfTexts := slices.EqualFunc(texts, stamps[wanted.Into], func(text Text, stamp vectorStamp) bool {
			return text.Digest == stamp.digest()
		})
		if !isOfTexts || !e.holds(wanted.Embedding, fields[wanted.Into], texts, stamps[wanted.Into]) {
			names = append(names, wanted.Into)
		}
	}
	return names
}

// holds reports whether a field has what was written for some texts, as far as the index gives that back.
func (e *Encoder) holds(wanted job.Embedding, field jsontext.Value, texts []Text, stamps []vectorStamp) bool {
	if len(texts) == 0 {
		return field == nil
	}
	if field == nil {
		return MatchesAny(e.Withheld, wanted.Into) || (wanted.Chunks != nil && MatchesAny(e.Withheld, wanted.Into+"."+job.ChunkText))
	}
	chunks := chunksIn(field)
	if len(chunks) != len(texts) {
		return false
	}
	for i, c := range chunks {
		hasText := wanted.Chunks == nil || c.Text == texts[i].Text || MatchesAny(e.Withheld, wanted.Into+"."+job.ChunkText)
		hasVector := stamps[i].fits(c.Vector) || (c.Vector == nil && MatchesAny(e.Withheld, wanted.Path()))
		if !hasText || !hasVector {
			return false
		}
	}
	return true
}
