package reconcile

import (
	"context"
	"iter"
	"math"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

const (
	// heldDeletes is how many deletes wait for the read to end. Past that they go once the read has passed them.
	heldDeletes = 100_000
	// scanKeys is how many keys one query sorts, before max_scans makes it more.
	scanKeys = 5_000_000
)

// FindExtras counts the documents in the run's scope that have no row, and deletes nothing.
// counts are those of all the run's pages.
func (e *Env) FindExtras(ctx context.Context, plan run.Plan, counts run.Counts) (run.Extras, error) {
	var extras run.Extras
	if plan.Target == "" {
		return extras, nil
	}
	s, err := e.open(ctx, plan)
	if err != nil {
		return extras, err
	}
	defer s.close()
	if extras.Documents, err = s.countOurs(ctx); err != nil {
		return extras, err
	}
	extras.Limit = s.deleteLimit(extras.Documents, counts.Rows)
	// Each row that was accounted for has a document of its own, so equal counts leave room for no other.
	allPresent := !plan.DryRun || counts.Written+counts.Unclaimed == 0
	if extras.Documents == 0 || (allPresent && extras.Documents == counts.Written+counts.Unchanged) {
		return extras, nil
	}

	c, err := s.compare(ctx, comparing{scope: plan.Scope, span: bucket.Everything, stored: s.filter(plan.Scope), documents: extras.Documents, exact: true})
	if err != nil {
		return extras, err
	}
	for i, d := range c.differences {
		c.differences[i].rows = d.documents // only buckets with documents need a look
	}
	extras.Buckets.Bits = c.bits
	limits := s.limits
	limits.PageRows = scanKeys
	for _, page := range c.pack(limits.Scans) {
		err := s.eachExtra(ctx, page.Buckets, func(doc index.Keyed) error {
			if extras.Count++; len(extras.Samples) < run.MaxSamples {
				extras.Samples = append(extras.Samples, doc.ID)
			}
			extras.Buckets.Add(bucket.Of(doc.Key, c.bits))
			return nil
		})
		if err != nil {
			return run.Extras{}, err
		}
	}
	return extras, nil
}

func (s *session) countOurs(ctx context.Context) (int64, error) {
	if err := s.index.Refresh(ctx, s.plan.Target); err != nil {
		return 0, err
	}
	return s.index.Count(ctx, s.plan.Target, index.All(index.Ours(), s.filter(s.plan.Scope)))
}

func (s *session) deleteLimit(documents, rows int64) int64 {
	switch {
	case s.plan.Kind == run.Rebuild:
		return math.MaxInt64 // nobody reads this index yet
	case rows == 0:
		return s.plan.AllowDeletes
	}
	return max(s.plan.AllowDeletes, s.job.DeleteLimit(documents))
}

// Sweep deletes the extras that are still absent from Trino, and returns how many went.
func (e *Env) Sweep(ctx context.Context, plan run.Plan, extras run.Extras, again bool) (deleted int64, err error) {
	s, err := e.open(ctx, plan)
	if err != nil {
		return 0, err
	}
	defer s.close()
	if _, err := s.target(ctx); err != nil {
		return 0, err
	}
	if again { // an earlier try may have deleted some
		left, err := s.countOurs(ctx)
		if err != nil {
			return 0, err
		}
		deleted = max(extras.Documents-left, 0)
	}

	writer := s.index.Writer(plan.Target, "")
	var held []*index.Op
	flush := func() error {
		for ops := range slices.Chunk(held, batchRows) {
			if err := writer.Write(ctx, ops); err != nil {
				return err
			}
			before := deleted
			for _, op := range ops {
				if op.Outcome == index.Rejected {
					return fault.Permanentf("the document %q cannot be deleted: %s", op.ID, op.Reason)
				}
				if op.Outcome == index.Done {
					deleted++
				}
			}
			e.Metrics.Rows(s.job.Name, run.Counts{Deleted: deleted - before})
		}
		held = nil
		return nil
	}
	err = s.eachExtra(ctx, extras.Buckets, func(doc index.Keyed) error {
		held = append(held, &index.Op{Action: index.Delete, ID: []byte(doc.ID), Routing: []byte(doc.Routing), Version: doc.Version})
		if deleted+int64(len(held)) > extras.Limit {
			return fault.Permanentf("more rows left the source during the run, taking the deletes past the limit of %d", extras.Limit)
		}
		if len(held) == heldDeletes {
			return flush()
		}
		return nil
	})
	if err != nil {
		return deleted, err
	}
	err = flush()
	return deleted, err
}

// eachExtra visits the scope's documents in some buckets whose id no row has. It walks both sides
// in key-hash order, and asks the whole query: a row may have moved out of the scope.
func (s *session) eachExtra(ctx context.Context, buckets bucket.Set, visit func(index.Keyed) error) error {
	next, stop := iter.Pull2(s.index.ScanBuckets(ctx, s.plan.Target, s.filter(s.plan.Scope), buckets))
	defer stop()
	doc, scanErr, more := next()
	// ids are those of the rows with the key hash that the read is at.
	ids, key := map[string]bool{}, int64(math.MinInt64)
	passTo := func(end int64) error {
		for ; more && scanErr == nil && int64(doc.Key) < end; doc, scanErr, more = next() {
			if int64(doc.Key) == key && ids[doc.ID] {
				continue
			}
			if err := visit(doc); err != nil {
				return err
			}
		}
		clear(ids)
		key = end
		return scanErr
	}
	var id []byte
	err := s.relation.Rows(ctx, source.Selection{Buckets: buckets, KeysOnly: s.encoder.IDsFollowKey()}, func(row source.Row) error {
		if int64(row.Key) != key {
			if err := passTo(int64(row.Key)); err != nil {
				return err
			}
		}
		id, _ = s.encoder.AppendID(id[:0], row.Values) // a row that can have no id has no document
		ids[string(id)] = true
		return nil
	})
	if err != nil {
		return err
	}
	return passTo(math.MaxInt64)
}
