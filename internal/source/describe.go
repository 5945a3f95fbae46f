package source

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// maxColumns is also Elasticsearch's default limit of fields.
const maxColumns = 1000

// Trino's positions count from the SQL that is put around the query.
var positionPrefix = regexp.MustCompile(`^line \d+:\d+: `)

// connectionFaults are typed as the user's errors, but no change to the job would cure them.
var connectionFaults = []string{"PERMISSION_DENIED", "INVALID_SESSION_PROPERTY"}

// Description is what Trino says of a query without reading a row.
type Description struct {
	Columns []sqltype.Column
	// statement is the one that gave them. Its details list what the query uses.
	statement *statement.Result
}

// Describe finds the query's columns. A query that Trino cannot plan, or a column that cannot be a field,
// is a *job.Mistake.
func (c *Client) Describe(ctx context.Context) (Description, error) {
	result, err := c.tryWhole(ctx)
	if err != nil {
		return Description{}, err
	}
	columns, err := c.columnsOf(ctx, result.Columns)
	return Description{Columns: columns, statement: &result}, err
}

// conditions returns a WHERE clause with all the job's SQL besides its query.
func (c *Client) conditions() string {
	var conditions []string
	if c.condition != "" {
		conditions = append(conditions, c.deletedWhen())
	}
	for _, expectation := range c.expectations {
		conditions = append(conditions, meetsSQL(expectation))
	}
	return where(conditions)
}

// tryWhole has Trino plan all the job's SQL together and, only if it refuses, each part alone.
func (c *Client) tryWhole(ctx context.Context) (statement.Result, error) {
	conditions := c.conditions()
	if conditions == "" {
		return c.try(ctx, "query", "")
	}
	lastField := "expect"
	if len(c.expectations) == 0 {
		lastField = "deleted_when"
	}
	result, together := c.try(ctx, lastField, conditions)
	if _, refused := errors.AsType[*job.Mistake](together); !refused {
		return result, together
	}
	return result, cmp.Or(c.tryParts(ctx), together)
}

func (c *Client) tryParts(ctx context.Context) error {
	if _, err := c.try(ctx, "query", ""); err != nil {
		return err
	}
	if c.condition != "" {
		if _, err := c.try(ctx, "deleted_when", " WHERE "+c.deletedWhen()); err != nil {
			return err
		}
	}
	for i, expectation := range c.expectations {
		if _, err := c.try(ctx, job.ExpectField(i), " WHERE try((\n"+expectation+"\n))"); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) columnsOf(ctx context.Context, described []statement.Column) ([]sqltype.Column, error) {
	if len(described) == 0 {
		return nil, statement.ErrCutOff
	}
	if len(described) > maxColumns {
		return nil, job.Mistakef("query", "has %d columns; the limit is %d", len(described), maxColumns)
	}
	columns := make([]sqltype.Column, len(described))
	for i, column := range described {
		if sqltype.Find(columns[:i], column.Name) >= 0 {
			return nil, job.Mistakef("query", "has two columns named %q; rename one with AS", column.Name)
		}
		if err := c.requireName(ctx, column.Name, i); err != nil {
			return nil, err
		}
		t, err := column.Type()
		if err != nil {
			return nil, job.Mistakef("query", "column %q %v", column.Name, err)
		}
		columns[i] = sqltype.Column{Name: column.Name, Type: t}
	}
	return columns, nil
}

// try has Trino plan the query with a filter, and blames a field of the job if it will not.
func (c *Client) try(ctx context.Context, field, filter string) (statement.Result, error) {
	sql := "SELECT * FROM " + c.subquery() + filter + " LIMIT 0"
	result, err := c.trino.Run(ctx, statement.Statement{SQL: sql}, statement.Values(statement.Discard))
	failure, ok := errors.AsType[statement.Error](err)
	if !ok || !fault.IsPermanent(err) || slices.Contains(connectionFaults, failure.ErrorName) {
		return result, err
	}
	mistake := &job.Mistake{Field: field, Message: "Trino refused it: " + positionPrefix.ReplaceAllString(failure.Message, "")}
	if filter == "" {
		mistake.QueryLine = max(failure.ErrorLocation.LineNumber-1, 0)
	}
	return result, mistake
}

// requireName refuses a column with no name. Trino labels such a column _colN, so a query checks whether that is
// its real name.
func (c *Client) requireName(ctx context.Context, name string, position int) error {
	if name != "_col"+strconv.Itoa(position) {
		return nil
	}
	err := c.query(ctx, "SELECT "+name+" FROM "+c.subquery()+" LIMIT 0", statement.Discard)
	if statement.FailedWith(err, "COLUMN_NOT_FOUND") {
		return job.Mistakef("query", "column %d has no name; give it one with AS", position+1)
	}
	return err
}
