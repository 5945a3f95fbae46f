package lineage

import (
	"maps"
	"slices"
	"strings"

	"trino2es/internal/source/versioned"
)

// Restricted returns a graph whose routes leave a table by none but some of its columns. That goes for other tables'
// routes through it too, so that every hop still leads nearer to the result.
func (g *Graph) Restricted(table string, columns []string) *Graph {
	restricted := &Graph{}
	copies := map[*Scan]*Scan{}
	for _, scan := range g.Scans {
		copies[scan] = new(*scan)
		restricted.Scans = append(restricted.Scans, copies[scan])
	}
	for _, scan := range restricted.Scans {
		if scan.Table == table {
			scan.only = columns
		}
		scan.reaches = maps.Clone(scan.reaches)
		maps.DeleteFunc(scan.reaches, func(_ int, link Link) bool { return scan.excludes(link.Column) })
		scan.joins = scan.allowedJoins(copies)
	}
	return restricted
}

func (s *Scan) excludes(column versioned.Column) bool {
	return s.only != nil && !slices.ContainsFunc(s.only, func(name string) bool { return strings.EqualFold(name, column.Name) })
}

// allowedJoins returns the scan's joins without the columns that it excludes. They lead to the copies of their scans.
func (s *Scan) allowedJoins(copies map[*Scan]*Scan) (allowed []join) {
	for _, matches := range s.joins {
		var kept join
		for _, m := range matches {
			pairs := slices.DeleteFunc(slices.Clone(m.pairs), func(pair Pair) bool { return s.excludes(pair.From) })
			if len(pairs) > 0 {
				kept = append(kept, match{scan: copies[m.scan], pairs: pairs})
			}
		}
		if len(kept) == len(matches) {
			allowed = append(allowed, kept)
		}
	}
	return allowed
}

// Prunes reports whether a condition on an output column lands on a column by which a table is partitioned.
func (g *Graph) Prunes(output int) bool {
	return slices.ContainsFunc(g.Scans, func(scan *Scan) bool { return scan.reaches[output].Column.Partition })
}
