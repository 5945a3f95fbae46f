package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source/lineage"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

const explainLogical = "EXPLAIN (TYPE LOGICAL, FORMAT JSON) "

// maxScopeColumns bounds the columns of the key that a scope has conditions on, and likewise the others.
const maxScopeColumns = 4

// Searchable is an output column by which the index can find documents exactly as Trino finds rows.
type Searchable struct {
	sqltype.Column
	// OnlyByValue means that the index has another order for its values, as when it keeps numbers as keywords.
	OnlyByValue bool
	// Prunes means that a condition on it is likely to let Trino skip files, as one on page_by does.
	Prunes bool
}

// Since asks what may differ between an index and a query.
type Since struct {
	// From and To are the tables' versions before and after the last run's reads.
	From, To map[string]string
	// Listings are those that were taken after From.
	Listings map[string]string
	Now      Explained
	// Columns are those that the answer may have conditions on. Where there are none, NoColumns says why.
	Columns   []Searchable
	NoColumns error
	// Also has, by column, the values of further rows to include. If it has any, it has them for all of Columns.
	Also map[string]Values
	// Documents is about how many rows the query has.
	Documents int64
}

// Touched is what may differ.
type Touched struct {
	// Tables are those in which rows that the query reads have changed.
	Tables []string
	// Scope holds every row of the query that may have changed. It is nil if none has.
	Scope run.Scope
}

// Touched follows the rows that have changed since the last run through the query, to the rows that they can have
// changed. Where that cannot be proved, or would cost about as much as to compare everything, the error says why.
func (r *Relation) Touched(ctx context.Context, since Since) (Touched, error) {
	f := r.newFollower(since)
	changed, err := f.findChanged(ctx)
	if err != nil {
		return Touched{}, err
	}
	var touched Touched
	if len(changed) > 0 {
		if touched.Tables, err = f.follow(ctx, changed); err != nil {
			return Touched{}, fmt.Errorf("%s, and %w", HaveNewCommits(changed), err)
		}
	}
	if touched.Scope, err = f.scope(); err != nil {
		return Touched{}, fmt.Errorf("%s, and %w", HaveNewCommits(changed), err)
	}
	return touched, nil
}

// HaveNewCommits says why a run has rows to read: some tables have changed or, if none has, rows were rejected.
func HaveNewCommits(tables []string) string {
	switch len(tables) {
	case 0:
		return "rejected rows are tried again"
	case 1:
		return tables[0] + " has a new commit"
	}
	return strings.Join(tables, " and ") + " have new commits"
}

// follower answers one Since.
type follower struct {
	client *Client
	since  Since
	// columns are those that may be traced. Those of the query's key come first, and keys counts them.
	columns []Searchable
	keys    int
	// width is how many columns the query has.
	width int
	// reads has each table that is read directly.
	reads map[string]*tableRead
	// outputs are the positions of the columns that the scope has conditions on, and found their values.
	outputs []int
	found   map[int]Values
}

func (r *Relation) newFollower(since Since) *follower {
	f := &follower{client: r.client, since: since, width: len(r.shape.Columns), reads: map[string]*tableRead{}, found: map[int]Values{}}
	var keys, pruning, others []Searchable
	for _, column := range since.Columns {
		switch {
		case !lineage.CanTrace(column.Type):
		case sqltype.Find(r.shape.Key, column.Name) >= 0:
			keys = append(keys, column)
		case r.shape.LatestBy != "": // a changed row may take the place of one that has any value in other columns
		case column.Prunes:
			pruning = append(pruning, column)
		default:
			others = append(others, column)
		}
	}
	// Tables are more often joined by numbers than by texts.
	slices.SortStableFunc(others, func(a, b Searchable) int {
		return cmp.Compare(rankOf(a.Type), rankOf(b.Type))
	})
	all := slices.Concat(keys, pruning, others)
	f.columns = all[:min(len(all), lineage.MaxColumns)]
	f.keys = min(len(keys), len(f.columns))
	// Where no table has changed, the scope is of rejected rows alone, and any column will do.
	var every lineage.Trace
	for i := range f.columns {
		every.Outputs = append(every.Outputs, i)
	}
	f.outputs = f.worthConditions(every)
	return f
}

// rankOf puts the types that tables are usually joined by before the others.
func rankOf(t sqltype.Type) int {
	if t.Kind.IsInteger() || t.Kind == sqltype.UUID {
		return 0
	}
	return 1
}

// findChanged returns the tables whose commits may have changed rows.
func (f *follower) findChanged(ctx context.Context) (changed []string, err error) {
	since := f.since
	for _, name := range slices.Sorted(maps.Keys(since.Now.Tables)) {
		read := f.read(name)
		read.changes, err = read.table.Changes(ctx, versioned.History{
			From: since.From[name], To: since.To[name], Now: since.Now.Tables[name],
			FromListing: since.Listings[name], NowListing: since.Now.Listings[name],
		})
		if err != nil {
			return nil, fmt.Errorf("%s has a new commit, and %w", name, err)
		}
		if read.changes == nil {
			continue
		}
		changed = append(changed, name)
		if !read.onlyGainedRows() && !read.isLive() {
			read.versions = read.changes.Versions
		}
	}
	return changed, nil
}

