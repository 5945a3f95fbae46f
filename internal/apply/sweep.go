package apply

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"math"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

const (
	// heldDeletes is how many deletes may wait for the read of Trino to end. When that many wait, they are sent early:
	// the read has already passed their keys.
	heldDeletes = 100_000
	// maxRehashed is the number of documents from which looking through the whole query is the cheaper proof.
	maxRehashed = 20_000
	// rehashedAtOnce bounds the bodies in memory.
	rehashedAtOnce = 1000
)

// errMayBeElsewhere ends a sweep that looks for rows only in the scope that commits led to.
var errMayBeElsewhere = errors.New("a document's row may be outside the touched ranges")

// sweeper deletes the extras that the guard has allowed.
type sweeper struct {
	extraFinder
	allowed run.Extras
	deleter *deleter
	held    []index.Stamped
	deleted int64
}

// Sweep deletes the extras that a second look in Trino confirms, and returns how many went. again means that an
// earlier try may have deleted some.
func Sweep(ctx context.Context, env *connect.Env, plan run.Plan, extras run.Extras, again bool) (deleted int64, err error) {
	conn, err := env.Open(plan)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := conn.Home(ctx, plan.Index); err != nil {
		return 0, err
	}
	w := &sweeper{extraFinder: newExtraFinder(conn, plan), allowed: extras}
	if again {
		if w.deleted, err = w.goneAlready(ctx); err != nil {
			return 0, err
		}
	}
	// Copies lose nothing, so they go on top of the limit, which may be the largest number that there is.
	allowance := min(extras.Limit, math.MaxInt64-extras.Copies) + extras.Copies
	w.deleter = newDeleter(conn.Cluster.Documents(plan.Index.Name), allowance-w.deleted)

	err = w.sweep(ctx)
	if errors.Is(err, errMayBeElsewhere) {
		err = w.sweepWholeQuery(ctx)
	}
	if errors.Is(err, errPastAllowance) {
		err = fault.Permanentf("more rows left the source during the run, taking the deletes past the limit of %d", extras.Limit)
	}
	return w.deleted, err
}

func (w *sweeper) sweepWholeQuery(ctx context.Context) error {
	w.rows = nil
	w.held = nil
	if err := w.stored.Refresh(ctx); err != nil {
		return err
	}
	return w.sweep(ctx)
}

func (w *sweeper) goneAlready(ctx context.Context) (int64, error) {
	left, err := w.count(ctx)
	if err == nil && w.foreign {
		err = w.each(ctx, w.allowed.Buckets, func(_ index.Stamped, kind extra) error {
			if kind == markedForeign {
				left++
			}
			return nil
		})
	}
	return max(w.allowed.Documents-left, 0), err
}

func (w *sweeper) sweep(ctx context.Context) error {
	err := w.each(ctx, w.allowed.Buckets, func(doc index.Stamped, kind extra) error {
		if !w.allows(kind) || w.isAged(doc) {
			return nil
		}
		if kind == markedForeign {
			doc.Stamp = document.Stamp{}
		}
		w.held = append(w.held, doc)
		if len(w.held) == heldDeletes {
			return w.flush(ctx)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.flush(ctx)
}

// allows reports whether the guard's verdict covers a kind of extra.
func (w *sweeper) allows(kind extra) bool {
	switch kind {
	case rowCopy:
		return true
	case rowless:
		return w.dooms(kind) && w.allowed.Count > w.allowed.Marked
	}
	return w.dooms(kind) && w.allowed.Count > 0
}

func (w *sweeper) flush(ctx context.Context) error {
	looksOnlyInScope := w.plan.Read.Rows == run.TouchedRows && len(w.rows) > 0
	if looksOnlyInScope && len(w.held) > 0 {
		if err := w.requireInScope(ctx); err != nil {
			return err
		}
	}
	deleted, err := w.deleter.delete(ctx, w.held, &run.Effect{})
	w.deleted += deleted
	w.conn.Metrics.Rows(w.plan.Job.Name, run.Counts{Deleted: deleted})
	w.held = nil
	return err
}

// requireInScope fails unless the rows of the held documents, if they still existed, would be in the run's scope.
// That holds if no newer commit has moved them, and if the documents are in the scope by their rows' own values,
// not by an edit. A document whose values still give its row hash has not been edited.
func (w *sweeper) requireInScope(ctx context.Context) error {
	ours := slices.DeleteFunc(slices.Clone(w.held), func(doc index.Stamped) bool { return doc.Stamp == document.Stamp{} })
	if len(ours) > maxRehashed {
		return errMayBeElsewhere
	}
	for some := range slices.Chunk(ours, rehashedAtOnce) {
		addresses, stamped := make([]index.Address, len(some)), make([]int64, len(some))
		for i, doc := range some {
			addresses[i] = doc.Address
			stamped[i] = doc.Hash
		}
		hits, err := w.stored.Get(ctx, addresses, true)
		if err != nil {
			return err
		}
		var rows [][]jsontext.Value
		for _, hit := range hits {
			if hit != nil {
				rows = append(rows, w.encoder.ColumnsIn(hit.Source))
			}
		}
		// Not every type can be read back from a document. The whole query then has the answer, or shows a real fault.
		hashes, err := w.source.Hashes(ctx, rows)
		slices.Sort(hashes)
		slices.Sort(stamped)
		if err != nil || !slices.Equal(hashes, stamped) {
			return errMayBeElsewhere
		}
	}
	if w.isOvertaken(ctx) {
		return errMayBeElsewhere
	}
	return nil
}
