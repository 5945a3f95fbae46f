package source

import (
	"fmt"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// rankColumn numbers the rows of one key, from the latest.
const rankColumn = `"trino2es.rank"`

// from ends a SELECT over the scope's rows. onKey are further conditions, on the key alone.
func (r *Relation) from(scope run.Scope, onKey ...string) string {
	ofKey := "PARTITION BY " + keyDigestSQL(r.shape.Key)
	early, late := onKey, []string{rankColumn + " = 1"}
	windows := []string{fmt.Sprintf("row_number() OVER (%s ORDER BY %s DESC NULLS LAST, %s) AS %s", ofKey, quoteName(r.shape.LatestBy), r.rowHash, rankColumn)}
	for i, bounds := range scope {
		switch condition, name := r.rangeSQL(bounds), fmt.Sprintf(`"trino2es.range%d"`, i); {
		case r.sparesLatest(bounds):
			early = append(early, condition)
		case bounds.ByKey:
			windows, late = append(windows, fmt.Sprintf("bool_or(%s) OVER (%s) AS %s", condition, ofKey, name)), append(late, name)
		default:
			late = append(late, condition)
		}
	}
	from := "FROM " + r.table + where(early)
	if r.shape.LatestBy == "" {
		return from
	}
	return fmt.Sprintf("FROM (SELECT *, %s %s)%s", strings.Join(windows, ", "), from, where(late))
}

func where(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// sparesLatest reports whether a range that holds any of a key's rows holds its latest too. Only such
// a range may be applied before the latest is picked, where Trino can use it to skip files.
func (r *Relation) sparesLatest(bounds run.Range) bool {
	openEnded := strings.EqualFold(bounds.Column, r.shape.LatestBy) && bounds.To == nil && bounds.Nulls == ""
	return r.shape.LatestBy == "" || openEnded || sqltype.Find(r.shape.Key, bounds.Column) >= 0
}

// rangeSQL compares the bare column with constants, which is what Trino can push down.
func (r *Relation) rangeSQL(bounds run.Range) string {
	name, t := quoteName(bounds.Column), r.shape.Columns[sqltype.Find(r.shape.Columns, bounds.Column)].Type
	sql := name + " IS NOT NULL"
	if bounds.From != nil {
		sql += " AND " + name + " >= " + literal(*bounds.From, t)
	}
	if bounds.To != nil {
		sql += " AND " + name + " < " + literal(*bounds.To, t)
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
