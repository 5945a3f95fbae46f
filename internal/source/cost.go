package source

import (
	"cmp"
	"errors"

	"trino2es/internal/source/lineage"
)

// Costs are counted in values that Trino reads or hashes.
const (
	// negligibleCost takes Trino a fraction of a second. Changes are always followed for so little.
	negligibleCost = 2_000_000
	// groupedWeight is how much dearer a value is that is aggregated, than one that is only read.
	groupedWeight = 4
)

// checkCost fails if finding the changed rows of some tables would cost over half as much as to compare everything.
// If many of those rows did change, the run would have to do both.
func (f *follower) checkCost(graph *lineage.Graph, tables []string) error {
	var following float64
	for _, table := range tables {
		read := f.reads[table]
		hashed := f.rowsOf(graph, table) * float64(len(read.versions))
		switch changes := read.changes; {
		case changes.Files != nil:
			hashed = float64(changes.Files.Rows)
		case changes.Feed != nil:
			hashed = float64(changes.Feed.Rows)
		case changes.Partitions != nil:
			hashed = 0
		}
		following += hashed * float64(len(read.compared))
	}
	comparing := float64(f.since.Documents) * float64(f.width)
	for _, scan := range graph.Scans {
		values := f.rowsOf(graph, scan.Table) * float64(len(scan.Columns))
		if scan.Grouped {
			values *= groupedWeight
		}
		comparing += values
	}
	if following > max(negligibleCost, comparing/2) {
		return errors.New("so many rows were written that it is cheaper to compare everything")
	}
	return nil
}

// rowsOf returns about how many rows a table has. One of unknown size is taken to have as many as the query.
func (f *follower) rowsOf(graph *lineage.Graph, table string) (rows float64) {
	if changes := f.read(table).changes; changes != nil && changes.Rows > 0 {
		return float64(changes.Rows)
	}
	for _, scan := range graph.Scans {
		if scan.Table == table && scan.Rows > rows {
			rows = scan.Rows
		}
	}
	return cmp.Or(rows, float64(f.since.Documents))
}
