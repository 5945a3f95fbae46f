package reconcile

import (
	"context"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/target"
)

// sampledIDs is how many rows are looked up to see whether their ids have changed.
const sampledIDs = 100

// placer picks the index that a run writes. Its methods return nil if there is none yet, as in a dry run.
type placer struct {
	plan   *run.Plan
	keeper target.Keeper
	life   life
	source Source
}

// live picks the index that people search.
func (p placer) live(ctx context.Context) (*target.Index, error) {
	live, err := p.life.Live(ctx, false)
	if err == nil && live != nil {
		err = p.checkIDs(ctx, live)
	}
	if err != nil {
		return nil, err
	}
	x, warnings, err := p.life.Join(ctx, live)
	p.plan.Warnings = append(p.plan.Warnings, warnings...)
	return x, err
}

// preview only says what a rebuild would do.
func (p placer) preview(ctx context.Context) (*target.Index, error) {
	_, err := p.lookBeforeRebuild(ctx)
	return nil, err
}

// generation picks the new index that a rebuild fills.
func (p placer) generation(ctx context.Context) (*target.Index, error) {
	live, err := p.lookBeforeRebuild(ctx)
	if err == nil {
		err = target.Accept(p.plan.Rebuild.Losses, p.plan.ReplaceIndex)
	}
	if err != nil {
		return nil, err
	}
	x, warnings, err := p.life.Generation(ctx, live)
	p.plan.Warnings = append(p.plan.Warnings, warnings...)
	return x, err
}

func (p placer) lookBeforeRebuild(ctx context.Context) (live *target.Index, err error) {
	if live, err = p.life.Live(ctx, true); err == nil {
		p.plan.Rebuild, err = p.life.Preview(ctx, live)
	}
	return live, err
}

// checkIDs refuses a job that would give its rows second documents, because its ids are no longer
// those in the index. Many edits leave the ids as they were, so it tries some rows.
func (p placer) checkIDs(ctx context.Context, live *target.Index) error {
	j, documents := p.plan.Job, p.keeper.Documents(live.Name)
	owner, known := live.Record.Jobs[j.Name]
	if !known || owner.IDs == target.Digest(p.keeper.Encoder.IDSalt()) || (owner.IDs == "" && !p.keeper.Encoder.IDs.FollowKey()) {
		return nil
	}
	if err := documents.Refresh(ctx); err != nil {
		return err
	}
	ours, err := documents.Count(ctx, index.Ours())
	if err != nil || ours == 0 {
		return err
	}
	exclusive, err := p.keeper.IsExclusive(ctx, live)
	// A run that may delete every old document ends in the right index too.
	sweeps := run.MissingFor(j.DeleteMissing, exclusive) == run.DeleteMissing && !p.plan.IsRanged()
	if err != nil || (sweeps && p.plan.MayDelete(2*ours) >= ours) {
		return err
	}
	var rows []document.Document
	var ids []string
	var keys []int32
	err = p.source.Sample(ctx, sampledIDs, func(row source.Row) error {
		_, doc, err := p.keeper.Encoder.Append(nil, row.Key, row.Hash, row.Values)
		if doc.Refusal == "" {
			rows, ids, keys = append(rows, doc), append(ids, string(doc.ID)), append(keys, doc.Key)
		}
		return err
	})
	if err != nil {
		return err
	}
	hits, err := documents.Sample(ctx, index.All(index.Ours(), index.Any(index.WithIDs(ids), index.WithKeys(keys))), 10*sampledIDs, true)
	if err != nil {
		return err
	}
	kept, moved := false, false
	for _, row := range rows {
		if slices.ContainsFunc(hits, func(hit index.Hit) bool { return hit.ID == string(row.ID) }) {
			kept = true
		} else if slices.ContainsFunc(hits, func(hit index.Hit) bool { return holdsKeyOf(&row, &hit, p.plan.Job.Name, &live.Record) }) {
			moved = true
		}
	}
	if moved || (!kept && owner.IDs != "") {
		field := "id"
		if j.ID == nil {
			field = "key"
		}
		return job.Mistakef(field, "now gives rows other ids than their documents in %s have, so each row would get a second document; undo the edit, or run `trino2es backfill --rebuild`", j.Index)
	}
	return nil
}

// holdsKeyOf reports whether a stored document is the job's, and was made from a row with the same key.
func holdsKeyOf(row *document.Document, hit *index.Hit, jobName string, record *target.Record) bool {
	stamp, _ := document.ReadStamp(hit.Source)
	if stamp.Key != row.Key || record.Sharing(jobName).OtherOwner(stamp.Job) != "" {
		return false
	}
	_, same := row.KeyIn(hit.Source)
	return same
}
