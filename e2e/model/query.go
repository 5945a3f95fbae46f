package model

import (
	"fmt"
	"slices"
	"strings"
)

// The shapes are options that make a query more than its table. A job has one at most. Each adds the
// column extra, which depends on other rows or on the notes.
const (
	View        Option = "a view"
	InnerJoin   Option = "an inner join"
	OuterJoin   Option = "an outer join"
	OuterDay    Option = "a day from an outer join's other side"
	SelfJoin    Option = "a self join"
	Union       Option = "a union"
	DayWindow   Option = "a window over each day"
	ShopWindow  Option = "a window over each shop"
	Aggregate   Option = "an aggregate of each day"
	ComputedDay Option = "a computed day"
	CastDay     Option = "a day through a cast"
)

// Tables are what the source holds.
type Tables struct {
	Rows []Row
	// Notes is a second table, with a number for some of the days. The view has that of day 1 in its definition.
	Notes map[int]int
	// Narrow means that the table lacks the column secret.
	Narrow bool
	Linked map[Table][]Record
}

// shape is a query, and the same in Go: what it makes of one row.
type shape struct {
	// sql has {t}, {notes} and {view} for those names, and {rest} for the table's columns but day.
	sql string
	of  func(r Row, all Tables) Row
}

func sum[T any](rows []T, of func(T) int) (total int) {
	for _, r := range rows {
		total += of(r)
	}
	return total
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func with(r Row, extra int) Row {
	r.Extra = extra
	return r
}

var shapes = map[Option]shape{
	View: {"SELECT * FROM {view}", func(r Row, all Tables) Row { return with(r, all.Notes[1]) }},
	InnerJoin: {"SELECT {rest}, t.day, o.note AS extra FROM {t} t JOIN {notes} o ON o.day = t.id % 2 + 1",
		func(r Row, all Tables) Row { return with(r, all.Notes[r.ID%2+1]) }},
	OuterJoin: {"SELECT {rest}, t.day, coalesce(o.note, 0) AS extra FROM {t} t LEFT JOIN {notes} o ON o.day = t.day",
		func(r Row, all Tables) Row { return with(r, all.Notes[r.Day]) }},
	OuterDay: {"SELECT {rest}, o.day, coalesce(o.note, 0) AS extra FROM {t} t LEFT JOIN {notes} o ON o.day = t.day",
		func(r Row, all Tables) Row {
			note := all.Notes[r.Day]
			r.Day *= one(note != 0)
			return with(r, note)
		}},
	SelfJoin: {"SELECT {rest}, t.day, coalesce(o.total, 0) AS extra FROM {t} t LEFT JOIN (SELECT id, sum(seq) AS total FROM {t} GROUP BY id) o ON o.id = t.id - 1",
		func(r Row, all Tables) Row {
			return with(r, sum(all.Rows, func(o Row) int { return o.Seq * one(o.ID == r.ID-1) }))
		}},
	Union: {"SELECT {rest}, day, BIGINT '0' AS extra FROM {t} t WHERE id % 2 = 0 UNION ALL SELECT {rest}, day, 1 FROM {t} t WHERE id % 2 = 1",
		func(r Row, _ Tables) Row { return with(r, r.ID%2) }},
	DayWindow: {"SELECT {rest}, day, count(*) OVER (PARTITION BY day) AS extra FROM {t} t",
		func(r Row, all Tables) Row {
			return with(r, sum(all.Rows, func(o Row) int { return one(o.Day == r.Day) }))
		}},
	ShopWindow: {"SELECT {rest}, day, count(*) OVER (PARTITION BY shop) AS extra FROM {t} t",
		func(r Row, all Tables) Row {
			return with(r, sum(all.Rows, func(o Row) int { return one(o.Shop == r.Shop) }))
		}},
	Aggregate: {"SELECT {rest}, t.day, coalesce(o.total, 0) AS extra FROM {t} t LEFT JOIN (SELECT day, sum(seq) AS total FROM {t} GROUP BY day) o ON o.day = t.day",
		func(r Row, all Tables) Row {
			return with(r, sum(all.Rows, func(o Row) int { return o.Seq * one(o.Day == r.Day && o.Day != 0) }))
		}},
	ComputedDay: {"SELECT {rest}, 6 - day AS day, BIGINT '0' AS extra FROM {t} t",
		func(r Row, _ Tables) Row {
			r.Day = (6 - r.Day) * one(r.Day != 0)
			return with(r, 0)
		}},
	CastDay: {"SELECT {rest}, CAST(CAST(day AS decimal(19, 0)) AS bigint) AS day, BIGINT '0' AS extra FROM {t} t",
		func(r Row, _ Tables) Row { return with(r, 0) }},
}

func isShape(option Option) bool { return shapes[option].of != nil || joinOf(option) != nil }

// Shape returns the job's shape option, or "".
func (j Job) Shape() Option {
	if i := slices.IndexFunc(j, isShape); i >= 0 {
		return j[i]
	}
	return ""
}

const otherColumns = "t.id, t.seq, t.shop, t.n, t.tags, t.hide, t.price"

// HasSecret reports whether the job's query has the column secret.
func (j Job) HasSecret(tables Tables) bool {
	return !tables.Narrow && (j.Shape() == "" || j.Shape() == View)
}

// Columns returns the names of the query's columns.
func (j Job) Columns(tables Tables) []string {
	columns := Tables{Narrow: !j.HasSecret(tables)}.Columns()
	if j.Shape() != "" {
		columns = append(columns, "extra")
	}
	if j.Label() != "" {
		columns = append(columns, "label")
	}
	return columns
}

// readsOtherRows reports whether a row of the query can change by a commit that does not raise its Seq.
func (j Job) readsOtherRows() bool {
	return slices.Contains([]Option{InnerJoin, OuterJoin, OuterDay, SelfJoin, DayWindow, ShopWindow, Aggregate}, j.Shape())
}

// ViewSQL returns the view's definition.
func ViewSQL(names Names, tables Tables) string {
	columns := otherColumns
	if !tables.Narrow {
		columns += ", t.secret"
	}
	return fmt.Sprintf("SELECT %s, t.day, BIGINT '%d' AS extra FROM %s t", columns, tables.Notes[1], names.Table)
}

// Query returns the job's SQL.
func (j Job) Query(names Names) string {
	columns, where := "*", ""
	if label := j.Label(); label != "" {
		columns += fmt.Sprintf(", '%s' AS label", label)
	}
	switch {
	case j.Has(Other):
		where = " WHERE id % 6 = 0"
	case j.Has(Filter):
		where = " WHERE id % 5 <> 0"
	}
	return "SELECT " + columns + " FROM " + j.from(names) + where
}

func (j Job) from(names Names) string {
	switch join := joinOf(j.Shape()); {
	case j.Shape() == "":
		return names.Table
	case join == nil:
		named := strings.NewReplacer("{t}", names.Table, "{notes}", names.Notes, "{view}", names.View, "{rest}", otherColumns)
		return "(" + named.Replace(shapes[j.Shape()].sql) + ")"
	case join.inView:
		return names.JoinView
	default:
		return "(" + join.text(names) + ")"
	}
}

// Label returns the value of the query's last column, or "" if it has no such column.
func (j Job) Label() string {
	switch {
	case j.Has(Other):
		return "theirs"
	case j.Has(Label):
		return "ours"
	}
	return ""
}

// Select returns the rows that the query gives.
func (j Job) Select(tables Tables) (rows []Row) {
	candidates := tables.Rows
	if join := joinOf(j.Shape()); join != nil {
		candidates = join.rows(tables)
	}
	for _, r := range candidates {
		if of := shapes[j.Shape()].of; of != nil {
			r = of(r, tables)
		}
		if (j.Has(Other) && r.ID%6 == 0) || (!j.Has(Other) && (!j.Has(Filter) || r.ID%5 != 0)) {
			rows = append(rows, r)
		}
	}
	return rows
}

// Values returns a row's columns by name, with nil for NULL.
func (r Row) Values() map[string]any {
	return map[string]any{
		"id": int64(r.ID), "seq": int64(r.Seq), "day": orNull(int64(r.Day)), "shop": orNull(r.Shop), "n": r.N,
		"tags": map[string]int{r.Tag: 1}, "hide": r.Hide, "price": r.Price, "secret": orNull(r.Secret),
	}
}

func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// Columns returns the names of the table's columns.
func (t Tables) Columns() []string {
	columns := []string{"id", "seq", "day", "shop", "n", "tags", "hide", "price"}
	if t.Narrow {
		return columns
	}
	return append(columns, "secret")
}

// SQL returns a query of some of the table's rows. They are one JSON text, as Trino plans a VALUES list row by row.
func (t Tables) SQL(rows []Row) string {
	values := make([]map[string]any, len(rows))
	for i, r := range rows {
		values[i] = r.Values()
	}
	return "SELECT " + strings.Join(t.Columns(), ", ") + " FROM UNNEST(CAST(JSON '" + text(values) + "' AS array(row(" +
		"id bigint, seq bigint, day bigint, shop varchar, n varchar, tags map(varchar, bigint), hide boolean, " +
		"price double, secret varchar))))"
}
