package connect

import (
	"context"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// keysPerFetch bounds the stored documents that are in memory at once.
const keysPerFetch = 64

// Rivals are rows that share a key, in the order in which they were read. No cursor tells which of them is the newest.
type Rivals struct {
	Rows []*document.Document
	// Kept is the one that counts. It is set by Picker.Pick.
	Kept *document.Document
}

// Picker decides which of a key's rows counts, so that a stray row does not replace a good document.
// It is not safe for concurrent use.
type Picker struct {
	conn *Conn
	plan run.Plan
	// places are tried in turn: the index that serves, then the one that a rebuild fills. They are found when first needed.
	places []Reader
	found  bool
}

// Picker returns one for a run.
func (c *Conn) Picker(plan run.Plan) *Picker { return &Picker{conn: c, plan: plan} }

// Pick keeps, of the rows of each key that are not refused, the one that its document was made from. Failing that it keeps the
// one that differs from the document in the fewest fields, then one whose document may be in a closed index, then the first.
func (p *Picker) Pick(ctx context.Context, all []*Rivals) error {
	var open []*Rivals
	for _, rivals := range all {
		rivals.Kept = nil
		if len(rivals.writable()) > 1 {
			open = append(open, rivals)
		}
	}
	if err := p.pickByDocuments(ctx, open); err != nil {
		return err
	}
	for _, rivals := range all {
		if rivals.Kept == nil {
			rivals.Kept = p.withoutDocument(rivals)
		}
	}
	return nil
}

// withoutDocument picks among the rows of a key for which no search has found a document.
func (p *Picker) withoutDocument(rivals *Rivals) *document.Document {
	rows := rivals.writable()
	if len(rows) == 0 {
		return rivals.Rows[0]
	}
	for _, row := range rows {
		if p.plan.Index.Aged.Ages[string(row.Index)] == run.Closed {
			return row
		}
	}
	return rows[0]
}

func (r *Rivals) writable() []*document.Document {
	return slices.DeleteFunc(slices.Clone(r.Rows), func(row *document.Document) bool { return row.Refusal != "" })
}

func (r *Rivals) isSettled() bool { return r.Kept != nil }

func keysOf(all []*Rivals) []int32 {
	keys := make([]int32, len(all))
	for i, rivals := range all {
		keys[i] = rivals.Rows[0].Key
	}
	return keys
}

func (p *Picker) pickByDocuments(ctx context.Context, open []*Rivals) error {
	if len(open) == 0 {
		return nil
	}
	if err := p.findPlaces(ctx); err != nil {
		return err
	}
	for _, place := range p.places {
		open = slices.DeleteFunc(open, (*Rivals).isSettled)
		if len(open) == 0 {
			break
		}
		unmatched, err := pickByHash(ctx, place, open)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(unmatched, keysPerFetch) {
			hits, err := place.Sources(ctx, keysOf(some), false)
			if err != nil {
				return err
			}
			for _, rivals := range some {
				rivals.Kept = p.closest(rivals, hits)
			}
		}
	}
	return nil
}

func (p *Picker) findPlaces(ctx context.Context) error {
	if p.found {
		return nil
	}
	homes, err := p.conn.Set.ReadableHomes(ctx, p.plan.Index)
	for _, home := range slices.Backward(homes) {
		p.places = append(p.places, p.conn.Cluster.Documents(home.Name))
	}
	p.found = err == nil
	return err
}

// pickByHash settles the keys that have a document with one of their rows' hashes. It returns those that may have another.
func pickByHash(ctx context.Context, place Reader, open []*Rivals) (unmatched []*Rivals, err error) {
	stored, err := place.Stamps(ctx, keysOf(open), false)
	if err != nil {
		return nil, err
	}
	hashes := map[int32][]int64{}
	for _, doc := range stored {
		hashes[doc.Key] = append(hashes[doc.Key], doc.Hash)
	}
	for _, rivals := range open {
		rows := rivals.writable()
		held := hashes[rows[0].Key]
		matching := slices.IndexFunc(rows, func(row *document.Document) bool { return slices.Contains(held, row.Hash) })
		if matching >= 0 {
			rivals.Kept = rows[matching]
		} else if len(held) > 0 {
			unmatched = append(unmatched, rivals)
		}
	}
	return unmatched, nil
}

// closest returns nil if none of the hits is the key's document. The hashes do not match after an edit of the job, or a change
// of a column that the rows share.
func (p *Picker) closest(rivals *Rivals, hits []index.Hit) (closest *document.Document) {
	rows := rivals.writable()
	var fewest int
	for _, hit := range hits {
		if !IsOfKey(rows[0], hit) {
			continue
		}
		for _, row := range rows {
			differences := len(p.conn.Encoder.RowDifferences(row, hit.Source, p.plan.Index.Piped))
			if closest == nil || differences < fewest {
				closest = row
				fewest = differences
			}
		}
	}
	return closest
}

// IsOfKey reports whether one of our documents was made from a row with the same key as some row, and not just the same hash of it.
func IsOfKey(row *document.Document, hit index.Hit) bool {
	if hit.ID == string(row.ID) {
		return true
	}
	_, sameKey := row.KeyIn(hit.Source)
	return sameKey
}
