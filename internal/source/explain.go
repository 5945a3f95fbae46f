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

// Explained identifies a query's result.
type Explained struct {
	run.Version
	// fields are the columns that the query reads of each Iceberg table.
	fields map[string][]versioned.Column
	// live are its other tables, and catalogs the kinds by which their scans are read.
	live     liveTables
	catalogs catalogs
}

// Explain returns the version of the query's result. Where nothing identifies the result, the error says why. The
// version may still have Definitions then, as a query of any tables has those.
func (c *Client) Explain(ctx context.Context) (Explained, error) {
	var uses *analysis
	var analyzeErr error
	var analyzing sync.WaitGroup
	analyzing.Go(func() { uses, analyzeErr = c.analyze(ctx, c.marked()) })
	p, err := c.plan(ctx)
	analyzing.Wait()
	if err != nil {
		return Explained{}, err
	}
	if analyzeErr != nil {
		return Explained{}, fmt.Errorf("Trino did not say what the query uses (%w)", analyzeErr)
	}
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
	explained := Explained{Version: run.Version{Definitions: defined, Tables: p.snapshots}, fields: p.fields}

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
	explained.catalogs = p.catalogs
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
	case p.mayOmitScans && unscanned >= 0:
		return fmt.Errorf("the plan has no scan of %s, and Trino's user may not set %s", d.tables[unscanned], scanEveryTable)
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
