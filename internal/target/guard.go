package target

import (
	"context"
	"fmt"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// sampledKeys is about how many of the live index's keys are looked for in the new one. It is well
// within the 65,535 buckets of an aggregation, and the terms of a query.
const sampledKeys = 20_000

// checkDeletes holds a rebuild to max_deletes: what the new index lacks is as good as deleted.
// That limit is for rows that are gone. The last good document of a rejected row goes only by --allow-deletes.
func (s *Set) checkDeletes(ctx context.Context, live, next *Index, swap Swap) error {
	documents := s.Documents(live.Name)
	if err := documents.Refresh(ctx); err != nil {
		return err
	}
	ours, err := documents.Count(ctx, index.Ours())
	if err != nil {
		return err
	}
	foreign, err := documents.Count(ctx, index.Foreign())
	if err != nil {
		return err
	}
	// The counts are not added: foreign documents are either the same rows from an earlier writer, or a loss that
	// the user has accepted.
	before := max(ours, foreign)
	gone, err := s.keysGone(ctx, next, live, ours)
	if err != nil {
		return err
	}
	lastGood, err := s.lastGoodGone(ctx, next, live, ours, swap.Rejected)
	if err != nil {
		return err
	}
	lost := max(before-swap.Documents, gone, lastGood)
	limit := swap.Request.MayDelete(before)
	if swap.Documents == 0 {
		limit = swap.Request.AllowDeletes
	}
	var cause string
	switch {
	case lost > limit && swap.Documents == 0:
		cause = "the new index is empty, which always trips max_deletes"
	case lost > limit:
		cause = fmt.Sprintf("the new index lacks %s of the %s documents that %s has, and max_deletes allows %s",
			run.Number(lost), run.Number(before), s.name, run.Number(limit))
	case lastGood > swap.Request.AllowDeletes:
		lost = lastGood
		cause = fmt.Sprintf("the new index lacks the last good documents of rejected rows, of which %s has %s", s.name, run.Number(lost))
	default:
		return nil
	}
	if len(swap.Rejected) > 0 {
		cause += "; it refused some rows, which `trino2es rejects list` shows"
	}
	return fault.Permanentf("%s. The old index keeps serving; if the loss is meant, pass --allow-deletes %d", cause, lost)
}

// lastGoodGone counts the documents that rejected rows have in the live index, and not in the generation.
func (s *Set) lastGoodGone(ctx context.Context, next, live *Index, ours int64, rejected []int32) (gone int64, err error) {
	oldKey := live.Record.Jobs[s.Job.Name].Key
	keyChanged := oldKey != "" && oldKey != run.Digest(s.Encoder.KeySalt())
	for keys := range slices.Chunk(rejected, sampledKeys) {
		had, err := s.Documents(live.Name).Buckets(ctx, index.WithKeys(keys), 32)
		if err != nil {
			return 0, err
		}
		has, err := s.Documents(next.Name).Buckets(ctx, index.WithKeys(keys), 32)
		if err != nil {
			return 0, err
		}
		for _, key := range keys {
			b := bucket.Of(key, 32)
			before := had[b].Rows
			if keyChanged { // its hash finds nothing, so any row may have had a document
				before = 1
			}
			gone += max(before-has[b].Rows, 0)
		}
	}
	return min(gone, ours), nil
}

// keysGone counts the live index's documents whose key the generation lacks. Comparing totals would miss them
// when new rows take their place. In a large index it estimates from the lowest key hashes.
func (s *Set) keysGone(ctx context.Context, next, live *Index, ours int64) (int64, error) {
	span := bucket.Everything
	if ours > sampledKeys {
		span.Last = int32(int64(span.First) + (1<<32)*sampledKeys/ours)
	}
	// With all 32 bits, a bucket is one key hash. Unlike a search, this is not bound by max_result_window.
	buckets, err := s.Documents(live.Name).Buckets(ctx, index.InSpan(span), 32)
	if err != nil {
		return 0, err
	}
	var keys []int32
	for b := range buckets {
		keys = append(keys, bucket.SpanOf(b, 32).First)
	}
	sampled := int64(len(keys))
	kept, err := s.Documents(next.Name).Count(ctx, index.WithKeys(keys))
	if err != nil || sampled == 0 {
		return 0, err
	}
	// If the job's key has changed, no hash matches, and that is no loss. If the old key was not recorded, finding
	// under 5% of the sample is taken to mean that it changed.
	oldKey := live.Record.Jobs[s.Job.Name].Key
	keyChanged := oldKey != run.Digest(s.Encoder.KeySalt())
	if oldKey == "" {
		keyChanged = kept*20 < sampled
	}
	if keyChanged {
		return 0, nil
	}
	return max(sampled-kept, 0) * ours / sampled, nil
}
