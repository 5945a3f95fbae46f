package apply

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/embed"
	"trino2es/internal/run"
)

const (
	// batchTexts fills a batch of a job with embeddings. On its way to the index, a vector of 1,536 dimensions takes 50 kB.
	batchTexts = 128
	// workerTexts bounds the vectors that all of a worker's pages have on that way.
	workerTexts = 4 * batchTexts
)

var vectorRoom = semaphore.NewWeighted(workerTexts)

// embedder gives the rows that are to be written their vectors: the stored ones where it can, and else the model's.
type embedder struct {
	conn   *connect.Conn
	plan   run.Plan
	stored *storedVectors
	// models has the server of each of the job's embeddings. It is nil in a dry run.
	models []connect.Embedder
	recent recentTexts
	// sent counts the texts that the models have embedded, or in a dry run would, since the last checkpoint.
	sent atomic.Int64

	mu sync.Mutex
	// mapped has the fields that are known to take vectors of some length.
	mapped map[vectorField]bool
}

type vectorField struct {
	member                string
	embedding, dimensions int
}

// newEmbedder returns nil for a job that has no embeddings.
func (t *pageTry) newEmbedder(ctx context.Context) (_ *embedder, err error) {
	plan := t.task.Plan
	if len(plan.Job.Embeddings) == 0 {
		return nil, nil
	}
	e := &embedder{conn: t.conn, plan: plan, mapped: map[vectorField]bool{}}
	if e.stored, err = t.newStoredVectors(ctx); err != nil {
		return nil, err
	}
	if plan.Writes() {
		e.models, err = t.conn.OpenModels()
	}
	return e, err
}

func needsVectors(r *row) bool { return changed(r) && len(r.Texts) > 0 }

// estimate is the stage of a dry run, which only counts the texts that a real one would send.
func (e *embedder) estimate(ctx context.Context, b *batch) error {
	_, err := e.vectorsFor(ctx, b.where(needsVectors))
	return err
}

// around returns a stage during which the changed rows' bodies have their vectors. A text and its vector are thus
// always written by one operation.
func (e *embedder) around(write stage) stage {
	return func(ctx context.Context, b *batch) error {
		rows := b.where(needsVectors)
		var room int64
		for _, r := range rows {
			room = min(room+int64(len(r.Texts)), workerTexts)
		}
		if err := vectorRoom.Acquire(ctx, room); err != nil {
			return context.Cause(ctx)
		}
		defer vectorRoom.Release(room)
		vectors, err := e.vectorsFor(ctx, rows)
		if err != nil {
			return err
		}
		plain := each(rows, func(r *row) []byte { return r.Body })
		for _, r := range rows {
			if err := e.addVectors(ctx, r, vectors); err != nil {
				return err
			}
		}
		err = write(ctx, b)
		for i, r := range rows {
			r.Body = plain[i]
			r.op.Body = nil
			if r.Refusal != "" {
				r.vectors = vectors
			}
		}
		return err
	}
}

// vectorsFor returns the vectors of some rows' texts, and rejects each row that has a text which the model refuses.
func (e *embedder) vectorsFor(ctx context.Context, rows []*row) (document.Vectors, error) {
	vectors, err := e.stored.find(ctx, rows)
	if err != nil {
		return nil, err
	}
	answers := map[document.Digest]*answer{}
	toAsk := make([][]*answer, len(e.plan.Job.Embeddings))
	for _, r := range rows {
		for _, text := range r.Texts {
			if vectors[text.Digest] != nil || answers[text.Digest] != nil {
				continue
			}
			a, isNew := e.recent.answerTo(text)
			answers[text.Digest] = a
			if isNew {
				toAsk[text.Embedding] = append(toAsk[text.Embedding], a)
			}
		}
	}
	// An error ends the page, and with it any batch that waits for these answers.
	for n, asked := range toAsk {
		if err := e.ask(ctx, n, asked); err != nil {
			return nil, err
		}
	}
	for _, r := range rows {
		for _, text := range r.Texts {
			a := answers[text.Digest]
			if a == nil {
				continue
			}
			if err := a.wait(ctx); err != nil {
				return nil, err
			}
			vectors[text.Digest] = a.Vector
			if a.Refusal != "" {
				r.Refusal = fmt.Sprintf("its text for %s cannot be embedded: %s", e.plan.Job.Embeddings[text.Embedding].Into, a.Refusal)
			}
		}
	}
	return vectors, nil
}

// ask sends some texts to the model of the job's n-th embedding. A dry run only counts them.
func (e *embedder) ask(ctx context.Context, n int, asked []*answer) error {
	results := make([]embed.Result, len(asked))
	if e.models == nil {
		e.sent.Add(int64(len(asked)))
	} else if len(asked) > 0 {
		texts := make([]string, len(asked))
		for i, a := range asked {
			texts[i] = a.text
		}
		var err error
		results, err = e.models[n].Embed(ctx, e.plan.Job.Embeddings[n].Model, texts)
		e.sent.Add(int64(embed.Count(results)))
		if err != nil {
			return err
		}
	}
	for i, a := range asked {
		a.give(results[i])
	}
	return nil
}

// addVectors puts a row's vectors into its body, once its index has fields for them.
func (e *embedder) addVectors(ctx context.Context, r *row, vectors document.Vectors) error {
	if r.Refusal != "" {
		return nil
	}
	for _, text := range r.Texts {
		if err := e.mapField(ctx, vectorField{string(r.Index), text.Embedding, len(vectors[text.Digest])}); err != nil {
			return err
		}
	}
	r.Body = e.conn.Encoder.WithVectors(&r.Document, vectors)
	return nil
}

func (e *embedder) mapField(ctx context.Context, field vectorField) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.mapped[field] {
		return nil
	}
	err := e.conn.Set.MapVectors(ctx, e.plan.Index, field.member, e.plan.Job.Embeddings[field.embedding], field.dimensions)
	e.mapped[field] = err == nil
	return err
}
