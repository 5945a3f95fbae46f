package apply

import (
	"context"

	"trino2es/internal/run"
)

// confirms reports whether the documents are known to have come from the version that the run began with, and not from
// rows that changed during the run and changed back. stored is the position that the run began from.
//
// It is asked after the run has taken its last version. To mislead it, the same change would have to come and go twice.
func (f *finisher) confirms(ctx context.Context, stored run.Position) (bool, error) {
	began := f.plan.Next.Version
	if !began.MayRecur {
		return true, nil
	}
	// Two runs that read one version and agree have confirmed each other, also where fingerprints never match.
	leftAsFound := f.plan.Index.Intact && f.counts.Written+f.counts.Deleted == 0
	if leftAsFound && stored.BeforeRead.HasSameRows(began) {
		return true, nil
	}
	return f.documents.Agrees(ctx, f.plan.Read.Scope, nil)
}
