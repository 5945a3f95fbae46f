package apply

import (
	"context"
	"maps"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
)

// rowsPerFetch bounds the stored documents that are in memory at once. They may have more chunks than their rows do now.
const rowsPerFetch = 32

// storedVectors finds the vectors that earlier runs made for rows. It goes by key hash and not by address, so it
// finds them after a change of a row's id, routing value or index too.
type storedVectors struct {
	// places are tried in turn: the index that the run writes, the one that serves, and the dead letters.
	places []func(context.Context, []*row) (document.Vectors, error)
	// dimensions has, for each embedding, those that the job's own mappings ask for, or zero.
	dimensions []int
}

func (t *pageTry) newStoredVectors(ctx context.Context) (*storedVectors, error) {
	conn, plan := t.conn, t.task.Plan
	s := &storedVectors{}
	for _, e := range plan.Job.Embeddings {
		s.dimensions = append(s.dimensions, conn.Set.AskedDimensions(e))
	}
	homes, err := conn.Set.ReadableHomes(ctx, plan.Index)
	if err != nil {
		return nil, err
	}
	for _, home := range homes {
		if home.Name != plan.Index.Name || !t.isVacant() {
			s.places = append(s.places, inDocuments(conn.Cluster.Documents(home.Name), home.WithholdsVectors))
		}
	}
	// The plan cannot say whether there are dead letters, as this run may have read the rows before.
	letters := conn.DeadLetters()
	count, err := letters.Count(ctx)
	if err != nil {
		return nil, err
	}
	if count > 0 {
		s.places = append(s.places, func(ctx context.Context, rows []*row) (document.Vectors, error) {
			return letters.Vectors(ctx, each(rows, func(r *row) string { return string(r.KeyID) }))
		})
	}
	return s, nil
}

func inDocuments(documents connect.Reader, withheld bool) func(context.Context, []*row) (document.Vectors, error) {
	return func(ctx context.Context, rows []*row) (document.Vectors, error) {
		hits, err := documents.Sources(ctx, each(rows, keyOf), withheld)
		vectors := document.Vectors{}
		for _, hit := range hits {
			maps.Copy(vectors, document.StoredVectors(hit.Source))
		}
		return vectors, err
	}
}

// find returns the stored vectors of as many of some rows' texts as it can.
func (s *storedVectors) find(ctx context.Context, rows []*row) (document.Vectors, error) {
	vectors := document.Vectors{}
	isComplete := func(r *row) bool {
		return !slices.ContainsFunc(r.Texts, func(text document.Text) bool { return vectors[text.Digest] == nil })
	}
	for _, place := range s.places {
		lacking := slices.DeleteFunc(slices.Clone(rows), isComplete)
		for some := range slices.Chunk(lacking, rowsPerFetch) {
			found, err := place(ctx, some)
			if err != nil {
				return nil, err
			}
			s.take(vectors, found, some)
		}
	}
	return vectors, nil
}

// take adds to vectors those that were found and that some rows can use.
func (s *storedVectors) take(vectors, found document.Vectors, rows []*row) {
	for _, r := range rows {
		for _, text := range r.Texts {
			vector, asked := found[text.Digest], s.dimensions[text.Embedding]
			if len(vector) > 0 && (asked == 0 || asked == len(vector)) {
				vectors[text.Digest] = vector
			}
		}
	}
}
