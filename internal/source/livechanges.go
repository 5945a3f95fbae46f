package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/source/lineage"
	"trino2es/internal/source/versioned"
)

// scanParser returns what reads the scans in a further plan of the query.
func (f *follower) scanParser(ctx context.Context) (func(string, []string) (versioned.Scan, error), error) {
	now := f.since.Now
	names := map[string]map[string]string{}
	for name := range now.Live {
		table, _ := f.read(name).table.(liveTable)
		renamer, renames := table.live.(versioned.Renamer)
		if !renames {
			continue
		}
		var err error
		if names[name], err = renamer.Names(ctx, table.own(now.Tables[name])); err != nil {
			return nil, err
		}
	}
	return func(table string, details []string) (versioned.Scan, error) {
		scan, err := parseScan(table, details)
		if err == nil {
			return scan, nil
		}
		k := now.Catalogs[catalogOfScan(table)]
		scan, isUnderstood := k.parseScan(table, details)
		switch {
		case isUnderstood && now.Live[scan.Table] != nil:
			return renamed(scan, names[scan.Table]), nil
		case k == checksumKind: // its tables are unchanged, so it is only a place that no route passes through
			return versioned.Scan{}, nil
		}
		return scan, fmt.Errorf("Trino's plans disagree on whether the query reads %s", otherScan{table: table}.name())
	}, nil
}

// renamed gives a scan's columns their names in SQL, if those differ. No route takes a column that has none.
func renamed(scan versioned.Scan, names map[string]string) versioned.Scan {
	if names == nil {
		return scan
	}
	for i, column := range scan.Columns {
		scan.Columns[i].Name = names[column.Name]
	}
	for symbol, column := range scan.Symbols {
		column.Name = names[column.Name]
		scan.Symbols[symbol] = column
	}
	maps.DeleteFunc(scan.Symbols, func(_ string, column versioned.Column) bool { return column.Name == "" })
	return scan
}

// isLive reports whether Trino reads the table only as it is now.
func (read *tableRead) isLive() bool {
	_, isLive := read.table.(liveTable)
	return isLive
}

// checkUnfiltered fails if changes would be followed through a live table that a row filter may apply to. Its rows may
// have been hidden by the very changes.
func (f *follower) checkUnfiltered(reads []*tableRead) error {
	for _, read := range reads {
		if len(read.lookedUp) > 0 && read.isLive() && f.since.Now.Live[read.name].MayBeFiltered {
			return ErrHidden
		}
	}
	return nil
}

// liveValues is changedValues for a live table, whose earlier rows cannot be read.
func (c *Client) liveValues(ctx context.Context, read *tableRead) (columnValues, error) {
	if feed := read.changes.Feed; feed != nil {
		return c.summarize(ctx, read, read.links, rowSet{sql: fmt.Sprintf("SELECT %s FROM %s", aliased(read.links), feed.SQL)})
	}
	found := columnValues{}
	for name, values := range read.changes.Partitions {
		for _, link := range read.links {
			if strings.EqualFold(link.Name, name) {
				found[link] = Values{Listed: values.Listed, Null: values.Null, spans: values.Spans}
			}
		}
	}
	return found, nil
}

// restricted lets the changes that are known only by partition be traced by no other columns.
func (f *follower) restricted(graph *lineage.Graph) *lineage.Graph {
	for name, read := range f.reads {
		if read.changes != nil && read.changes.Partitions != nil {
			graph = graph.Restricted(name, slices.Sorted(maps.Keys(read.changes.Partitions)))
		}
	}
	return graph
}

// takeAll is takeEach for routes that may hop through live tables. Such a hop must find the version that the run
// began with, so that is asked for again. A table without commits may have changed and changed back, as when it is
// emptied and loaded again. The routes are then taken once more, and one such change cannot hide rows from both.
func (f *follower) takeAll(ctx context.Context, routes []*lineage.Route, changed map[string]columnValues) error {
	if err := f.takeEach(ctx, routes, changed); err != nil {
		return err
	}
	now := f.since.Now
	mayHaveChangedBack := false
	for _, name := range slices.Sorted(maps.Keys(f.reads)) {
		table, isLive := f.reads[name].table.(liveTable)
		if !isLive || !f.reads[name].wasLookedUp {
			continue
		}
		version, err := table.version(ctx, now.Live[name].Columns)
		if err != nil {
			return err
		}
		if version != now.Tables[name] {
			return fmt.Errorf("%s changed while the rows were followed through it", name)
		}
		mayHaveChangedBack = mayHaveChangedBack || !table.isLogged()
	}
	if !mayHaveChangedBack {
		return nil
	}
	return f.takeEach(ctx, routes, changed)
}

// isLogged reports whether the table never has an earlier version again.
func (t liveTable) isLogged() bool {
	_, isLogged := t.live.(versioned.Logged)
	return isLogged
}