// read returns the direct read of a table, which at first is of no column at its current version.
func (f *follower) read(table string) *tableRead {
	if f.reads[table] == nil {
		now := f.since.Now.Tables[table]
		f.reads[table] = &tableRead{name: table, table: f.client.table(table, now), versions: []string{now}}
		if f.since.Now.MaySkipEstimates {
			f.reads[table].session = noEstimates
		}
	}
	return f.reads[table]
}

// follow finds the columns' values that some tables' changes lead to. It returns the tables in which rows did change.
func (f *follower) follow(ctx context.Context, tables []string) (changed []string, err error) {
	graph, obstacle := f.graph(ctx)
	if obstacle == nil {
		graph = f.restricted(graph)
		_, obstacle = graph.Trace(tables, len(f.columns), f.keys)
	}
	if obstacle != nil {
		// What cannot be traced does no harm if it has changed in no column that the query reads.
		tables, err = f.withoutUnchanged(ctx, cmp.Or(graph, &lineage.Graph{}), tables)
		switch {
		case IsBusy(err):
			return nil, err
		case err == nil && len(tables) == 0:
			return nil, nil
		case err != nil || graph == nil:
			return nil, obstacle
		}
	}
	trace, reads, err := f.trace(graph, tables)
	if err != nil {
		return nil, err
	}
	if err := f.checkCost(graph, tables); err != nil {
		return nil, err
	}
	changedRows, err := f.changedRows(ctx, tables, reads)
	if err != nil {
		return nil, err
	}
	changed = slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return changedRows[table].isEmpty() })
	return changed, f.takeAll(ctx, trace.Routes, changedRows)
}

// changedRows returns the links' values in each table's changed rows. It checks all the reads that the routes need.
func (f *follower) changedRows(ctx context.Context, tables []string, reads []*tableRead) (_ map[string]columnValues, err error) {
	// A table that is alone on its route, and hides nothing from the query, needs no statement to check it.
	isAlone := len(tables) == 1 && len(reads) == 1 && len(reads[0].lookedUp) == 0
	detailsSuffice := f.since.Now.ShowsReads && f.since.Now.IsBare
	if isAlone && detailsSuffice && reads[0].mayCheckAfterwards() {
		values, err := f.client.changedValuesChecked(ctx, reads[0])
		return map[string]columnValues{tables[0]: values}, err
	}
	if err := f.client.checkAccess(ctx, reads); err != nil {
		return nil, err
	}
	changedRows := map[string]columnValues{}
	for _, table := range tables {
		if changedRows[table], err = f.client.changedValues(ctx, f.reads[table]); err != nil {
			return nil, err
		}
	}
	return changedRows, nil
}

// withoutUnchanged leaves out the tables whose commits have changed no column that the query reads.
func (f *follower) withoutUnchanged(ctx context.Context, graph *lineage.Graph, tables []string) (changed []string, err error) {
	for _, table := range tables {
		read := f.reads[table]
		read.compared = f.since.Now.Fields[table]
		// Any column will do to group the rows by.
		link := slices.IndexFunc(read.compared, func(column versioned.Column) bool { return lineage.CanTrace(column.Type()) })
		if read.isLive() || read.onlyGainedRows() || link < 0 || f.checkCost(graph, []string{table}) != nil {
			changed = append(changed, table)
			continue
		}
		trial := *read
		trial.links = []versioned.Column{read.compared[link]}
		if err := f.client.checkAccess(ctx, []*tableRead{&trial}); err != nil {
			return nil, err
		}
		values, err := f.client.changedValues(ctx, &trial)
		if err != nil {
			return nil, err
		}
		if !values.isEmpty() {
			changed = append(changed, table)
		}
	}
	return changed, nil
}

// scope returns the rows that have the values which were found, and those that were asked for too.
func (f *follower) scope() (run.Scope, error) {
	leadsNowhere := len(f.found) == 0 || slices.ContainsFunc(f.outputs, func(output int) bool { return f.found[output].isEmpty() })
	if leadsNowhere && len(f.since.Also) == 0 {
		return nil, nil
	}
	if len(f.outputs) == 0 {
		return nil, cmp.Or(f.since.NoColumns, errors.New("the index cannot search their keys exactly"))
	}
	var scope run.Scope
	listsKeys := false
	for _, output := range f.outputs {
		column, values := f.columns[output], f.found[output]
		if listsKeys && output >= f.keys && !column.Prunes {
			continue
		}
		values.Add(f.since.Also[column.Name])
		if bounds, narrows := values.Range(column, f.client.zone); narrows {
			scope = append(scope, bounds)
			listsKeys = listsKeys || (output < f.keys && bounds.In != nil)
		}
	}
	if scope == nil {
		return nil, fmt.Errorf("the changes lead to more than %s values of %s", run.Number(maxValues), f.columns[f.outputs[0]].Name)
	}
	return scope, nil
}
