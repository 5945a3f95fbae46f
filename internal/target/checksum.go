package target

import (
	"context"
	"maps"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// HasChecksums reports whether any job relies on the index staying as it was left.
func (r *Record) HasChecksums() bool {
	for _, owner := range r.Jobs {
		if owner.Position.Checksum != (run.Checksum{}) {
			return true
		}
	}
	return false
}

// CarryChecksums updates each checksum that matched the fingerprint before, so that it matches after and its job
// keeps its position. The run's own writes must be the only change between the two.
func (r *Record) CarryChecksums(before, after bucket.Fingerprint) {
	for name, owner := range r.Jobs {
		if owner.Position.Checksum.Covers(before) {
			owner.Position.Checksum.Documents = run.NewChecksum(after, nil).Documents
			r.Jobs[name] = owner
		}
	}
}

// Tally counts our documents, as of the last refresh. With sums it also adds up their hashes.
func Tally(ctx context.Context, documents Documents, sums bool) (total bucket.Fingerprint, err error) {
	if total.Rows, err = documents.Count(ctx, index.Ours()); err != nil || !sums || total.Rows == 0 {
		return total, err
	}
	// The server sums in doubles, which are exact only for a limited number of documents, so ask for one sum a bucket.
	buckets, err := documents.Buckets(ctx, index.Ours(), bucket.ExactBitsFor(total.Rows))
	return bucket.Sum(slices.Collect(maps.Values(buckets))), err
}
