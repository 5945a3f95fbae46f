package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"trino2es/internal/run"
	"trino2es/internal/source/versioned"
)

// printedTime matches a date or a timestamp in a plan, which may be the clock's.
var printedTime = regexp.MustCompile(`\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?`)

// Explained identifies a query's result. Its JSON goes from a tick to the run that the tick starts.
type Explained struct {
	run.Version
	// Fields are the columns that the query reads of each Iceberg table.
	Fields map[string][]versioned.Column `json:"fields,omitempty"`
	// Live are its other tables, and Catalogs the kinds by which their scans are read.
	Live     liveTables `json:"live,omitempty"`
	Catalogs catalogs   `json:"catalogs,omitempty"`
	// ShowsReads means that a statement's details will show at which version it read: Trino gives them, and every
	// table is Iceberg's.
	ShowsReads bool `json:"shows_reads,omitzero"`
	// IsBare means that no view, row filter or mask stands between the query and its tables.
	IsBare bool `json:"is_bare,omitzero"`
	// MaySkipEstimates means that Trino's user may set noEstimates.
	MaySkipEstimates bool `json:"may_skip_estimates,omitzero"`
	// HasJoin means that the query's plan has a join, which needs estimates to run well.
	HasJoin bool `json:"has_join,omitzero"`
}

// Explain returns the version of the query's result. Where nothing identifies the result, the error says why. The
// version may still have Definitions then, as a query of any tables has those. description may be zero; one that was
// just made saves a statement.
func (c *Client) Explain(ctx context.Context, description Description) (Explained, error) {
	var uses *analysis
	var analyzeErr error
	var analyzing sync.WaitGroup
	analyzing.Go(func() { uses, analyzeErr = c.analyzeQuery(ctx, description) })
	p, err := c.plan(ctx)
	analyzing.Wait()
	if err != nil {
		return Explained{}, err
	}
	if analyzeErr != nil {
		return Explained{}, fmt.Errorf("Trino did not say what the query uses (%w)", analyzeErr)
	}
	return c.identify(ctx, p, uses)
}

// identify makes a version from a plan of the query and, unless it is nil, from what Trino says that the query uses.
func (c *Client) identify(ctx context.Context, p *planned, uses *analysis) (Explained, error) {
	live, noLive := c.findLive(ctx, p, uses)
	if IsBusy(noLive) {
		return Explained{}, noLive
	}
	d, err := c.define(ctx, uses, live.beside(p.snapshots))
	if err != nil {
		return Explained{}, err
	}
	schemas, err := c.schemas(ctx, p.fields)
	if err != nil {
		return Explained{}, err
	}

	sql := d.terms()
	var user, printed string
	if sql.has(func(t term) bool { return t.is("current_user") }) {
		user = c.user
	}
	// Where Trino does not list row filters and masks, the plan is the only trace of them.
	if !d.listed {
		printed = strings.Join(p.printed, "\n")
	}
	defined := digestOf(d.texts, schemas, user, printedTime.ReplaceAllString(printed, ""))
	explained := Explained{Version: run.Version{Definitions: defined, Tables: p.snapshots}, Fields: p.fields}

	if err := cmp.Or(p.unversioned, noLive); err != nil {
		return explained, err
	}
	live.addUses(uses, d, p.catalogs, p.snapshots)
	tables := live.beside(p.snapshots)
	if err := cmp.Or(requireVersioned(p, d, tables), sql.requireSteady(), parseTerms(printed).requireSteady()); err != nil {
		return explained, err
	}
	clock, err := c.readClock(ctx, sql)
	if err != nil {
		return explained, err
	}
	if err := c.addVersions(ctx, &explained, live, d); err != nil {
		return explained, err
	}
	explained.Catalogs = p.catalogs
	explained.MaySkipEstimates = !p.isUntuned
	explained.HasJoin = p.hasJoin
	explained.ShowsReads = d.listed && len(p.others) == 0
	explained.IsBare = d.listed && !d.hasViews && !slices.ContainsFunc(uses.Tables, reference.isRestricted)
	var files map[string]string
	if sql.has(term.isHiddenColumn) { // it changes with a compaction too
		files = explained.Tables
	}
	explained.Result = digestOf(defined, clock, files, printed)
	if len(live) > 0 { // another table, or another kind under the same name, has no version to compare with
		explained.Result = digestOf(explained.Result, live.beside(nil))
	}
	return explained, nil
}

// requireVersioned fails unless the query reads nothing but some tables, which have versions.
func requireVersioned(p *planned, d *definitions, tables map[string]string) error {
	unscanned := slices.IndexFunc(d.tables, func(table string) bool { return tables[table] == "" })
	switch {
	case len(tables) == 0:
		return errors.New("the query reads no table")
	case p.isUntuned && unscanned >= 0:
		return fmt.Errorf("the plan has no scan of %s, and Trino's user may not set %s", d.tables[unscanned], toIdentify)
	case d.opaque != "":
		return fmt.Errorf("the query calls %s(), whose definition Trino does not give", run.Clip(d.opaque, 100))
	}
	return nil
}

// digestOf takes texts, and slices and maps of them.
func digestOf(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}
