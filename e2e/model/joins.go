package model

import (
	"cmp"
	"slices"
	"strings"
)

// The joins are shapes over the linked tables. These two are named for sequences that are written by hand.
const (
	FourTables Option = "children, their parts and those parts' makers"
	Children   Option = "an inner join of grouped children"
)

// join is a query, and the same in Go.
type join struct {
	option Option
	// sql has {t}, {items}, {parts} and {makers} for those tables, and {all} for the columns of t.
	sql string
	// inView means that the job reads it through a view.
	inView bool
	// extra returns what it adds to a row of the table.
	extra func(r Row, all Tables) int
	// keeps, if it is set, reports whether the row is in the result, and adds gives the rows that the table lacks.
	keeps func(r Row, all Tables) bool
	adds  func(all Tables) []Row
}

const (
	childTotals = "(SELECT owner, sum(amount) AS total FROM {items} WHERE owner IS NOT NULL GROUP BY owner) o"
	withPart    = "{t} t LEFT JOIN {parts} p ON p.id = t.day"
)

// selecting returns a query of the table's columns and extra, which is 0 for NULL.
func selecting(extra, from string) string {
	return "SELECT {all}, CAST(coalesce(" + extra + ", 0) AS bigint) AS extra FROM " + from
}

// joins are dealt out in turn. Keep their number odd, so that each meets both search servers.
var joins = []join{
	{
		option: FourTables,
		sql: selecting("o.total", `{t} t LEFT JOIN (SELECT i.owner, sum(i.amount * p.amount + coalesce(m.amount, 0)) AS total
			FROM {items} i JOIN {parts} p ON p.id = i.ref LEFT JOIN {makers} m ON m.id = p.ref GROUP BY i.owner) o ON o.owner = t.id`),
		extra: func(r Row, all Tables) int {
			return sum(all.ownedBy(Items, r.ID), func(item Record) int {
				part := all.find(Parts, item.Ref)
				return item.Amount*part.Amount + all.find(Makers, part.Ref).Amount
			})
		},
	},
	{
		option: "inner joins of a part and its maker",
		sql:    selecting("p.amount * 100 + m.amount", "{t} t JOIN {parts} p ON p.id = t.day JOIN {makers} m ON m.id = p.ref"),
		extra:  chainOf(Parts),
		keeps:  func(r Row, all Tables) bool { return all.find(Makers, all.find(Parts, r.Day).Ref).ID != 0 },
	},
	{
		option: "a full join of grouped children",
		sql: `SELECT coalesce(t.id, o.owner) AS id, coalesce(t.seq, 1) AS seq, IF(t.id IS NULL, 'centre', t.shop) AS shop,
			coalesce(t.n, '1') AS n, coalesce(t.tags, MAP(ARRAY['a'], ARRAY[1])) AS tags, coalesce(t.hide, false) AS hide,
			coalesce(t.price, 1e0) AS price, t.day, coalesce(o.total, 0) AS extra
			FROM {t} t FULL JOIN ` + childTotals + " ON o.owner = t.id",
		extra: childTotal,
		adds:  absentOwners,
	},
	{
		option: "right joins of a maker and a part",
		sql: selecting("p.amount * 100 + coalesce(m.amount, 0)",
			"{makers} m RIGHT JOIN {parts} p ON m.id = p.ref RIGHT JOIN {t} t ON p.id = t.day"),
		extra: chainOf(Parts),
	},
	{
		option: "a window across the link",
		sql: selecting("p.total",
			"{t} t LEFT JOIN (SELECT id, sum(amount) OVER (ORDER BY id) AS total FROM {parts}) p ON p.id = t.day"),
		extra: func(r Row, all Tables) int {
			part := all.find(Parts, r.Day)
			return sum(all.Linked[Parts], func(other Record) int { return other.Amount * one(other.ID <= part.ID) })
		},
	},
	{
		option: "a composite link",
		sql: selecting("o.total", `{t} t LEFT JOIN (SELECT ref, shop, sum(amount) AS total FROM {items} GROUP BY ref, shop) o
			ON o.ref = t.day AND o.shop = t.shop`),
		extra: func(r Row, all Tables) int {
			if r.Day == 0 || r.Shop == "" {
				return 0
			}
			return sum(all.Linked[Items], func(item Record) int { return item.Amount * one(item.Ref == r.Day && item.Shop == r.Shop) })
		},
	},
	{
		option: "a table that is joined twice",
		sql: selecting("a.amount * 100 + coalesce(b.amount, 0)",
			"{t} t LEFT JOIN {makers} a ON a.id = t.day LEFT JOIN {makers} b ON b.id = a.ref"),
		extra: chainOf(Makers),
	},
	{
		option: "a limit across the link",
		sql:    selecting("p.amount", "{t} t LEFT JOIN (SELECT * FROM {parts} ORDER BY amount DESC, id LIMIT 2) p ON p.id = t.day"),
		extra: func(r Row, all Tables) int {
			part := all.find(Parts, r.Day)
			ahead := sum(all.Linked[Parts], func(other Record) int { return one(cmp.Or(other.Amount-part.Amount, part.ID-other.ID) > 0) })
			return part.Amount * one(ahead < 2)
		},
	},
	{
		option: "children from a union",
		sql: selecting("o.total", `{t} t LEFT JOIN (SELECT owner, max(amount) AS total
			FROM (SELECT owner, amount FROM {items} UNION ALL SELECT owner, amount FROM {parts}) GROUP BY owner) o ON o.owner = t.id`),
		extra: func(r Row, all Tables) (highest int) {
			for _, child := range slices.Concat(all.ownedBy(Items, r.ID), all.ownedBy(Parts, r.ID)) {
				highest = max(highest, child.Amount)
			}
			return highest
		},
	},
	{
		option: "joins in a view",
		sql:    selecting("coalesce(p.amount, 0) * 1000 + coalesce(o.total, 0)", withPart+" LEFT JOIN "+childTotals+" ON o.owner = t.id"),
		inView: true,
		extra:  func(r Row, all Tables) int { return all.find(Parts, r.Day).Amount*1000 + childTotal(r, all) },
	},
	{
		option: "an aggregate across the link",
		sql:    selecting("o.total - coalesce(p.amount, 0)", withPart+" CROSS JOIN (SELECT sum(amount) AS total FROM {parts}) o"),
		extra:  func(r Row, all Tables) int { return sum(all.Linked[Parts], amountOf) - all.find(Parts, r.Day).Amount },
	},
	{
		option: Children,
		sql:    selecting("o.total", "{t} t JOIN "+childTotals+" ON o.owner = t.id"),
		extra:  childTotal,
		keeps:  func(r Row, all Tables) bool { return len(all.ownedBy(Items, r.ID)) > 0 },
	},
	{
		option: "a union of joins",
		sql: selecting("p.amount", withPart+" WHERE t.id % 2 = 0") + " UNION ALL " +
			selecting("o.total", "{t} t LEFT JOIN "+childTotals+" ON o.owner = t.id WHERE t.id % 2 = 1"),
		extra: func(r Row, all Tables) int {
			if r.ID%2 == 0 {
				return all.find(Parts, r.Day).Amount
			}
			return childTotal(r, all)
		},
	},
	{
		option: "a window over a join",
		sql:    selecting("sum(p.amount) OVER (PARTITION BY t.shop)", withPart),
		extra: func(r Row, all Tables) int {
			return sum(all.Rows, func(other Row) int { return all.find(Parts, other.Day).Amount * one(other.Shop == r.Shop) })
		},
	},
	{
		option: "correlated subqueries",
		sql: selecting("(SELECT sum(amount) FROM {items} i WHERE i.owner = t.id)",
			"{t} t WHERE NOT EXISTS (SELECT 1 FROM {parts} p WHERE p.owner = t.id)"),
		extra: childTotal,
		keeps: func(r Row, all Tables) bool { return len(all.ownedBy(Parts, r.ID)) == 0 },
	},
	{
		option: "an aggregate of a part's siblings",
		sql: selecting("o.total",
			withPart+" LEFT JOIN (SELECT ref, sum(amount) AS total FROM {parts} GROUP BY ref) o ON o.ref = p.ref"),
		extra: func(r Row, all Tables) int {
			maker := all.find(Parts, r.Day).Ref
			return sum(all.Linked[Parts], func(other Record) int { return other.Amount * one(maker != 0 && other.Ref == maker) })
		},
	},
	{
		option: "NOT IN, which one NULL changes for every row",
		sql:    selecting("IF(t.id NOT IN (SELECT owner FROM {parts}), 1)", "{t} t"),
		extra: func(r Row, all Tables) int {
			return one(len(all.ownedBy(Parts, r.ID)) == 0 && len(all.ownedBy(Parts, 0)) == 0)
		},
	},
}

