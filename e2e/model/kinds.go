package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Kind is a way to store a table.
type Kind string

// The kinds.
const (
	Iceberg   Kind = "Iceberg"
	Delta     Kind = "Delta"
	DeltaFeed Kind = "Delta with its feed"
	Hive      Kind = "Hive"
	// Postgres cannot hold the table of rows, which has a map.
	Postgres Kind = "PostgreSQL"
)

// Kinds lists them all.
var Kinds = []Kind{Iceberg, Delta, DeltaFeed, Hive, Postgres}

// Shortcuts are what a run may compare instead of everything.
var Shortcuts = []string{"nothing", "keys", "ranges"}

// RowsTable and NotesTable stand for those two beside the linked tables.
const (
	RowsTable  Table = ""
	NotesTable Table = "notes"
)

// Shortcut is the entry of Seen that counts a shortcut on a kind. For keys and ranges, a table of the kind had changed.
// PostgreSQL has no changes to follow, so it counts those that were taken beside it.
func (k Kind) Shortcut(compared string) string { return fmt.Sprintf("<%s: %s>", k, compared) }

// Tables returns those that the job's query reads.
func (j Job) Tables() []Table {
	tables := append([]Table{RowsTable}, j.Linked()...)
	if strings.Contains(shapes[j.Shape()].sql, "{notes}") {
		tables = append(tables, NotesTable)
	}
	return tables
}

// Of returns a table's name, or "" if it has not been made.
func (n Names) Of(table Table) string {
	switch table {
	case RowsTable:
		return n.Table
	case NotesTable:
		return n.Notes
	}
	return n.Linked[table]
}

// differ reports whether a table's content is not the same in two states.
func differ(table Table, a, b Tables) bool {
	switch table {
	case RowsTable:
		return !slices.Equal(a.Rows, b.Rows)
	case NotesTable:
		return text(a.Notes) != text(b.Notes)
	}
	return !slices.Equal(a.Linked[table], b.Linked[table])
}

// countShortcuts notes the kinds on which a sync took a shortcut.
func (c check) countShortcuts() {
	compared := c.outcome.Compared
	if c.sequence.Kinds == nil || c.outcome.Kind != "sync" || !slices.Contains(Shortcuts, compared) {
		return
	}
	// A run that only tries rejected rows again compares keys too, so the table must have changed.
	wasFollowed := func(table Table) bool {
		return differ(table, c.lastRead, c.Tables) && strings.Contains(c.outcome.Because, c.world.Names().Of(table))
	}
	tables := c.job.Tables()
	for _, table := range tables {
		kind := c.sequence.Kinds[table]
		wentBeside := kind == Postgres && slices.ContainsFunc(tables, wasFollowed)
		if compared == "nothing" || wasFollowed(table) || wentBeside {
			c.seen[kind.Shortcut(compared)]++
		}
	}
}

func (s Sequence) describeKinds() (text string) {
	for _, table := range s.Job.Tables() {
		if kind := s.Kinds[table]; kind != "" {
			text += fmt.Sprintf("; %s in %s", cmp.Or(table, "rows"), kind)
		}
	}
	return text
}
