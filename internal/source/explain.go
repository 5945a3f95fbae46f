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
	// fields are the columns that the query reads of each table.
	fields map[string][]versioned.Column
}

// Explain returns the version of the query's result, and reads no row. Where nothing identifies the result, the
// error says why. The version may still have Definitions then, as a query of any tables has those.
func (c *Client) Explain(ctx context.Context) (Explained, error) {
	var uses *analysis
	var analyzeErr error
	var analyzing sync.WaitGroup
	analyzing.Go(func() { uses, analyzeErr = c.analyze(ctx) })
	p, err := c.plan(ctx)
	analyzing.Wait()
	if err != nil {
		return Explained{}, err
	}
	if analyzeErr != nil {
		return Explained{}, fmt.Errorf("Trino did not say what the query uses (%w)", analyzeErr)
	}
	d, err := c.define(ctx, uses, p.snapshots)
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

	if err := cmp.Or(requireVersioned(p, d), sql.requireSteady(), parseTerms(printed).requireSteady()); err != nil {
		return explained, err
	}
	clock, err := c.readClock(ctx, sql)
	if err != nil {
		return explained, err
	}
	var files map[string]string
	if sql.has(term.isHiddenColumn) { // it changes with a compaction too
		files = p.snapshots
	}
	explained.Result = digestOf(defined, clock, files, printed)
	return explained, nil
}

// requireVersioned fails unless the query reads nothing but the snapshots in its plan.
func requireVersioned(p *planned, d *definitions) error {
	unscanned := slices.IndexFunc(d.tables, func(table string) bool { return p.snapshots[table] == "" })
	switch {
	case p.unversioned != nil:
		return p.unversioned
	case len(p.snapshots) == 0:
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
