package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"trino2es/e2e/writers"
	"trino2es/internal/localtrino"
)

// monthlyName is that of the orders in 80 partitions, in the schema bench of Hive and of Delta. Both tables are kept, with the
// prices that runs have raised.
func (b *bench) monthlyName() string {
	return "orders_" + strings.ReplaceAll(scaleFactor(b.scale), ".", "_")
}

func (b *bench) keptHive(ctx context.Context) (string, error) {
	table := "hive.bench." + b.monthlyName()
	create := fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s WITH (format = 'PARQUET', partitioned_by = ARRAY['month']) AS
		SELECT *, CAST(year(orderdate) * 100 + month(orderdate) AS integer) AS month FROM %s`, table, tpchTable("orders", b.scale))
	return table, localtrino.Run(ctx, "CREATE SCHEMA IF NOT EXISTS hive.bench", create)
}

// raiseInHive overwrites a month's partition.
func raiseInHive(ctx context.Context, table string, month int, day string) error {
	db, err := sql.Open("trino", localtrino.URL("local")+"?session_properties=hive.insert_existing_partitions_behavior:OVERWRITE")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, fmt.Sprintf(`INSERT INTO %[1]s SELECT orderkey, custkey, orderstatus, totalprice + IF(%[2]s, 1, 0),
		orderdate, orderpriority, clerk, shippriority, comment, month FROM %[1]s WHERE month = %[3]d`, table, day, month))
	return err
}

// deltaTable is written by deltalake, as this Trino cannot write Delta on a local disk.
type deltaTable struct {
	name, folder string
	writer       *writers.Delta
}

// keptDelta copies the Hive table's files, unless an earlier run has.
func (b *bench) keptDelta(ctx context.Context) (t deltaTable, err error) {
	lake, err := stackPath(ctx, "lake")
	if err != nil {
		return t, err
	}
	short := b.monthlyName()
	t.name, t.folder = "delta.bench."+short, filepath.Join(lake, "bench", short)
	t.writer, err = writers.StartDelta("e2e/writers/deltalake")
	if err != nil {
		return t, err
	}
	found, err := countRows(ctx, "SELECT 1 FROM delta.information_schema.tables WHERE table_schema = 'bench' AND table_name = '"+short+"'")
	if err != nil || found > 0 {
		return t, err
	}
	if _, err := b.keptHive(ctx); err != nil {
		return t, err
	}
	const copyFiles = "import pyarrow.dataset as ds; " +
		"write(ds.dataset(args[0], partitioning='hive').to_table(), partition_by='month', mode='overwrite')"
	if err := t.do(copyFiles, filepath.Join(lake, "hive", "bench", short)); err != nil {
		return t, err
	}
	register := fmt.Sprintf("CALL delta.system.register_table('bench', '%s', 'file://%s')", short, strings.ReplaceAll(t.folder, "'", "''"))
	return t, localtrino.Run(ctx, "CREATE SCHEMA IF NOT EXISTS delta.bench", register)
}

func (t deltaTable) do(statement string, args ...any) error {
	_, err := t.writer.Run(writers.Command{Folder: t.folder, Statement: statement, Args: args})
	return err
}

func (t deltaTable) setFeed(on bool) error {
	return t.do("table().alter.set_table_properties({'delta.enableChangeDataFeed': args[0]})", strconv.FormatBool(on))
}

func (t deltaTable) raise(month int, day string) error {
	return t.do("table().update({'totalprice': 'totalprice + 1'}, predicate=args[0])", fmt.Sprintf("month = %d AND %s", month, day))
}

// keptClerks returns a PostgreSQL table with a row for each of TPC-H's clerks.
func keptClerks(ctx context.Context) (string, error) {
	const table = "postgresql.bench.clerks"
	return table, localtrino.Run(ctx, "CREATE SCHEMA IF NOT EXISTS postgresql.bench", "CREATE TABLE IF NOT EXISTS "+table+
		" AS SELECT format('Clerk#%09d', n) AS clerk, format('desk %d', n) AS desk FROM UNNEST(sequence(1, 1000)) t(n)")
}
