// Package observe gathers the facts that package decide makes a plan from. It changes no document and no
// definition. It does refresh the index, so that its counts are up to date.
package observe

import (
	"context"
	"time"

	"trino2es/internal/changes"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/document"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Observer gathers the facts of one run: first the query's and the index's, and then what has changed.
type Observer struct {
	Facts decide.Facts
	// Layout is the job's indices, with what a run must change in them. The record in it has the run's edits, unsaved.
	Layout *target.Layout
	Conn   *connect.Conn

	request run.Request
	query   changes.Query
	style   document.Style
	// queryWarnings stay the same when the index is observed again.
	queryWarnings []string
	// indexNames are those that the rows give their indices. They are nil until they are needed.
	indexNames []string
	// narrow has the fields that hold less than their columns can.
	narrow target.Narrow
	// fields has the field of each of query.Searchable.
	fields map[string]searchField
}

// Start observes a request's query and its index, and finds the mistakes in its job. The caller closes the observer.
// earlier is nil unless the tick that started the run has observed the query.
func Start(ctx context.Context, env *connect.Env, request run.Request, earlier *run.Observed) (*Observer, error) {
	o, err := StartWithQuery(ctx, env, request, earlier)
	if err != nil {
		return nil, err
	}
	if err := o.Inspect(ctx); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// StartWithQuery is the first half of Start.
func StartWithQuery(ctx context.Context, env *connect.Env, request run.Request, earlier *run.Observed) (*Observer, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	o := &Observer{request: request}
	o.Facts.Now = time.Now().UTC().Truncate(time.Millisecond)
	if err := o.observeQuery(ctx, env, earlier); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Inspect is the second half of Start: it finds the job's indices, and observes them.
func (o *Observer) Inspect(ctx context.Context) error {
	layout, err := o.Conn.Set.Inspect(ctx, o.request)
	if err != nil {
		return err
	}
	return o.Index(ctx, layout)
}

// Request returns the one that is observed for.
func (o *Observer) Request() run.Request { return o.request }

// Close frees the connections.
func (o *Observer) Close() {
	if o.Conn != nil {
		o.Conn.Close()
	}
}

// Changes observes what has happened since the job's position, and then what depends on the rows that the run reads.
func (o *Observer) Changes(ctx context.Context) error {
	if err := o.observeListings(ctx); err != nil {
		return err
	}
	if decide.TrustsPosition(o.request, o.Facts) {
		if err := o.observeSince(ctx); err != nil {
			return err
		}
	}
	strategy := decide.Choose(o.request, o.Facts)
	if err := o.observeCursor(ctx, strategy); err != nil {
		return err
	}
	if strategy.Read.Rows != run.NoRows {
		if err := o.observeClosed(ctx); err != nil {
			return err
		}
	}
	// After the next cursor is known, so that it passes no row that was not measured.
	if err := o.observeLosses(ctx, strategy.Read); err != nil {
		return err
	}
	// Only a run that follows changed rows sends so few statements that their details are worth fetching.
	followsRows := strategy.Read.Rows == run.TouchedRows && strategy.To != run.Nowhere
	o.Facts.Next.AtVersion = followsRows && o.query.Now.ShowsReads && o.Conn.Source.WasReadAt(ctx, o.Facts.Version)
	return nil
}

// observeListings completes the query's version, if the run will compare or store it.
func (o *Observer) observeListings(ctx context.Context) (err error) {
	facts := &o.Facts
	isOnlyAReport := o.request.DryRun && !decide.TrustsPosition(o.request, *facts)
	if !facts.Version.FixesRows() || isOnlyAReport {
		return nil
	}
	if facts.Version.Watches, err = o.Conn.Source.Watches(ctx, facts.Version, facts.Record.Position.BeforeRead); err != nil {
		return err
	}
	facts.Version.Listings, err = o.Conn.Source.Listings(ctx, facts.Version, facts.Record.Position.BeforeRead)
	o.query.Now.Listings = facts.Version.Listings
	return err
}

func (o *Observer) observeSince(ctx context.Context) (err error) {
	facts, documents := &o.Facts, o.Conn.Stored(o.Facts.Index)
	stale, err := documents.HasStaleLookups(ctx)
	if err != nil {
		return err
	}
	if stale {
		facts.Changes.Doubt = "an entry that documents looked up has changed, which affects rows of any age"
		return nil
	}
	var rejected rejectedRows
	stillUnmet := facts.StillUnmet(o.request.Job) > 0
	if !stillUnmet {
		if rejected, err = o.placeRejected(ctx); err != nil {
			return err
		}
	}
	if facts.Changes, err = o.query.Since(ctx, facts.Record.Position, rejected.Rejected); err != nil {
		return err
	}

	hasCursor := o.request.Job.Cursor != nil
	switch scope := facts.Changes.Scope; {
	case facts.Changes.Doubt != "":
	case facts.Changes.None && (scope == nil || stillUnmet):
		facts.Unread = facts.Record.Position.Rows
	case facts.Changes.None && facts.Index.CanFilter(scope): // an idle run counts what its cursor would have read
		facts.Unread, err = documents.Count(ctx, documents.Inside(scope))
	case !hasCursor:
		err = o.observeUntouched(ctx, rejected.ids)
	}
	if err != nil || facts.Changes.Doubt != "" {
		return err
	}
	return o.observeUnconfirmed(ctx)
}

func (o *Observer) observeCursor(ctx context.Context, strategy decide.Strategy) (err error) {
	j, record := o.request.Job, o.Facts.Record
	switch {
	case j.Cursor == nil || strategy.To == run.Nowhere || strategy.Read.Rows == run.NoRows:
	case strategy.MovesCursor:
		o.Facts.Next, err = o.query.MoveCursor(ctx, strategy.Read)
	case record.Position.IsOf(j, record.JobDigest):
		o.Facts.Next = o.query.KeepCursor(ctx, record.Position)
	}
	return err
}

// observeLosses finds the fields in which searches see other values than the query holds. What Trino says of them is
// kept in the record, so that an idle run knows it without reading a row.
func (o *Observer) observeLosses(ctx context.Context, read run.Reading) (err error) {
	home, name := o.Layout.Home, o.request.Job.Name
	if home == nil {
		return nil
	}
	isIdle := read.Rows == run.NoRows
	excess := home.Record.Jobs[name].Excess
	if !o.request.PreviewOnly && (!isIdle || o.Facts.LossesUnknown) {
		if excess, err = o.Conn.Set.Measure(ctx, o.narrow, excess, read.Scope); err != nil {
			return err
		}
		home.Record.Edit(name, func(owner *target.Owner) { owner.Excess = excess })
	}
	o.Facts.Losses = o.narrow.Losses(excess)
	if !isIdle { // the run looks for ignored values once its documents are written
		return nil
	}
	ignored, err := o.Conn.Stored(o.Facts.Index).Ignored(ctx)
	o.Facts.Losses = append(o.Facts.Losses, ignored...)
	return err
}
