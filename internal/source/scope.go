package source

import (
	"fmt"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

const (
	// rankColumn numbers the rows of one key, from the latest.
	rankColumn = `"trino2es.rank"`
	// deletedColumn is true in the rows that deleted_when marks.
	deletedColumn = `"trino2es.deleted"`
)

// rowFilter picks rows by whether deleted_when marks them, and by whether they meet the job's expectations.
type rowFilter int

const (
	everyRow rowFilter = iota
	liveRows
	// passingRows are the live ones that fail no expectation.
	passingRows
	deletedRows
)

func (c *Client) conditionsOf(which rowFilter) (conditions []string) {
	switch {
	case c.condition == "" || which == everyRow:
	case which == deletedRows:
		conditions = []string{deletedColumn}
	default:
		conditions = []string{"NOT " + deletedColumn}
	}
	if which == passingRows {
		conditions = append(conditions, c.passing()...)
	}
	return conditions
}

// from ends a SELECT over the scope's rows. onKey are further conditions, on the key alone.
func (r *Relation) from(scope run.Scope, which rowFilter, onKey ...string) string {
	// Under latest_by, a condition applies either before each key's latest row is picked, or after.
	before := onKey
	after := []string{rankColumn + " = 1"}
	if r.shape.LatestBy == "" {
		before = append(before, r.client.conditionsOf(which)...)
	} else {
		after = append(after, r.client.conditionsOf(which)...)
	}
	byKey := "PARTITION BY " + keyDigestSQL(r.shape.Key)
	windows := []string{r.rankSQL(byKey)}
	for i, bounds := range scope {
		condition := r.rangeSQL(bounds)
		switch {
		case r.keepsLatest(bounds):
			before = append(before, condition)
		case bounds.ByKey:
			name := fmt.Sprintf(`"trino2es.range%d"`, i)
			windows = append(windows, fmt.Sprintf("bool_or(%s) OVER (%s) AS %s", condition, byKey, name))
			after = append(after, name)
		default:
			after = append(after, condition)
		}
	}
	from := "FROM " + r.table + where(before)
	if r.shape.LatestBy == "" {
		return from
	}
	return fmt.Sprintf("FROM (SELECT *, %s %s)%s", strings.Join(windows, ", "), from, where(after))
}

// rankSQL selects rankColumn. Ties are broken in the same way in every run.
func (r *Relation) rankSQL(byKey string) string {
	ties := r.rowHash
	if len(r.client.expectations) > 0 {
		ties = unmetColumn + " > 0, " + ties
	}
	if r.client.condition != "" {
		ties = deletedColumn + ", " + ties
	}
	latest := quoteName(r.shape.LatestBy)
	return fmt.Sprintf("row_number() OVER (%s ORDER BY %s DESC NULLS LAST, %s) AS %s", byKey, latest, ties, rankColumn)
}

func where(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// keepsLatest reports whether a range that holds any of a key's rows holds its latest too. Only such
// a range may be applied before the latest is picked, where Trino can use it to skip files.
func (r *Relation) keepsLatest(bounds run.Range) bool {
	if r.shape.LatestBy == "" {
		return true
	}
	onKey := sqltype.Find(r.shape.Key, bounds.Column) >= 0
	onLatestBy := strings.EqualFold(bounds.Column, r.shape.LatestBy)
	openEnded := bounds.To == nil && bounds.Among == nil && bounds.In == nil && bounds.Nulls == ""
	return onKey || (onLatestBy && openEnded)
}

// rangeSQL compares the bare column with constants, which is what Trino can push down.
func (r *Relation) rangeSQL(bounds run.Range) string {
	name := quoteName(bounds.Column)
	t := r.shape.Columns[sqltype.Find(r.shape.Columns, bounds.Column)].Type
	var spans []string
	for _, span := range bounds.Spans() {
		sql := name + " IS NOT NULL"
		if span.From != nil {
			sql += " AND " + name + " >= " + literal(*span.From, t)
		}
		if span.To != nil {
			sql += " AND " + name + " < " + literal(*span.To, t)
		}
		spans = append(spans, sql)
	}
	sql := "(" + strings.Join(spans, " OR ") + ")"
	if bounds.In != nil {
		sql = inSQL(name, bounds.In, t)
	}
	switch bounds.Nulls {
	case run.OnlyNulls:
		sql = name + " IS NULL"
	case run.AndNulls:
		sql = "(" + sql + " OR " + name + " IS NULL)"
	}
	if len(bounds.AndKeys) > 0 {
		keys := strings.ReplaceAll(strings.Trim(fmt.Sprint(bounds.AndKeys), "[]"), " ", ", ")
		sql = fmt.Sprintf("(%s OR %s IN (%s))", sql, r.keyHash, keys)
	}
	return sql
}
