package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

// HistoryQuery picks some of a job's runs.
type HistoryQuery struct {
	Job job.Job
	// Since is the earliest end, and Limit the most runs. Zero is no bound.
	Since time.Time
	Limit int
}

// Past is a run that is over. If it left no result, Result is filled in from Temporal's listing, with no counts.
type Past struct {
	run.Result
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
}

// History is the answer to a HistoryQuery.
type History struct {
	// Runs has the newest first.
	Runs []Past
	// More means that the limit left runs out, and Running that one has yet to end.
	More, Running bool
}

// historyBuilder gathers a job's runs from its ticks and from the workflows that wrote its index.
type historyBuilder struct {
	*Reader
	HistoryQuery
	History
	// seen holds the run ids that Runs accounts for. A tick and its child are one run.
	seen map[string]bool
}

// History returns a job's past runs, whether a schedule or a person started them.
func (r *Reader) History(ctx context.Context, q HistoryQuery) (History, error) {
	held, err := r.Schedules.Of(ctx, q.Job.Name)
	if _, err := r.skipUnread(err, q.Job.Name); err != nil {
		return History{}, err
	}
	ids := []string{schedules.ID(q.Job.Name)} // a deleted schedule's ticks are still runs of the job
	for _, s := range held {
		ids = append(ids, s.ID)
	}
	writer := workflows.WriterID(q.Job)
	query := fmt.Sprintf("(WorkflowId = %s OR %s IN %s) AND ExecutionStatus NOT IN ('Running', 'ContinuedAsNew')",
		runs.Literal(writer), runs.ScheduledBy, runs.Literals(ids))
	if !q.Since.IsZero() {
		query += " AND CloseTime >= " + runs.Literal(q.Since.UTC().Format(time.RFC3339Nano))
	}
	b := &historyBuilder{Reader: r, HistoryQuery: q, seen: map[string]bool{}}
	size := runs.MaxPageSize
	if q.Limit > 0 {
		size = 2 * min(q.Limit+1, size)
	}
	for page, err := range r.Runs.Pages(ctx, query, size) {
		if err == nil {
			err = b.add(ctx, page.Runs)
		}
		if err != nil {
			return History{}, err
		}
		if b.isFull() {
			break
		}
	}
	// Lists lag, and a description does not.
	last, err := r.Runs.Latest(ctx, writer)
	b.Running = last != nil && last.Running() && last.Job == q.Job.Name
	if last != nil && !last.Running() && !last.Ended.Before(q.Since) {
		err = b.addRun(ctx, last)
	}
	slices.SortStableFunc(b.History.Runs, func(x, y Past) int { return y.Ended.Compare(x.Ended) })
	b.More = b.isFull()
	if b.More {
		b.History.Runs = b.History.Runs[:q.Limit]
	}
	return b.History, err
}

func (b *historyBuilder) isFull() bool { return b.Limit > 0 && len(b.History.Runs) > b.Limit }

// isOurs reports whether a run is the job's. A tick that no worker began has no memo to name its job, and counts too.
func (b *historyBuilder) isOurs(e *runs.Execution) bool {
	return e.Job == b.Job.Name || (e.Job == "" && e.Schedule != "")
}

func (b *historyBuilder) add(ctx context.Context, listed []*runs.Execution) error {
	for some := range slices.Chunk(slices.DeleteFunc(listed, func(e *runs.Execution) bool { return !b.isOurs(e) }), 4*atOnce) {
		// Fetch the outcomes several at a time, so that addRun finds them cached.
		err := each(ctx, some, func(ctx context.Context, e *runs.Execution) error {
			_, err := b.listedOutcome(ctx, e)
			return err
		})
		for _, e := range some {
			err = cmp.Or(err, b.addRun(ctx, e))
		}
		if err != nil || b.isFull() {
			return err
		}
	}
	return nil
}

func (b *historyBuilder) addRun(ctx context.Context, e *runs.Execution) error {
	if !b.isOurs(e) || b.seen[e.RunID] || b.seen[e.ParentRunID] {
		return nil
	}
	ended, err := b.listedOutcome(ctx, e)
	if err != nil || (ended.Result == nil && ended.Error == "") {
		return err
	}
	past := Past{Started: e.Started, Ended: e.Ended, Result: run.Result{
		Job: b.Job.Name, Index: b.Job.Index, Kind: cmp.Or(e.Kind, run.Sync), Status: run.Failed, WorkflowID: e.WorkflowID, RunID: e.RunID,
		Seconds: e.Ended.Sub(e.Started).Round(time.Millisecond).Seconds(), Error: ended.Error,
	}}
	if ended.Result != nil {
		past.Result = *ended.Result
		// A long run has continued as new, and e is only its last part.
		if began := e.Ended.Add(-time.Duration(past.Seconds * float64(time.Second))); began.Before(e.Started) {
			past.Started = began
		}
	}
	if !b.seen[past.RunID] && !past.DryRun {
		b.History.Runs = append(b.History.Runs, past)
	}
	b.seen[e.RunID] = true
	b.seen[past.RunID] = true
	b.seen[cmp.Or(e.ParentRunID, e.RunID)] = true
	return nil
}
