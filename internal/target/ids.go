package target

import (
	"context"
	"slices"

	"trino2es/internal/decide"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// sampledIDs is how many rows are looked up to see whether their ids are those in the index.
const sampledIDs = 100

// checkIDs refuses a job that would give its rows second documents, because its ids are no longer those in the index.
// Many edits leave the ids as they were, so it tries some rows. live may be nil.
func (s *Set) checkIDs(ctx context.Context, live *Index, request run.Request) error {
	if live == nil || !live.Record.isOwnedBy(s.Job.Name) {
		return nil
	}
	recorded := live.Record.Jobs[s.Job.Name].IDs
	cannotTell := recorded == "" && !s.Encoder.IDs.FollowKey()
	if cannotTell || recorded == run.Digest(s.Encoder.IDSalt()) {
		return nil
	}
	documents := s.Documents(live.Name)
	if err := documents.Refresh(ctx); err != nil {
		return err
	}
	ours, err := documents.Count(ctx, index.Ours())
	if err != nil || ours == 0 {
		return err
	}
	exclusive, err := s.IsExclusive(ctx, live)
	if err != nil {
		return err
	}
	// A run that may delete every old document ends in the right index too.
	deletesMissing := decide.Missing(s.Job, exclusive) == run.DeleteMissing && !request.IsRanged()
	if deletesMissing && request.MayDelete(2*ours) >= ours {
		return nil
	}

	kept, moved, err := s.tryIDs(ctx, live)
	if err != nil {
		return err
	}
	if !moved && (kept || recorded == "") {
		return nil
	}
	field := "id"
	if s.Job.ID == nil {
		field = "key"
	}
	return job.Mistakef(field, "now gives rows other ids than their documents in %s have, so each row would get a second "+
		"document; undo the edit, or run `trino2es backfill --rebuild`", s.name)
}

// tryIDs reports whether some sampled row has a document under its id, and whether some has one under another.
func (s *Set) tryIDs(ctx context.Context, live *Index) (kept, moved bool, err error) {
	var rows []document.Document
	var ids []string
	var keys []int32
	err = s.Rows.Sample(ctx, sampledIDs, func(row source.Row) error {
		_, doc, err := s.Encoder.Append(nil, row.Key, row.Hash, row.Values)
		if doc.Refusal == "" {
			rows = append(rows, doc)
			ids = append(ids, string(doc.ID))
			keys = append(keys, doc.Key)
		}
		return err
	})
	if err != nil {
		return false, false, err
	}
	candidates := index.All(index.Ours(), index.Any(index.WithIDs(ids), index.WithKeys(keys)))
	hits, err := s.Documents(live.Name).Sample(ctx, candidates, 10*sampledIDs, true)
	if err != nil {
		return false, false, err
	}
	sharing := live.Record.Sharing(s.Job.Name)
	for _, row := range rows {
		hasID := func(hit index.Hit) bool { return hit.ID == string(row.ID) }
		hasKey := func(hit index.Hit) bool { return holdsKeyOf(&row, &hit, sharing) }
		switch {
		case slices.ContainsFunc(hits, hasID):
			kept = true
		case slices.ContainsFunc(hits, hasKey):
			moved = true
		}
	}
	return kept, moved, nil
}

// holdsKeyOf reports whether a stored document is the job's, and was made from a row with the same key.
func holdsKeyOf(row *document.Document, hit *index.Hit, sharing *run.Sharing) bool {
	stamp, _ := document.ReadStamp(hit.Source)
	if stamp.Key != row.Key || sharing.OtherOwner(stamp.Job) != "" {
		return false
	}
	_, same := row.KeyIn(hit.Source)
	return same
}

// InheritedIDs are ids that imitate another program's, and that can tell from its documents when they do not.
type InheritedIDs interface {
	CheckInherited(rows [][]any, count func(ids []string) (int64, error)) error
}

// CheckInherited refuses the first run into another program's index if it would double that index.
func (s *Set) CheckInherited(ctx context.Context, home *Index, scheme InheritedIDs) error {
	var rows [][]any
	err := s.Rows.Sample(ctx, sampledIDs, func(row source.Row) error {
		rows = append(rows, slices.Clone(row.Values))
		return nil
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	return scheme.CheckInherited(rows, func(ids []string) (int64, error) {
		return s.Documents(home.Name).Count(ctx, index.WithIDs(ids))
	})
}
