package observe

import (
	"context"

	"trino2es/internal/run"
)

// observeUnconfirmed notes a doubt unless the documents that the run would pass over agree with their rows. It asks only
// where the last run may have read other rows than its version has.
func (o *Observer) observeUnconfirmed(ctx context.Context) (err error) {
	facts := &o.Facts
	var doubt string
	switch position := facts.Record.Position; {
	case position.Unconfirmed:
		doubt = "the last run may have read rows that changed and changed back"
	case !facts.Version.HasWatchedFilesOf(position.BeforeRead):
		doubt = "a table's log was replaced, and the last run may have read the old one's rows from Trino's cache"
	default:
		return nil
	}
	agrees := false
	// With no changes to leave out, a full comparison costs as little, and mends what it finds.
	if scope := facts.Changes.Scope; len(scope) > 0 {
		if agrees, err = o.Conn.Stored(facts.Index).Agrees(ctx, nil, scope); err != nil {
			return err
		}
	}
	if !agrees {
		facts.Changes = run.Changes{Doubt: doubt}
		facts.Unread = 0
		facts.Kept = 0
	}
	return nil
}
