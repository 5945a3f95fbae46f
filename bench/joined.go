package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"strings"

	"trino2es/internal/localtrino"
)

const (
	// joinScale gives 300,000 orders at the benchmark's scale of 1.
	joinScale = 0.2
	// partitionsEach is how many partitions a ranged table has, for each time that it holds the data.
	partitionsEach = 8
	fewCommits     = 10
	manyCommits    = 1000
)

// joinQuery has each TPC-H table's name in braces, and {items} for the aggregate of an order's line items.
const joinQuery = `SELECT o.orderkey, o.custkey, o.orderstatus, o.totalprice, o.orderdate, c.name AS customer, n.name AS nation, i.items
FROM {orders} o
JOIN {customer} c ON c.custkey = o.custkey
JOIN {nation} n ON n.nationkey = c.nationkey
LEFT JOIN (
  SELECT l.orderkey, {items} AS items
  FROM {lineitem} l JOIN {part} p ON p.partkey = l.partkey
  GROUP BY l.orderkey
) i ON i.orderkey = o.orderkey`

const (
	listedItems = "array_agg(CAST(ROW(p.name, l.quantity) AS ROW(part varchar, quantity double)) ORDER BY l.linenumber)"
	// summedItems is for ten times the data, whose lists would not fit in the local Trino's memory.
	summedItems = "sum(CAST(l.quantity AS bigint) * length(p.name))"
)

// joinTables are TPC-H's, each with the column that orders it and that column's highest value at a scale factor of 1.
var joinTables = []struct {
	name, key string
	highest   float64
}{
	{"orders", "orderkey", 6_000_000},
	{"lineitem", "orderkey", 6_000_000},
	{"customer", "custkey", 150_000},
	{"part", "partkey", 200_000},
	{name: "nation"},
}

// joined has what each name in braces stands for.
type joined map[string]string

func (j joined) sql(text string) string {
	for name, value := range j {
		text = strings.ReplaceAll(text, "{"+name+"}", value)
	}
	return text
}

// keptJoined returns plain tables, which nothing may change.
func (b *bench) keptJoined(ctx context.Context) (joined, error) {
	j := joined{"items": listedItems}
	for _, table := range joinTables {
		name, err := keptTable(ctx, table.name, joinScale*b.scale)
		if err != nil {
			return nil, err
		}
		j[table.name] = name
	}
	return j, nil
}

// withCopies gives some work the plain tables, with copies in place of those that it changes.
func (b *bench) withCopies(ctx context.Context, changing []string, work func(joined) error) error {
	j, err := b.keptJoined(ctx)
	if err != nil {
		return err
	}
	for _, table := range changing {
		scratch := b.programs.scratchTable("iceberg.bench", table)
		defer dropTable(ctx, scratch)
		if err := localtrino.Run(ctx, "CREATE TABLE "+scratch+" AS SELECT * FROM "+j[table]); err != nil {
			return err
		}
		j[table] = scratch
	}
	return work(j)
}

// rangedJoined returns tables that hold the data some times over, in partitions by ranges of their keys. A partition is as
// large however many there are. The tables are slow to make, so they are kept, with the few rows that runs have changed.
func (b *bench) rangedJoined(ctx context.Context, times int) (joined, error) {
	j := joined{"items": summedItems}
	scale := joinScale * b.scale
	for _, table := range joinTables {
		var properties string
		if table.key != "" {
			width := table.highest * scale / partitionsEach
			properties = fmt.Sprintf("WITH (partitioning = ARRAY['truncate(%s, %.0f)'])", table.key, width)
		}
		j[table.name] = keptName(fmt.Sprintf("%s_ranged_%dx", table.name, times), scale)
		if err := keep(ctx, j[table.name], properties, tpchTable(table.name, float64(times)*scale)); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// agedCustomers returns a kept table with a long history. The history is shorter at a small scale, which is only for trials.
func (b *bench) agedCustomers(ctx context.Context) (string, error) {
	scale := joinScale * b.scale
	table := keptName("customer_aged", scale)
	if err := keep(ctx, table, "", tpchTable("customer", scale)); err != nil {
		return "", err
	}
	return table, addCustomers(ctx, table, max(fewCommits+1, int64(manyCommits*min(b.scale, 1))))
}

// addCustomers inserts a customer a commit, until the table has had some commits. Each leaves a snapshot and a file.
func addCustomers(ctx context.Context, table string, commits int64) error {
	dot := strings.LastIndex(table, ".")
	made, err := countRows(ctx, fmt.Sprintf(`SELECT 1 FROM %s."%s$snapshots"`, table[:dot], table[dot+1:]))
	if err != nil {
		return err
	}
	// Trino would follow each insert with a further commit, of statistics.
	db, err := sql.Open("trino", localtrino.URL("local")+"?session_properties=iceberg.collect_extended_statistics_on_write:false")
	if err != nil {
		return err
	}
	defer db.Close()
	for ; made < commits; made++ {
		if made%100 == 0 {
			log.Printf("%s has %d of %d commits", table, made, commits)
		}
		insert := fmt.Sprintf("INSERT INTO %s (custkey, name, nationkey) VALUES (1000000000 + %d, 'New', 0)", table, made)
		if _, err := db.ExecContext(ctx, insert); err != nil {
			return fmt.Errorf("%s: %w", insert, err)
		}
	}
	return nil
}

// makeJoinTables makes ahead of time the tables that the scenarios of joins would make for themselves.
func (b *bench) makeJoinTables(ctx context.Context) error {
	if _, err := b.keptJoined(ctx); err != nil {
		return err
	}
	for _, times := range []int{1, 10} {
		log.Printf("making the tables with partitions, at %d times the data", times)
		if _, err := b.rangedJoined(ctx, times); err != nil {
			return err
		}
	}
	_, err := b.agedCustomers(ctx)
	return err
}
