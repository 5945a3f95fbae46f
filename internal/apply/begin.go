// Package apply carries out a plan: it compares, writes, deletes, and stores the job's new position.
// Each exported function is a step that may run twice, or die at any point: the only state is in the index.
package apply

import (
	"context"

	"trino2es/internal/connect"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Begin stores what was observed of a job in its record. A run that holds the lock and has no rows to read ends with
// it. An idle tick, which takes no lock, never gets here.
func Begin(ctx context.Context, conn *connect.Conn, plan run.Plan, home *target.Index) error {
	if plan.Read.Rows == run.NoRows {
		conn.Metrics.Rows(plan.Job.Name, run.Counts{Unchanged: plan.Read.Unread, Rejected: plan.Read.Unmet})
		// This changes the record only after commits that changed no row.
		home.Record.Edit(plan.Job.Name, func(owner *target.Owner) {
			owner.Position.BeforeRead = plan.Next.Version
			owner.Position.AfterRead = plan.Next.Version
		})
	}
	return home.Save(ctx)
}
