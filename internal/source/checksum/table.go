// Package checksum knows a small table of any connector by a checksum of the columns that a query reads.
package checksum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"trino2es/internal/run"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// AllColumns stands, as the name of a column that is read, for every one that the table has.
const AllColumns = "*"

// A run takes a checksum up to four times, which pays only while each is a small part of its work.
const (
	// MaxRows and maxValues bound the table, the second in rows times columns.
	MaxRows   = 100_000
	maxValues = 1_000_000
	// maxTime is for what few rows do not bound: a slow view in the database, or huge values.
	maxTime = 30 * time.Second
)

// Trino runs SQL, as statement.Client does.
type Trino interface {
	Query(ctx context.Context, sql string, each func(values []any) error) error
	Run(ctx context.Context, s statement.Statement, each func(*statement.Row) error) (statement.Result, error)
}

// RowHash returns SQL for a hash of some columns, and the parts that must be selected beside them for it.
// Trino's own checksum of a row will not do: it stays the same when two rows swap their values of a column.
type RowHash func(columns []sqltype.Column) (hash string, parts []string, err error)

// Table is one table. A version is its number of rows, and a digest of its columns and their values.
type Table struct {
	trino   Trino
	name    string
	rowHash RowHash
}

// NewTable takes a name as catalog.schema.table.
func NewTable(trino Trino, name string, rowHash RowHash) Table {
	return Table{trino: trino, name: name, rowHash: rowHash}
}

// Version takes the checksum. It needs only the columns' names, and hashes no row of a table that is too large.
func (t Table) Version(ctx context.Context, read []versioned.Column) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("it takes over %s to read", maxTime))
	defer cancel()
	version, err := t.take(ctx, read)
	if err != nil {
		return "", fmt.Errorf("%s has no versions, and no checksum of it is taken, as %w", t.name, err)
	}
	return version, nil
}

func (t Table) take(ctx context.Context, read []versioned.Column) (string, error) {
	columns, rows, err := t.probe(ctx, read)
	if err != nil {
		return "", err
	}
	limit := int64(min(MaxRows, maxValues/max(len(columns), 1)))
	var sum string
	if rows <= limit {
		if rows, sum, err = t.sum(ctx, columns, limit+1); err != nil {
			return "", err
		}
	}
	if rows > limit {
		return "", fmt.Errorf("it has more than %s rows", run.Number(limit))
	}
	return fmt.Sprintf("checksum1 %d %s", rows, sum), nil
}

// probe returns the columns with their types, and counts the rows up to one more than MaxRows.
func (t Table) probe(ctx context.Context, read []versioned.Column) (columns []sqltype.Column, rows int64, err error) {
	table := versioned.SQLName(t.name, "")
	sql := fmt.Sprintf("SELECT count(*) AS n FROM (SELECT 1 FROM %s LIMIT %d)", table, MaxRows+1)
	if len(read) > 0 {
		sql = fmt.Sprintf("SELECT * FROM (%s) LEFT JOIN (SELECT %s FROM %s LIMIT 0) ON true", sql, selectList(read), table)
	}
	result, err := t.trino.Run(ctx, statement.Statement{SQL: sql}, statement.Values(func(values []any) error {
		rows, _ = values[0].(int64)
		return nil
	}))
	if err != nil {
		return nil, 0, fmt.Errorf("it cannot be read (%w)", err)
	}
	if len(result.Columns) == 0 {
		return nil, 0, statement.ErrCutOff
	}
	for _, described := range result.Columns[1:] {
		columnType, err := described.Type()
		if err != nil {
			return nil, 0, fmt.Errorf("its column %s %w", described.Name, err)
		}
		columns = append(columns, sqltype.Column{Name: described.Name, Type: columnType})
	}
	return columns, rows, nil
}

// selectList names each column once, and in an order that does not depend on Trino's.
func selectList(read []versioned.Column) string {
	isAll := func(column versioned.Column) bool { return column.Name == AllColumns }
	readsAll := slices.ContainsFunc(read, isAll)
	var names []string
	for _, column := range read {
		switch {
		case isAll(column):
			names = append(names, AllColumns)
		case !readsAll || strings.HasPrefix(column.Name, "$"): // * leaves hidden columns out
			names = append(names, sqltype.QuoteName(column.Name))
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// sum returns the number and a digest of the table's rows, of which it reads no more than so many.
func (t Table) sum(ctx context.Context, columns []sqltype.Column, most int64) (rows int64, digest string, err error) {
	selected := []string{"1"}
	hashed := slices.Clone(columns)
	var schema []string
	for i, column := range columns {
		name := sqltype.QuoteName(column.Name)
		schema = append(schema, name+" "+column.Type.String())
		switch {
		case column.Type.Kind == sqltype.TimestampTZ: // a row's hash has the instant alone, and the query may use the zone
			name = "CAST(" + name + " AS varchar) AS " + name
			hashed[i].Type = sqltype.Type{Kind: sqltype.Varchar}
		case holdsZone(column.Type):
			return 0, "", fmt.Errorf("its column %s holds timestamps with zones", column.Name)
		}
		selected = append(selected, name)
	}
	hash, parts, err := t.rowHash(hashed)
	if err != nil {
		return 0, "", err
	}
	sql := fmt.Sprintf("SELECT count(*), to_hex(checksum(%s)) FROM (SELECT %s FROM (SELECT %s FROM %s LIMIT %d))",
		hash, strings.Join(append([]string{"*"}, parts...), ", "), strings.Join(selected, ", "), versioned.SQLName(t.name, ""), most)
	err = t.trino.Query(ctx, sql, func(values []any) error {
		rows, _ = values[0].(int64)
		digest = run.Digest(fmt.Sprint(schema, values[1]))
		return nil
	})
	if err != nil {
		return 0, "", fmt.Errorf("it cannot be read (%w)", err)
	}
	return rows, digest, nil
}

func holdsZone(t sqltype.Type) bool {
	inField := slices.ContainsFunc(t.Fields, func(field sqltype.Column) bool { return holdsZone(field.Type) })
	inMember := (t.Key != nil && holdsZone(*t.Key)) || (t.Element != nil && holdsZone(*t.Element))
	return t.Kind == sqltype.TimestampTZ || inField || inMember
}

// Changes fails for versions that differ.
func (t Table) Changes(_ context.Context, history versioned.History) (*versioned.Changes, error) {
	if history.From == history.To && history.To == history.Now {
		return nil, nil
	}
	return nil, errors.New("its checksum does not say which rows have changed")
}

// Gives says that the table tells nothing of its changes.
func (t Table) Gives(context.Context) (versioned.Gives, error) {
	return versioned.Gives{Version: "a checksum of the columns that the query reads"}, nil
}
