package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// Embeddings puts the vector of a row's shop and day into VectorField. Either may be NULL, and rows share texts.
	Embeddings Option = "embeddings"

	VectorField    = "vector"
	EmbeddingModel = "test-4"
)

// withEmbeddings gives some sequences a job with embeddings. At their end, some take those out and put them back,
// and some rebuild.
func withEmbeddings(s Sequence) Sequence {
	r := rand.New(rand.NewPCG(s.Seed, 8))
	if s.Job.Has(Bare) || r.IntN(5) >= 2 {
		return s
	}
	s.Job = s.Job.toggled(Embeddings)
	switch r.IntN(3) {
	case 0:
		toggle := Step{Action: edit, Option: Embeddings}
		s.Steps = append(s.Steps, toggle, Running(Sync), toggle, Running(Sync))
	case 1:
		s.Steps = append(s.Steps, Step{Action: update, Seed: r.Uint64()}, Running(Rebuild), Running(Sync))
	}
	return s
}

// embeddedText returns what is embedded of a row's values, or of a document's.
func embeddedText(values object) string {
	var parts []string
	for _, column := range []string{"shop", "day"} {
		if values[column] != nil {
			parts = append(parts, fmt.Sprint(values[column]))
		}
	}
	return strings.Join(parts, "\n\n")
}

// vectorsAreOfTexts holds however a command ended: no document has a vector of other text than its own.
func (c check) vectorsAreOfTexts() error {
	for _, d := range own(c.after) {
		// An ingest pipeline writes numbers again in its own way, so they are compared by value.
		var vector []float32
		if err := json.Unmarshal([]byte(text(d.Source[VectorField])), &vector); err != nil {
			return fmt.Errorf("the document %v has something else than a vector: %w", d, err)
		}
		if vector != nil && !slices.Equal(vector, c.world.VectorOf(embeddedText(d.Source))) {
			return fmt.Errorf("the document %v has the vector of another text", d)
		}
	}
	return nil
}

// takeVector removes the vector from a row's document, which must have one if and only if it has text.
func (c check) takeVector(body object) error {
	if !c.job.Has(Embeddings) {
		return nil
	}
	if hasText := embeddedText(body) != ""; hasText != (body[VectorField] != nil) {
		return fmt.Errorf("has the text %q and the vector %v", embeddedText(body), body[VectorField])
	}
	delete(body, VectorField)
	return nil
}

// textsAreSentOnce allows one text to be sent for each row whose document lacked its vector.
func (c check) textsAreSentOnce() error {
	sent := c.outcome.Sent
	switch {
	case c.fault != NoFault || c.earlier != nil: // the batches in flight are repeated, or the rows are not known
		return nil
	case !c.job.Has(Embeddings) && len(sent) > 0:
		return errors.New("it sent texts, and the job has no embeddings")
	case c.outcome.Embedded != len(sent):
		return fmt.Errorf("the model counted %d texts", len(sent))
	}
	rows := c.job.Select(c.Tables)
	allowed := map[string]int{}
	for _, row := range rows {
		wanted := embeddedText(row.Values())
		hadVector := slices.ContainsFunc(own(c.before), func(d Document) bool {
			return d.key() == row.ID && d.Source[VectorField] != nil && embeddedText(d.Source) == wanted
		})
		hasRival := slices.ContainsFunc(rows, func(other Row) bool { return other.ID == row.ID && other.Seq != row.Seq })
		switch {
		case c.fails(row):
		case row.Hide && c.job.Has(Pipeline): // its page is read again to delete its document
			allowed[wanted] += 2
		case !hadVector || (hasRival && !c.job.Has(LatestBy)):
			allowed[wanted]++
		}
	}
	for _, text := range sent {
		allowed[text]--
		if allowed[text] < 0 {
			return fmt.Errorf("it sent %q more often than rows lacked its vector", text)
		}
	}
	return nil
}
