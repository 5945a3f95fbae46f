package observe

import (
	"context"

	"trino2es/internal/run"
)

// observeUnconfirmed notes a doubt unless the documents that the run would pass over agree with their rows. It is for a
// position that the last run could not confirm, as when a table had a commit during that run.
func (o *Observer) observeUnconfirmed(ctx context.Context) (err error) {
	facts := &o.Facts
	agrees := false
	// With no changes to leave out, a full comparison costs as little, and mends what it finds.
	if scope := facts.Changes.Scope; len(scope) > 0 {
		if agrees, err = o.Conn.Stored(facts.Index).Agrees(ctx, nil, scope); err != nil {
			return err
		}
	}
	if !agrees {
		facts.Changes = run.Changes{Doubt: "the last run may have read rows that changed and changed back"}
		facts.Unread = 0
		facts.Kept = 0
	}
	return nil
}
