package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/iceberg"
	"trino2es/internal/source/lineage"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// To find what has changed, tables are read directly and at earlier versions. That must show what the job's query sees.
// It may not: the query may go through a view whose owner sees more than the job's user, and an earlier version has
// the columns of its own time, whose names may since have gone to others. Trino's plan of the direct reads tells.

// errOtherColumns means that a table does not have, under their names, the columns that the query reads.
var errOtherColumns = errors.New("the columns that the query reads are not those of its snapshots")

// ErrHidden means that a direct read would not give all that the job's query may see.
var ErrHidden = errors.New("a row filter or a mask hides part of a table from the job's user")

// IsDenied reports whether Trino's user lacks a privilege.
func IsDenied(err error) bool { return statement.FailedWith(err, "PERMISSION_DENIED") }

// bareNodes are all that a plan has besides its scans, if no row filter or mask applies to them.
var bareNodes = []string{"Output", "CrossJoin", "LocalExchange", "RemoteExchange"}

// checkAccess fails unless some direct reads give whole tables, and the very columns that the query reads.
func (c *Client) checkAccess(ctx context.Context, reads []*tableRead) error {
	// A live table has no earlier columns, and was checked when its version was taken.
	reads = slices.DeleteFunc(slices.Clone(reads), (*tableRead).isLive)
	if len(reads) == 0 {
		return nil
	}
	err := c.checkColumns(ctx, reads)
	// The query's plan names a field of a row as if it were a column. The whole row is then compared.
	if errors.Is(err, errOtherColumns) {
		for _, read := range reads {
			if err := c.widenFields(ctx, read); err != nil {
				return err
			}
		}
		err = c.checkColumns(ctx, reads)
	}
	if err != nil {
		return err
	}
	for _, read := range reads {
		if slices.ContainsFunc(read.compared, holdsRows) {
			if err := iceberg.NewTable(c.trino, read.name).CheckNested(ctx, read.versions); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayCheckAfterwards reports whether sawWhole can judge a read. It cannot see the ids of rows' fields, nor tell a field
// from a column of the same name.
func (read *tableRead) mayCheckAfterwards() bool {
	var names []string
	for _, column := range read.columns() {
		names = append(names, strings.ToLower(column.Name))
	}
	return len(lineage.Distinct(names)) == len(names) && !slices.ContainsFunc(read.compared, holdsRows)
}

// changedValuesChecked is checkAccess and changedValues in one. It reads first, and checks only if the read's details
// leave a doubt.
func (c *Client) changedValuesChecked(ctx context.Context, read *tableRead) (columnValues, error) {
	values, readErr := c.changedValues(ctx, read)
	switch {
	case readErr == nil && c.sawWhole(ctx, read):
		return values, nil
	case readErr != nil && !statement.Refused(readErr):
		return nil, readErr
	}
	compared := read.compared
	if err := c.checkAccess(ctx, []*tableRead{read}); err != nil {
		return nil, err
	}
	if readErr == nil && slices.Equal(compared, read.compared) {
		return values, nil
	}
	return c.changedValues(ctx, read)
}

// sawWhole reports whether the direct reads so far, by their own details, were all of one table with nothing hidden, and
// of no other columns than were meant.
func (c *Client) sawWhole(ctx context.Context, read *tableRead) bool {
	columns := read.columns()
	isOther := func(column versioned.Column) bool {
		return !slices.Contains(columns, column) && column.Name != iceberg.PathColumn
	}
	return c.directReads.all(ctx, c, func(d details) bool {
		p := newPlanned(d.fragments)
		scanned := p.fields[read.name]
		scansOnlyIt := len(p.snapshots) == 1 && len(p.others) == 0 && len(scanned) > 0
		return scansOnlyIt && !slices.ContainsFunc(scanned, isOther) && !slices.ContainsFunc(d.uses.Tables, reference.isRestricted)
	})
}

func holdsRows(column versioned.Column) bool { return strings.Contains(column.TypeName, "row(") }

func (c *Client) checkColumns(ctx context.Context, reads []*tableRead) error {
	var selects []string
	for _, read := range reads {
		for _, version := range read.versions {
			table, err := read.table.At(version)
			if err != nil {
				return err
			}
			selects = append(selects, fmt.Sprintf("(SELECT %s FROM %s)", quotedNames(read.columns()), table))
		}
	}
	scans, err := c.bareScans(ctx, selects)
	if statement.FailedWith(err, "COLUMN_NOT_FOUND") {
		return errOtherColumns
	}
	if err != nil {
		return err
	}
	for _, read := range reads {
		for _, version := range read.versions {
			at := slices.IndexFunc(scans, func(s versioned.Scan) bool { return s.Table == read.name && s.Version == version })
			isMissing := func(column versioned.Column) bool { return !slices.Contains(scans[at].Columns, column) }
			if at < 0 || slices.ContainsFunc(read.columns(), isMissing) {
				return errOtherColumns
			}
		}
	}
	return nil
}

func (read *tableRead) columns() []versioned.Column {
	return lineage.Distinct(slices.Concat(read.links, read.compared, read.lookedUp))
}

// widenFields puts the table's columns of rows in place of the compared ones that are no columns of it.
func (c *Client) widenFields(ctx context.Context, read *tableRead) error {
	if len(read.compared) == 0 {
		return nil
	}
	scans, err := c.bareScans(ctx, []string{"(SELECT * FROM " + read.table.Current() + ")"})
	if err != nil {
		return err
	}
	all := scans[0].Columns
	isField := func(column versioned.Column) bool { return !slices.Contains(all, column) }
	if !slices.ContainsFunc(read.compared, isField) {
		return nil
	}
	rows := slices.DeleteFunc(slices.Clone(all), func(column versioned.Column) bool { return !holdsRows(column) })
	read.compared = lineage.Distinct(append(slices.DeleteFunc(slices.Clone(read.compared), isField), rows...))
	return nil
}

// bareScans returns the scans of some queries, each of one table. It fails if anything but the table's rows comes of one.
func (c *Client) bareScans(ctx context.Context, selects []string) (scans []versioned.Scan, err error) {
	var plan lineage.Node
	if err := c.explain(ctx, explainLogical+"SELECT * FROM "+strings.Join(selects, ", "), "", &plan); err != nil {
		return nil, err
	}
	isBare := true
	plan.Walk(func(n *lineage.Node) {
		if !n.IsScan() {
			isBare = isBare && slices.Contains(bareNodes, n.Name)
			return
		}
		table := n.Descriptor["table"]
		scan, err := parseScan(table, n.Details)
		isBare = isBare && err == nil && n.Name == "TableScan" && !strings.Contains(table, " constraint on ")
		scans = append(scans, scan)
	})
	if !isBare || len(scans) != len(selects) {
		return nil, ErrHidden
	}
	return scans, nil
}
