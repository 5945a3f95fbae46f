package apply

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// errPastAllowance is what a deleter says of deletes that decide.Guard has not allowed.
var errPastAllowance = errors.New("more deletes than are allowed")

// deleter is the one way in which a run deletes documents. It keeps to what decide.Guard has allowed, and deletes a
// document only if it is still the version that was seen. It is safe for concurrent use.
type deleter struct {
	documents connect.Documents
	// allowance is how many more documents may go.
	allowance atomic.Int64
}

func newDeleter(documents connect.Documents, allowance int64) *deleter {
	d := &deleter{documents: documents}
	d.allowance.Store(allowance)
	return d
}

// delete removes some documents, or none if they are more than is allowed. It returns how many went, and adds to
// effect what that did. A foreign document has no stamp.
func (d *deleter) delete(ctx context.Context, doomed []index.Stamped, effect *run.Effect) (deleted int64, err error) {
	wanted := int64(len(doomed))
	if wanted == 0 {
		return 0, nil
	}
	defer func() { d.allowance.Add(wanted - deleted) }()
	if d.allowance.Add(-wanted) < 0 {
		return 0, errPastAllowance
	}
	for some := range slices.Chunk(doomed, batchRows) {
		gone, err := d.send(ctx, some, effect)
		deleted += gone
		if err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

// deleteMoved removes the old documents of rows that have just been written at another address. That loses nothing,
// so it needs no allowance.
func (d *deleter) deleteMoved(ctx context.Context, copies []index.Stamped, effect *run.Effect) error {
	_, err := d.send(ctx, copies, effect)
	return err
}

func (d *deleter) send(ctx context.Context, doomed []index.Stamped, effect *run.Effect) (deleted int64, err error) {
	ops := make([]*index.Op, len(doomed))
	for i, doc := range doomed {
		ops[i] = &index.Op{
			Action:  index.Delete,
			Index:   doc.Index,
			ID:      []byte(doc.ID),
			Routing: []byte(doc.Routing),
			Version: doc.Version,
		}
	}
	// A delete that finds nothing may be one that was sent twice, so every one counts.
	effect.Net -= int64(len(ops))
	if err := d.documents.Write(ctx, index.Ingest{}, ops); err != nil {
		return 0, err
	}
	for i, op := range ops {
		if op.Outcome == index.Rejected {
			return deleted, fault.Permanentf("the document %q cannot be deleted: %s", op.ID, op.Reason)
		}
		if op.Outcome != index.Done {
			continue
		}
		deleted++
		if doomed[i].Stamp != (document.Stamp{}) {
			effect.Sums.Remove(bucket.One(doomed[i].Hash))
		}
	}
	return deleted, nil
}
