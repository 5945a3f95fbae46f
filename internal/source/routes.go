package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/source/lineage"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// graph returns how the query's tables bear on the columns.
func (f *follower) graph(ctx context.Context) (*lineage.Graph, error) {
	if len(f.columns) == 0 {
		return nil, cmp.Or(f.since.NoColumns, errors.New("the index cannot search the query's key exactly"))
	}
	columns := make([]sqltype.Column, len(f.columns))
	for i, column := range f.columns {
		columns[i] = column.Column
	}
	sql := explainLogical + "SELECT * FROM " + f.client.marked() + " WHERE " + lineage.Tracers(columns)
	plan, err := f.client.tracedPlan(ctx, sql, f.since.Now)
	if err != nil {
		return nil, err
	}
	parse, err := f.scanParser(ctx)
	if err != nil {
		return nil, err
	}
	return lineage.Read(plan, parse)
}

// trace finds the routes from some tables to the output, and notes the columns that must be read for them.
func (f *follower) trace(graph *lineage.Graph, tables []string) (lineage.Trace, []*tableRead, error) {
	trace, err := graph.Trace(tables, len(f.columns), f.keys)
	if err != nil {
		return trace, nil, err
	}
	for _, output := range trace.Outputs {
		f.columns[output].Prunes = f.columns[output].Prunes || graph.Prunes(output)
	}
	f.outputs = f.worthConditions(trace)
	used := map[string]*tableRead{}
	for _, route := range trace.Routes {
		read := f.read(route.Scan.Table)
		read.links = lineage.Distinct(slices.Concat(read.links, route.Links(f.outputs)))
		read.compared = lineage.Distinct(slices.Concat(read.compared, route.Scan.Columns))
		if read.onlyGainedRows() {
			read.compared = nil
		}
		route.Walk(func(r *lineage.Route) {
			used[r.Scan.Table] = f.read(r.Scan.Table)
			for _, hop := range r.Hops {
				next := f.read(hop.Next.Scan.Table)
				next.lookedUp = slices.Concat(next.lookedUp, hop.Next.Links(f.outputs))
				for _, pair := range hop.Pairs {
					next.lookedUp = append(next.lookedUp, pair.To)
				}
			}
		})
	}
	var reads []*tableRead
	for _, name := range slices.Sorted(maps.Keys(used)) {
		reads = append(reads, used[name])
	}
	return trace, reads, f.checkUnfiltered(reads)
}

// worthConditions picks among the columns that each bound the changed rows. Beside those of the key, a column is worth a
// condition only if it lets Trino skip files, or may have few values where the key has many.
func (f *follower) worthConditions(trace lineage.Trace) []int {
	keys, others := f.splitKeys(trace.Outputs)
	switch {
	case len(keys) == 0:
	case len(f.since.Also) > 0: // a rejected row's key may have its document under another value of any other column
		others = nil
	default:
		others = slices.DeleteFunc(others, func(i int) bool { return !f.columns[i].Prunes && !trace.IsOnTheWay(i) })
	}
	return slices.Concat(keys[:min(len(keys), maxScopeColumns)], others[:min(len(others), maxScopeColumns)])
}

// splitKeys parts some outputs, which are in order, into those of the key and the others.
func (f *follower) splitKeys(outputs []int) (keys, others []int) {
	first, _ := slices.BinarySearch(outputs, f.keys)
	return outputs[:first], slices.Clone(outputs[first:])
}

// takeEach takes the routes of the tables that have changed rows.
func (f *follower) takeEach(ctx context.Context, routes []*lineage.Route, changed map[string]columnValues) error {
	for _, route := range routes {
		values := changed[route.Scan.Table]
		if values.isEmpty() {
			continue
		}
		if err := f.take(ctx, route, values, f.outputs); err != nil {
			return err
		}
	}
	return nil
}

// take follows a route, from the rows of its scan that have some values, to some output columns.
func (f *follower) take(ctx context.Context, route *lineage.Route, values columnValues, outputs []int) error {
	var further []int
	for _, output := range outputs {
		link, reaches := route.Reaches(output)
		if !reaches {
			further = append(further, output)
			continue
		}
		reached := values[link.Column]
		if link.AsText {
			reached = reached.asText()
		}
		all := f.found[output]
		all.Add(reached)
		f.found[output] = all
	}
	for _, hop := range route.Hops {
		matching, err := f.hop(ctx, hop, values, hop.Next.Links(further))
		if err != nil {
			return err
		}
		if matching.isEmpty() {
			continue
		}
		if err := f.take(ctx, hop.Next, matching, further); err != nil {
			return err
		}
	}
	return nil
}

// hop returns the values of some columns of the next table, in the rows that match some values.
func (f *follower) hop(ctx context.Context, hop lineage.Hop, values columnValues, links []versioned.Column) (columnValues, error) {
	matching := columnValues{}
	var conditions []string
	for _, pair := range hop.Pairs {
		joined := values[pair.From]
		joined.Null = false // it matches nothing
		if joined.isEmpty() {
			return nil, nil
		}
		matching[pair.To] = joined
		conditions = append(conditions, joined.condition(quoteName(pair.To.Name), pair.To.Type()))
	}
	isUnknown := func(link versioned.Column) bool { return matching[link].isEmpty() }
	if !slices.ContainsFunc(links, isUnknown) {
		return matching, nil
	}
	next := f.read(hop.Next.Scan.Table)
	next.wasLookedUp = true
	return f.client.valuesNow(ctx, next, links, strings.Join(conditions, " AND "))
}
