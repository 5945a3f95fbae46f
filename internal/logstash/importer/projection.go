package importer

import (
	"cmp"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/logstash/conf"
)

// projection is the select list that gives an event's fields, and what else a job needs of a row.
//
// Where the statement names its columns, SQL does everything. Behind a * SQL cannot drop or
// rename a column, so the job's logstash section does that.
type projection struct {
	*flow
	at conf.Position
	// rows is true of the statement's rows that are the job's.
	rows truth
	// indexedBy lists the columns that name a row's index.
	indexedBy []string
	id        *identity
	idField   string
	items     []item
	taken     names
}

// item is a column of the job's query.
type item struct {
	name  string
	value *value
	// field is its name in documents. Empty keeps it out of them.
	field string
	// starred is true of a column that * selects.
	starred bool
}

func newProjection(f *flow, at conf.Position, rows truth) *projection {
	q := &projection{flow: f, at: at, rows: rows, taken: names{}}
	if !f.open {
		return q
	}
	for _, c := range f.columns {
		q.star(c.name)
	}
	for _, name := range f.touched {
		if v := f.held(name); f.mayHide(name) && (v == nil || !v.added) {
			q.star(name)
		}
	}
	return q
}

// star returns the item of a column that the statement's * holds, or may hold.
func (q *projection) star(name string) *item {
	i := slices.IndexFunc(q.items, func(c item) bool { return c.starred && strings.EqualFold(c.name, name) })
	if i < 0 {
		i = len(q.items)
		q.items = append(q.items, item{name: name, value: column(name), starred: true})
		q.taken.claim(name, "_")
		if !slices.Contains(q.touched, q.fieldName(name)) {
			q.items[i].field = q.fieldName(name)
		}
	}
	return &q.items[i]
}

func (q *projection) addDocument() {
	for _, field := range q.fields {
		v := field.value
		switch {
		case field.name == metadata || isOwn(field) || q.takeIDField(field):
		case v.opaque != "":
			q.blockf(q.at, "the field %s holds %s, which the import cannot write as SQL; "+
				"compute it in the query, or remove the field and import again", field.name, v.opaque)
		case q.open && v.kind == columnKind && cmp.Or(q.star(v.column).field, field.name) == field.name:
			q.star(v.column).field = field.name
		default:
			if v.kind == jsonKind {
				q.notef(q.at, "an index that the job creates maps %s as an object; "+
					"if its JSON is a plain value or an array of such, give it a type under mappings", field.name)
			}
			if v.kind == formatKind && v.known == nil {
				q.notef(q.at, "the field %s is built in SQL, which writes dates, doubles and decimals in Trino's way", field.name)
			}
			q.items = append(q.items, item{name: q.alias(field.name, v.added), value: v, field: field.name})
		}
	}
}

// takeIDField reports whether a field is the first that only repeats the id, even nested, and if so makes it the id_field.
func (q *projection) takeIDField(field part) bool {
	if q.id == nil || !q.id.isBare() || q.idField != "" {
		return false
	}
	reference := field.name
	v := field.value
	for nested := "[" + field.name + "]"; v.kind == objectKind && len(v.parts) == 1; v = v.parts[0].value {
		nested += "[" + v.parts[0].name + "]"
		reference = nested
	}
	if parts := flattened(v); len(parts) == 1 && parts[0].value.hash == q.id.hash {
		q.idField = reference
	}
	return q.idField != ""
}

// alias names a new column. Beside a * it adds _new to avoid the table's own columns, unless the name is known to be free.
func (q *projection) alias(name string, free bool) string {
	name = cmp.Or(name, "field")
	if q.open && !free && !strings.HasPrefix(name, "@") {
		name += "_new"
	}
	return q.taken.claim(name, "_")
}

// columnFor returns the name of a column that holds a value, and adds one that stays out of documents if need be.
func (q *projection) columnFor(v *value, name string) string {
	if q.open && v.kind == columnKind {
		return q.star(v.column).name
	}
	for _, c := range q.items {
		if (c.value.sql == v.sql && v.opaque == "") || (v.kind == columnKind && strings.EqualFold(c.value.column, v.column)) {
			return c.name
		}
	}
	return q.add(v, q.alias(cmp.Or(v.column, name), false))
}

// hide adds a column that stays out of documents, under a name that no table is likely to have.
func (q *projection) hide(v *value, name string) string { return q.add(v, q.alias(name, true)) }

func (q *projection) add(v *value, name string) string {
	if v.opaque != "" {
		q.blockf(q.at, "%s holds %s, which the import cannot write as SQL; compute it in the query", name, v.opaque)
	}
	q.items = append(q.items, item{name: name, value: v})
	return name
}

// orderedColumn returns a column that orders rows as one of the statement's does, in a type that a job can order by.
func (q *projection) orderedColumn(name string) string {
	if slices.ContainsFunc(q.columns, func(c selected) bool { return strings.EqualFold(c.name, name) && c.typ == doubleType }) {
		return q.columnFor(column(name).computed(sqlKind, "decimal", "CAST(§ AS decimal(18, 6))"), name+"_exact")
	}
	return q.columnFor(column(name), name)
}

func (q *projection) hasField(name string) bool {
	return slices.ContainsFunc(q.items, func(c item) bool { return q.fieldName(c.name) == name })
}

// computes reports whether a column of that name is one that the projection adds.
func (q *projection) computes(name string) bool {
	return slices.ContainsFunc(q.items, func(c item) bool { return !c.starred && q.fieldName(c.name) == name })
}

func (q *projection) query() string {
	var list []string
	if q.open {
		list = []string{"*"}
	}
	same := q.open || len(q.items) == len(q.columns)
	for _, c := range q.items {
		switch {
		case c.starred:
		case c.value.kind == columnKind && q.fieldName(c.value.column) == q.fieldName(c.name):
			list = append(list, quoteName(c.name))
		default:
			list = append(list, c.value.sql+" AS "+quoteName(c.name))
			same = false
		}
	}
	where := ""
	if !q.rows.is(always) {
		where = "WHERE " + q.rows.holds.sql + "\n"
	} else if same {
		return q.base.Query + "\n"
	}
	return "SELECT\n  " + strings.Join(list, ",\n  ") + "\nFROM (\n" + q.base.Query + "\n)\n" + where
}

func (q *projection) shape() *job.LogstashShape {
	shape := &job.LogstashShape{IDField: q.idField}
	isField := func(name string) bool {
		return slices.ContainsFunc(q.items, func(c item) bool { return c.field == name })
	}
	for _, own := range []string{logstash.TimestampField, logstash.VersionField} {
		if q.held(own) == nil && !q.hasField(own) {
			shape.RemoveField = append(shape.RemoveField, own)
		}
	}
	for _, c := range q.items {
		switch renamedOver := c.starred && isField(q.fieldName(c.name)); {
		case c.field == "" && !renamedOver:
			shape.RemoveField = append(shape.RemoveField, c.name)
		case c.field != "" && c.field != q.fieldName(c.name):
			put(&shape.Rename, c.name, c.field)
		}
		if c.value.kind == jsonKind && c.field != "" {
			shape.JSON = append(shape.JSON, c.name)
		}
	}
	return shape
}
