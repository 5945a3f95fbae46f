package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/lineage"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// hashedRows is the number of rows up to which hashing them all costs Trino less than planning one more statement.
const hashedRows = 100_000

// tableRead is a table that is read directly, and not through the job's query.
type tableRead struct {
	name  string
	table versionedTable
	// session has the properties under which it is read.
	session string
	// versions are those that are read, and last the current one.
	versions []string
	// links are the columns whose values are wanted of changed rows, and compared those in which a change counts.
	links, compared []versioned.Column
	// lookedUp are those by which other tables' changes are followed through this one.
	lookedUp []versioned.Column
	// wasLookedUp means that a hop has read its rows.
	wasLookedUp bool
	// changes is nil if the table is read only to hop through it.
	changes *versioned.Changes
}

// onlyGainedRows reports whether the changed rows are just those of the new files, so that none need be compared.
func (read *tableRead) onlyGainedRows() bool {
	return read.changes != nil && read.changes.Files != nil && read.changes.Files.OnlyAdded
}

// fewChanged reports whether the commits are known to have added and removed no more than fewRows.
func (read *tableRead) fewChanged() bool {
	return read.changes.Files != nil && read.changes.Files.Rows <= fewRows
}

// current returns SQL for the table at the version that the run takes as current.
func (read *tableRead) current() (string, error) {
	return read.table.At(read.versions[len(read.versions)-1])
}

// currentSQL selects some columns of the table's current rows for which a condition holds.
func (read *tableRead) currentSQL(columns []versioned.Column, condition string) (string, error) {
	table, err := read.current()
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s", aliased(columns), table, condition), err
}

// changedValues returns the values that the links have, or had, in the rows that differ between the table's versions.
func (c *Client) changedValues(ctx context.Context, read *tableRead) (columnValues, error) {
	if read.isLive() {
		return c.liveValues(ctx, read)
	}
	files := read.changes.Files
	if read.onlyGainedRows() {
		return c.addedValues(ctx, read)
	}
	among := "true"
	if files != nil {
		among = files.Among("file")
	}
	// A large file may have lost a few rows. Counting its rows finds those at a fraction of the cost of hashing them.
	if files != nil && files.Thinned && min(files.Size, read.changes.Rows) > hashedRows {
		suspects, err := c.differing(ctx, read, comparison{measure: "count(*)", groups: []string{"file"}, where: among})
		if err != nil || suspects.isEmpty() {
			return suspects, err
		}
		if !slices.ContainsFunc(read.links, func(link versioned.Column) bool { return suspects[link].isList() }) {
			return suspects, nil
		}
		for i, link := range read.links {
			among += " AND " + suspects[link].condition(linkAlias(i), link.Type())
		}
	}
	columns, err := c.typesOf(ctx, read)
	if err != nil {
		return nil, err
	}
	return c.differing(ctx, read, comparison{measure: "checksum(h)", hashed: columns, where: among})
}

// addedValues is changedValues for a table that has only gained rows.
func (c *Client) addedValues(ctx context.Context, read *tableRead) (columnValues, error) {
	files := read.changes.Files
	sql, err := read.currentSQL(read.links, files.Among(files.Column))
	if err != nil {
		return nil, err
	}
	values, err := c.summarize(ctx, read, read.links, rowSet{sql: sql, isFew: read.fewChanged()})
	if err == nil && values.isEmpty() && files.Rows > 0 {
		return nil, errors.New("Trino finds no row in its new files")
	}
	return values, err
}

// comparison is an aggregate by which the versions of a table are compared, in groups of rows with equal links.
type comparison struct {
	measure string
	// groups divide the rows further.
	groups []string
	// hashed are the columns of the row hash h, if the measure uses that.
	hashed []sqltype.Column
	where  string
}

// differing returns the links' values in the groups of rows whose measures differ.
func (c *Client) differing(ctx context.Context, read *tableRead, by comparison) (columnValues, error) {
	var selected, groups []string
	for i, link := range read.links {
		selected = append(selected, quoteName(link.Name)+" AS "+linkAlias(i))
		groups = append(groups, linkAlias(i))
	}
	inner := []string{quotedNames(lineage.Distinct(slices.Concat(read.links, read.compared)))}
	if files := read.changes.Files; files != nil {
		inner = append(inner, files.Column)
		selected = append(selected, files.Column+" AS file")
	}
	if by.hashed != nil {
		hash, parts := rowHashSQL(by.hashed, "", "")
		inner = append(inner, parts...)
		selected = append(selected, hash+" AS h")
	}

	var versions, differences []string
	for i, version := range read.versions {
		table, err := read.table.At(version)
		if err != nil {
			return nil, err
		}
		versions = append(versions, fmt.Sprintf("SELECT %s, %d AS version FROM (SELECT %s FROM %s)",
			strings.Join(selected, ", "), i, strings.Join(inner, ", "), table))
		if i > 0 {
			differences = append(differences,
				fmt.Sprintf("%[1]s FILTER (WHERE version = 0) IS DISTINCT FROM %[1]s FILTER (WHERE version = %[2]d)", by.measure, i))
		}
	}
	rows := fmt.Sprintf("SELECT %s FROM (%s) WHERE %s GROUP BY %s HAVING %s", strings.Join(groups, ", "),
		strings.Join(versions, " UNION ALL "), by.where, strings.Join(append(groups, by.groups...), ", "), strings.Join(differences, " OR "))
	return c.summarize(ctx, read, read.links, rowSet{sql: rows, isFew: read.fewChanged()})
}

// valuesNow returns the values of some columns in the table's current rows for which a condition holds.
func (c *Client) valuesNow(ctx context.Context, read *tableRead, columns []versioned.Column, condition string) (columnValues, error) {
	sql, err := read.currentSQL(columns, condition)
	if err != nil {
		return nil, err
	}
	return c.summarize(ctx, read, columns, rowSet{sql: sql})
}

// typesOf returns the compared columns with their types. A plan does not print a nested type exactly.
func (c *Client) typesOf(ctx context.Context, read *tableRead) (columns []sqltype.Column, err error) {
	isNested := func(column versioned.Column) bool { return strings.ContainsAny(string(column.Type().Kind), "()") }
	for _, column := range read.compared {
		columns = append(columns, sqltype.Column{Name: column.Name, Type: column.Type()})
	}
	if !slices.ContainsFunc(read.compared, isNested) {
		return columns, nil
	}
	table, err := read.current()
	if err != nil {
		return nil, err
	}
	sql := fmt.Sprintf("SELECT %s FROM %s LIMIT 0", quotedNames(read.compared), table)
	result, err := c.trino.Run(ctx, statement.Statement{SQL: sql}, statement.Values(statement.Discard))
	if err != nil {
		return nil, err
	}
	if len(result.Columns) != len(columns) {
		return nil, statement.ErrCutOff
	}
	for i, described := range result.Columns {
		if columns[i].Type, err = described.Type(); err != nil {
			return nil, fmt.Errorf("its column %s %w", described.Name, err)
		}
	}
	c.prepareInline(columns, "")
	return columns, nil
}

func quotedNames(columns []versioned.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = quoteName(column.Name)
	}
	return strings.Join(names, ", ")
}
