package observe

import (
	"context"
	"encoding/json/v2"
	"errors"
	"slices"

	"trino2es/internal/changes"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// observeQuery opens the connections, and gathers the facts of the query.
func (o *Observer) observeQuery(ctx context.Context, env *connect.Env, earlier *run.Observed) (err error) {
	j, facts := o.request.Job, &o.Facts
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	version := make(chan explained, 1)
	if earlier.IsFresh(facts.Now) {
		err = o.recall(*earlier, version)
	} else {
		err = o.ask(ctx, env, version)
	}
	if err != nil {
		return err
	}

	if err := o.open(ctx, env); err != nil {
		return err
	}
	if err := checkColumns(j, facts.Columns, o.Conn.Encoder.Key()); err != nil {
		return err
	}
	facts.IDsMayChange = !o.Conn.Encoder.IDs.FollowKey()
	if facts.GivenRange, err = o.givenRange(ctx); err != nil {
		return err
	}
	if !o.request.DryRun { // a missing connection is found before any index is made
		if _, err := o.Conn.OpenModels(); err != nil {
			return err
		}
	}
	warnings, err := o.Conn.OpenLookups(ctx)
	if err != nil {
		return err
	}
	o.queryWarnings = slices.Concat(o.queryWarnings, warnings, o.Conn.Encoder.IDs.Warnings(), j.QueryWarnings())

	answer := <-version
	if source.IsBusy(answer.err) { // to take that for a query with no version would cost a full comparison, and the position
		return answer.err
	}
	facts.Version = answer.Version
	facts.NeedsNoEstimates = answer.MaySkipEstimates && !answer.HasJoin
	if answer.err != nil {
		facts.NoVersion = run.Clip(answer.err.Error(), 500)
	}
	o.query = changes.Query{Source: o.Conn.Source, Job: j, Columns: facts.Columns, Now: answer.Explained, NoVersion: facts.NoVersion}
	return nil
}

// explained is a query's version, or else why it has none.
type explained struct {
	source.Explained
	err error
}

// ask finds the query's columns. The version follows in the background, as that takes longer than all the rest.
func (o *Observer) ask(ctx context.Context, env *connect.Env, version chan<- explained) error {
	// This request goes before any other, so that a wrong password is sent only once: a second try may lock the account.
	description, err := env.Servers.Describe(ctx, o.request.Job)
	if err != nil {
		return err
	}
	o.Facts.Columns = description.Columns
	if !decide.NeedsVersion(o.request) {
		version <- explained{err: errors.New("the run follows no commits")}
		return nil
	}
	go func() {
		now, err := env.Servers.Explain(ctx, o.request.Job, description)
		version <- explained{now, err}
	}()
	return nil
}

// recall is ask for a run whose tick has asked. The run then counts as begun with the tick.
func (o *Observer) recall(earlier run.Observed, version chan<- explained) error {
	var then source.Explained
	if err := json.Unmarshal(earlier.Explained, &then); err != nil {
		return err
	}
	o.Facts.Now = earlier.At
	o.Facts.Columns = earlier.Columns
	version <- explained{Explained: then}
	return nil
}

// Observed returns what a tick hands to its run. It is nil if the query has no version, or is too large for that.
func (o *Observer) Observed() *run.Observed {
	const maxBytes = 128 << 10
	now, err := json.Marshal(o.query.Now)
	if err != nil || o.Facts.NoVersion != "" || len(now) > maxBytes {
		return nil
	}
	return &run.Observed{Version: run.PlanVersion, At: o.Facts.Now, Columns: o.Facts.Columns, Explained: now}
}

func (o *Observer) open(ctx context.Context, env *connect.Env) error {
	cluster, warnings, err := env.Cluster(ctx, o.request.Job)
	if err != nil {
		return err
	}
	cluster.Close()
	o.queryWarnings = warnings
	o.Facts.Index.Naming = cluster.Naming()
	if o.style, err = env.Servers.Style(o.request.Job, o.Facts.Columns); err != nil {
		return err
	}
	o.Conn, err = env.Open(run.Plan{Version: run.PlanVersion, Request: o.request, Columns: o.Facts.Columns, Index: o.Facts.Index})
	return err
}

// givenRange reads --from and --to as values of page_by.
func (o *Observer) givenRange(ctx context.Context) (_ run.Scope, err error) {
	request := o.request
	if !request.IsRanged() {
		return nil, nil
	}
	pageBy := o.Conn.Column(request.Job.PageBy)
	bounds := run.Range{Column: pageBy.Name}
	if request.From != nil {
		if bounds.From, err = o.Conn.Source.Bound(ctx, pageBy, *request.From); err != nil {
			return nil, err
		}
	}
	if request.To != nil {
		if bounds.To, err = o.Conn.Source.Bound(ctx, pageBy, *request.To); err != nil {
			return nil, err
		}
	}
	return run.Scope{bounds}, nil
}

// checkColumns checks the job's fields that name a column to order rows by.
func checkColumns(j job.Job, columns, key []sqltype.Column) error {
	if j.PageBy != "" {
		if err := checkOrdered(columns, "page_by", j.PageBy, true); err != nil {
			return err
		}
	}
	if j.LatestBy != "" {
		if err := checkOrdered(columns, "latest_by", j.LatestBy, true); err != nil {
			return err
		}
		if sqltype.Find(key, j.LatestBy) >= 0 {
			return job.Mistakef("latest_by", "%s is part of the key, so the rows of one key cannot differ in it; "+
				"take it out of the key", j.LatestBy)
		}
	}
	if j.Cursor == nil {
		return nil
	}
	if err := checkOrdered(columns, "cursor.column", j.Cursor.Column, false); err != nil {
		return err
	}
	return changes.CheckLookback(columns[sqltype.Find(columns, j.Cursor.Column)].Type, j.Cursor.Lookback)
}

func checkOrdered(columns []sqltype.Column, field, name string, textToo bool) error {
	i, err := document.FindColumn(columns, field, name)
	if err != nil {
		return err
	}
	kind := columns[i].Type.Kind
	isNumberOrTime := kind.IsInteger() || kind == sqltype.Decimal || kind.IsTemporal()
	if isNumberOrTime || (textToo && kind == sqltype.Varchar) {
		return nil
	}
	allowed := "an integer, a decimal, a date or a timestamp"
	if textToo {
		allowed = "a varchar, " + allowed
	}
	return job.Mistakef(field, "%s has the type %s, but must be %s", columns[i].Name, columns[i].Type, allowed)
}
