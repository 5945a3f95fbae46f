package apply

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

func keyOf(r *row) int32 { return r.Key }

// hashComparer finds the rows whose documents were made from the same values. A row hash covers
// the key and the scheme of ids, so the ids need not be read.
type hashComparer struct {
	documents connect.Reader
	// After a batch in which every row had changed, the next is first tested for any stored hash at all.
	mayTestQuickly bool
	allChanged     atomic.Bool
}

func (c *hashComparer) compare(ctx context.Context, b *batch) error {
	rows := b.where(toCompare)
	if len(rows) == 0 {
		return nil
	}
	if c.mayTestQuickly && c.allChanged.Load() {
		probe, err := c.documents.Probe(ctx, each(rows, func(r *row) document.Stamp { return r.Stamp }))
		if err != nil || !probe.MayMatch {
			b.outdated = &probe.Fingerprint
			return err
		}
	}
	stored, err := c.documents.Stamps(ctx, each(rows, keyOf), false)
	if err != nil {
		return err
	}
	found := make(map[document.Stamp]bool, len(stored))
	for _, doc := range stored {
		found[doc.Stamp] = true
	}
	for _, r := range rows {
		r.unchanged = found[r.Stamp]
	}
	b.outdated = pairOutdated(stored, rows)
	c.allChanged.Store(len(stored) > 0 && !slices.ContainsFunc(rows, func(r *row) bool { return r.unchanged }))
	return nil
}

// pairOutdated gives each changed row the document that it should replace, going by key hashes, and returns their sum.
// Keys may share a hash, so it returns nil unless each hash has no outdated document, or one for each changed row.
func pairOutdated(stored []index.Stamped, rows []*row) *bucket.Fingerprint {
	current := map[document.Stamp]bool{}
	changedRows := map[int32][]*row{}
	for _, r := range rows {
		if r.unchanged {
			current[r.Stamp] = true
		} else {
			changedRows[r.Key] = append(changedRows[r.Key], r)
		}
	}
	outdatedHashes := map[int32][]int64{}
	for _, doc := range stored {
		if len(changedRows[doc.Key]) > 0 && !current[doc.Stamp] {
			outdatedHashes[doc.Key] = append(outdatedHashes[doc.Key], doc.Hash)
		}
	}
	var sum bucket.Fingerprint
	for key, hashes := range outdatedHashes {
		if len(hashes) != len(changedRows[key]) {
			return nil
		}
		for i, r := range changedRows[key] {
			r.outdated = bucket.One(hashes[i])
			sum.Add(r.outdated)
		}
	}
	return &sum
}

// bodyComparer trusts no hash: it reads the documents themselves.
type bodyComparer struct {
	documents     connect.Reader
	encoder       *document.Encoder
	vacant, piped bool
	// restamps means that a document with the right body and a wrong stamp is written again. Otherwise the next sync
	// would rewrite it.
	restamps bool
}

func (c bodyComparer) compare(ctx context.Context, b *batch) (err error) {
	rows := b.where(toCompare)
	hits := make([]*index.Hit, len(rows))
	if !c.vacant {
		if hits, err = c.documents.Get(ctx, each(rows, (*row).address), true); err != nil {
			return err
		}
	}
	for i, r := range rows {
		if hits[i] == nil || hits[i].Routing != string(r.Routing) {
			b.counts.Missing++
			b.counts.Keep(r.sample(run.SampleMissing, ""))
			continue
		}
		stamp, ours := document.ReadStamp(hits[i].Source)
		if !ours {
			b.counts.Unclaimed++
		}
		fields := c.encoder.Differences(&r.Document, hits[i].Source, c.piped)
		// What a pipeline would make of the row now cannot be seen in the body. The stamp shows an edit of its steps.
		if len(fields) == 0 && ours && c.encoder.PipelineEdit != "" && stamp.Hash != r.Hash {
			fields = []string{"the pipeline that it passed through"}
		}
		if len(fields) > 0 {
			b.counts.Different++
			b.counts.Keep(r.sample(run.SampleDifferent, "differs in "+strings.Join(fields, ", ")))
			continue
		}
		r.unchanged = !c.restamps || (ours && stamp.Stamp == r.Stamp)
	}
	return nil
}
