package activities

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"

	"trino2es/internal/run"
)

// Report logs a run's end and records it in the worker's metrics.
func (a *Activities) Report(ctx context.Context, result run.Result) error {
	a.Env.Metrics.RunEnded(result)
	log := activity.GetLogger(ctx)
	fields := []any{
		"job", result.Job, "kind", result.Kind, "seconds", result.Seconds,
		"trino", result.Servers.Trino, "elasticsearch", result.Servers.Elasticsearch,
	}
	switch {
	case result.Status == run.Failed:
		log.Warn("run failed", append(fields, "error", result.Error)...)
	case result.Skipped != "":
		log.Info("run skipped", append(fields, "reason", result.Skipped)...)
	case result.NeedsAttention():
		wrong := []any{"owed", result.Owed, "flaws", result.LeftWrong()}
		log.Warn("run completed, and needs attention", slices.Concat(fields, countsToLog(result), wrong)...)
	default:
		log.Info("run completed", append(fields, countsToLog(result)...)...)
	}
	return nil
}

func countsToLog(r run.Result) []any {
	switch {
	case r.DryRun && r.Kind == run.Verify:
		return []any{"dry_run", true, "rows", r.Rows, "missing", r.Missing, "different", r.Different, "extra", r.Extra}
	case r.DryRun:
		return []any{"dry_run", true, "rows", r.Rows, "would_write", r.Written, "would_delete", r.Deleted, "would_reject", r.Rejected}
	}
	return []any{"rows", r.Rows, "written", r.Written, "deleted", r.Deleted, "rejected", r.Rejected, "compared", r.Compared}
}
