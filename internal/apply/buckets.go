package apply

import (
	"context"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

const (
	// groupBits gives the buckets in one group, which one aggregation can return.
	groupBits = 12
	// maxDocumentsPerRow is the ratio above which the index is not asked for its sums. It then keeps so many documents
	// whose rows have left the query that no bucket can match.
	maxDocumentsPerRow = 4
)

// difference is a bucket whose fingerprints do not match, and how much each side has in it.
type difference struct {
	bucket          int
	rows, documents int64
}

// comparison is the outcome of comparing a scope's rows with some documents, bucket by bucket.
type comparison struct {
	bits        int
	rows        int64
	differences []difference
}

// comparing says which rows to compare with which documents.
type comparing struct {
	scope run.Scope
	span  bucket.Span
	// stored selects the documents, and documents counts them over all key hashes.
	stored    index.Query
	documents int64
	// exact asks for the documents in each difference, whatever that costs.
	exact bool
}

// compareBuckets runs the query once.
func compareBuckets(ctx context.Context, source connect.Source, documents connect.Reader, c comparing) (comparison, error) {
	bits := bucket.BitsFor(c.documents)
	rows, err := source.Buckets(ctx, c.scope, c.span, bits)
	if err != nil {
		return comparison{}, err
	}
	return c.with(ctx, rows, bits, documents)
}

// with compares the rows' fingerprints with the documents'. It asks the index for fine sums only where coarse ones differ.
func (c comparing) with(ctx context.Context, rows []bucket.Fingerprint, bits int, documents connect.Reader) (comparison, error) {
	coarseBits := max(bits-groupBits, 1)
	inSpan := index.All(c.stored, index.InSpan(c.span))
	result := comparison{bits: bits, rows: bucket.Sum(rows).Rows}
	share := (float64(c.span.Last) - float64(c.span.First) + 1) / (1 << 32)
	stored := make([]bucket.Fingerprint, len(rows))

	mayMatch := float64(c.documents)*share <= maxDocumentsPerRow*float64(result.rows)
	if c.exact || mayMatch {
		coarse, err := documents.Buckets(ctx, inSpan, coarseBits)
		if err != nil {
			return comparison{}, err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(2)
		size := 1 << (bits - coarseBits)
		for g := range 1 << coarseBits {
			first, end := g*size, (g+1)*size
			if sum := bucket.Sum(rows[first:end]); sum.Matches(coarse[g]) {
				copy(stored[first:end], rows[first:end])
				continue
			}
			group.Go(func() error {
				fine, err := documents.Buckets(ctx, index.All(inSpan, index.InSpan(bucket.SpanOf(g, coarseBits))), bits)
				for b := first; b < end; b++ {
					stored[b] = fine[b]
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return comparison{}, err
		}
	}
	for b := range rows {
		if !rows[b].Matches(stored[b]) {
			result.differences = append(result.differences, difference{b, rows[b].Rows, stored[b].Rows})
		}
	}
	return result, nil
}

// pack shares the differing buckets that have rows out evenly, among as many pages as pagesFor says.
func (c comparison) pack(pagesFor func(rows int64) int) []run.Page {
	var total int64
	for _, d := range c.differences {
		total += d.rows
	}
	count := int64(pagesFor(total))
	var pages []run.Page
	var packed int64
	for _, d := range c.differences {
		if d.rows == 0 {
			continue
		}
		if packed*count >= total*int64(len(pages)) {
			pages = append(pages, run.Page{Buckets: bucket.Set{Bits: c.bits}})
		}
		page := &pages[len(pages)-1]
		page.Buckets.Add(d.bucket)
		page.Rows += d.rows
		packed += d.rows
	}
	return pages
}
