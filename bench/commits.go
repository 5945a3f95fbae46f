package main

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

const (
	commitRepeats = 5
	byMonth       = "WITH (partitioning = ARRAY['month(orderdate)'])"
)

// followedTable is a copy of the orders, the job that follows it, and where the samples go.
type followedTable struct {
	bench *bench
	// origin is the table that was copied.
	name, origin string
	job          job.Job
}

// follow copies the orders to a new table, which has these properties. The caller drops it.
func (b *bench) follow(ctx context.Context, scale float64, name, properties string) (followedTable, error) {
	t := followedTable{bench: b, name: b.programs.scratchTable("iceberg.bench", name)}
	o, err := ordersAt(ctx, scale)
	if err != nil {
		return t, err
	}
	t.job = b.programs.ordersJob(orders{t.name, "totalprice"})
	t.job.DeleteMissing = new(true)
	t.origin = o.table
	return t, t.commit(ctx, "CREATE TABLE {t} "+properties+" AS SELECT * FROM "+o.table)
}

// loadMonths copies the orders to a table with a partition for each of their 80 months, and records its load.
func (b *bench) loadMonths(ctx context.Context, name string, scale float64, pageBy string) (followedTable, error) {
	t, err := b.follow(ctx, scale, "months", byMonth)
	t.job.PageBy = pageBy
	if err == nil {
		err = b.loadOrders(ctx, name, t.job)
	}
	return t, err
}

// commit runs a statement that has {t} for the table's name.
func (t followedTable) commit(ctx context.Context, statement string) error {
	return localtrino.Run(ctx, strings.ReplaceAll(statement, "{t}", t.name))
}

func (t followedTable) drop(ctx context.Context) { dropTable(ctx, t.name) }

// after records the run that follows a statement, which must write or delete as many documents as rows match.
func (t followedTable) after(ctx context.Context, name, statement, rows string) error {
	changed, err := countRows(ctx, strings.ReplaceAll(rows, "{t}", t.name))
	switch {
	case err != nil:
	case changed == 0:
		err = fmt.Errorf("%s would change no row; raise -scale", name)
	default:
		err = t.commit(ctx, statement)
	}
	if err != nil {
		return err
	}
	return t.bench.syncChanged(ctx, name, t.job, changed)
}

// changeDays updates one day and deletes another, several times over.
func (t followedTable) changeDays(ctx context.Context, partitions int) error {
	for month := range commitRepeats {
		for day, change := range [][2]string{{"update", "UPDATE {t} SET totalprice = totalprice + 1"}, {"delete", "DELETE FROM {t}"}} {
			where := fmt.Sprintf(" WHERE orderdate = DATE '1995-%02d-%d'", month+1, 10+day+2*(partitions/800)) // a day is deleted only once
			if err := t.after(ctx, dayRun(partitions, change[0]), change[1]+where, "SELECT 1 FROM {t}"+where); err != nil {
				return err
			}
		}
	}
	return nil
}

// commits measures runs after small commits, in a table of 80 partitions and then of 800.
func (b *bench) commits(ctx context.Context) error {
	t, err := b.loadMonths(ctx, monthlyLoad, b.scale, "")
	defer t.drop(ctx)
	if err != nil {
		return err
	}
	if err := t.changeDays(ctx, 80); err != nil {
		return err
	}
	// Each further 80 months hold a tenth of the orders again, so that the months that change stay as large as they were.
	for times := 1; times < 10; times++ {
		err := t.commit(ctx, fmt.Sprintf(`INSERT INTO {t} SELECT orderkey + %[1]d * 10000000000, custkey, orderstatus, totalprice,
			date_add('year', 7 * %[1]d, orderdate), orderpriority, clerk, shippriority, comment
			FROM %[2]s WHERE custkey %% 10 = %[1]d`, times, t.origin))
		if err != nil {
			return err
		}
	}
	if _, err := b.programs.sync(ctx, t.job); err != nil {
		return err
	}
	return t.changeDays(ctx, 800)
}

// appends measures runs after rows with higher keys were added to a table with no partitions.
func (b *bench) appends(ctx context.Context) error {
	t, err := b.follow(ctx, b.scale, "log", "")
	defer t.drop(ctx)
	if err == nil {
		err = b.loadOrders(ctx, unpartitionedLoad, t.job)
	}
	for i := 1; i <= commitRepeats && err == nil; i++ {
		rows := fmt.Sprintf(`SELECT orderkey + %d * 10000000000 AS orderkey, custkey, orderstatus, totalprice, orderdate,
			orderpriority, clerk, shippriority, comment FROM tpch.tiny.orders WHERE orderkey <= 4000`, i)
		err = t.after(ctx, appendRun, "INSERT INTO {t} "+rows, rows)
	}
	return err
}