func amountOf(record Record) int { return record.Amount }

func childTotal(r Row, all Tables) int { return sum(all.ownedBy(Items, r.ID), amountOf) }

// chainOf gives a row the amounts of its day's record in a table, and of that one's maker.
func chainOf(table Table) func(Row, Tables) int {
	return func(r Row, all Tables) int {
		first := all.find(table, r.Day)
		return first.Amount*100 + all.find(Makers, first.Ref).Amount
	}
}

// absentOwners returns a row for each key that items name and the table lacks.
func absentOwners(all Tables) (rows []Row) {
	for _, item := range all.Linked[Items] {
		if item.Owner != 0 && !hasKey(all.Rows, item.Owner) && !hasKey(rows, item.Owner) {
			rows = append(rows, Row{ID: item.Owner, Seq: 1, Shop: "centre", N: "1", Tag: "a", Price: 1})
		}
	}
	return rows
}

// joinOf returns the join that an option names, or nil.
func joinOf(option Option) *join {
	if i := slices.IndexFunc(joins, func(j join) bool { return j.option == option }); i >= 0 {
		return &joins[i]
	}
	return nil
}

func (j *join) rows(all Tables) (rows []Row) {
	candidates := all.Rows
	if j.adds != nil {
		candidates = slices.Concat(candidates, j.adds(all))
	}
	for _, r := range candidates {
		if j.keeps == nil || j.keeps(r, all) {
			rows = append(rows, with(r, j.extra(r, all)))
		}
	}
	return rows
}

func (j *join) text(names Names) string {
	pairs := []string{"{t}", names.Table, "{all}", otherColumns + ", t.day"}
	for table, name := range names.Linked {
		pairs = append(pairs, "{"+string(table)+"}", name)
	}
	return strings.NewReplacer(pairs...).Replace(j.sql)
}

// Linked returns the linked tables that the job's query reads.
func (j Job) Linked() (tables []Table) {
	join := joinOf(j.Shape())
	for _, table := range linkedTables {
		if join != nil && strings.Contains(join.sql, "{"+string(table)+"}") {
			tables = append(tables, table)
		}
	}
	return tables
}

// JoinViewSQL returns the definition of the view through which the job reads its join, or "" if it has no such view.
func (j Job) JoinViewSQL(names Names) string {
	if join := joinOf(j.Shape()); join != nil && join.inView {
		return join.text(names)
	}
	return ""
}
