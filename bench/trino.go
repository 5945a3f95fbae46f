package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"trino2es/internal/localtrino"
)

func countRows(ctx context.Context, query string) (rows int64, err error) {
	err = localtrino.DB().QueryRowContext(ctx, "SELECT count(*) FROM ("+query+")").Scan(&rows)
	return rows, err
}

// keptTable copies a TPC-H table to Iceberg, unless an earlier run has.
func keptTable(ctx context.Context, name string, scale float64) (string, error) {
	table := keptName(name, scale)
	return table, keep(ctx, table, "", tpchTable(name, scale))
}

func scaleFactor(scale float64) string { return "sf" + strconv.FormatFloat(scale, 'f', -1, 32) }

func tpchTable(name string, scale float64) string {
	return fmt.Sprintf("tpch.%q.%s", scaleFactor(scale), name)
}

func keptName(name string, scale float64) string {
	return "iceberg.bench." + name + "_" + strings.ReplaceAll(scaleFactor(scale), ".", "_")
}

// keep makes a table from another, unless it exists.
func keep(ctx context.Context, table, properties, origin string) error {
	create := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s AS SELECT * FROM %s", table, properties, origin)
	return localtrino.Run(ctx, "CREATE SCHEMA IF NOT EXISTS iceberg.bench", create)
}

func dropTable(ctx context.Context, table string) {
	_ = localtrino.Run(context.WithoutCancel(ctx), "DROP TABLE IF EXISTS "+table) // it is only left lying about otherwise
}

// scratchTable returns a name for a table that only this run uses.
func (ps programs) scratchTable(schema, name string) string {
	return schema + "." + strings.ReplaceAll(ps.prefix, "-", "_") + "_" + name
}
