package apply

import (
	"context"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// mover deals with copies: a row's documents under another routing value than it has now, or in another
// of the job's indices. They may be on another shard, where writing the row does not replace them.
type mover struct {
	documents connect.Reader
	deleter   *deleter
	sharing   *run.Sharing
	merges    bool
	// foreign means that copies left by another writer are looked for too.
	foreign bool
	// routingIsKey means that a foreign document with a row's id and a routing of its own is another row.
	routingIsKey bool
	// again means that an earlier try may have deleted, past its checkpoint, copies that were there before the run.
	again bool
}

func (m mover) findCopies(ctx context.Context, b *batch) error {
	rows := b.where(anyRow)
	if len(rows) == 0 {
		return nil
	}
	found, err := m.search(ctx, rows)
	if err != nil {
		return err
	}
	byID := map[string][]*row{}
	for _, r := range rows {
		byID[string(r.ID)] = append(byID[string(r.ID)], r)
	}
	var owners []*row
	var addresses []index.Address
	inPlace := map[*row]bool{}
	for _, doc := range found {
		for _, r := range byID[doc.ID] {
			if doc.Address == r.address() {
				inPlace[r] = inPlace[r] || doc.Stamp == r.Stamp
				continue
			}
			// In another index, only its stamp can show that a document with the row's id is the row's.
			isForeignHere := doc.Stamp == document.Stamp{} && doc.Index == string(r.Index)
			if doc.Key == r.Key || isForeignHere {
				owners = append(owners, r)
				addresses = append(addresses, doc.Address)
			}
		}
	}
	// A search may be behind. A get gives the version to delete, and the fields to merge.
	hits, err := m.documents.Get(ctx, addresses, m.merges)
	if err != nil {
		return err
	}
	for i, hit := range hits {
		if hit == nil || hit.Address() != addresses[i] {
			continue
		}
		if stamp, ours := document.ReadStamp(hit.Source); ours && m.sharing.OtherOwner(stamp.Job) != "" {
			continue
		}
		r := owners[i]
		r.copies = append(r.copies, hit)
		// The stamp that made the row count as unchanged may be this copy's. Under merge, a copy may have fields to keep.
		r.unchanged = r.unchanged && inPlace[r] && !m.merges
	}
	return nil
}

// search finds the documents that may be some rows', wherever they are.
func (m mover) search(ctx context.Context, rows []*row) ([]index.Stamped, error) {
	found, err := m.documents.Stamps(ctx, each(rows, keyOf), true)
	if err != nil || !m.foreign {
		return found, err
	}
	ids := each(rows, func(r *row) string { return string(r.ID) })
	hits, err := m.documents.Sample(ctx, index.All(index.Foreign(), index.WithIDs(ids)), index.MaxHits, false)
	for _, hit := range hits {
		if hit.Routing == "" || !m.routingIsKey {
			found = append(found, index.Stamped{Address: hit.Address()})
		}
	}
	return found, err
}

// deleteCopies comes after the write, so that a row which is rejected or dropped keeps its old document.
// A copy that was on the row's new shard has been replaced, and its old version then matches nothing.
func (m mover) deleteCopies(ctx context.Context, b *batch) error {
	var doomed []index.Stamped
	for _, r := range b.where(func(r *row) bool { return !isDropped(r) }) {
		if m.again && r.unchanged && len(r.copies) == 0 {
			b.effect.Net--
		}
		for _, hit := range r.copies {
			doc, _ := stampedOf(hit)
			doomed = append(doomed, doc)
		}
	}
	return m.deleter.deleteMoved(ctx, doomed, &b.effect)
}
