package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	_ "github.com/trinodb/trino-go-client/trino"
)

func trinoURL(user string) string { return "http://" + user + "@" + trinoAddress }

var trino = sync.OnceValue(func() *sql.DB {
	db, _ := sql.Open("trino", trinoURL("bench")) // a fault in the address shows in the first query
	return db
})

func countRows(ctx context.Context, query string) (rows int64, err error) {
	err = trino().QueryRowContext(ctx, "SELECT count(*) FROM ("+query+")").Scan(&rows)
	return rows, err
}

// keptTable copies a TPC-H table to Iceberg, unless an earlier run has.
func keptTable(ctx context.Context, name string, scale float64, properties string) (string, error) {
	factor := "sf" + strconv.FormatFloat(scale, 'f', -1, 32)
	table := "iceberg.bench." + name + "_" + strings.ReplaceAll(factor, ".", "_")
	for _, statement := range []string{
		"CREATE SCHEMA IF NOT EXISTS iceberg.bench",
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s AS SELECT * FROM tpch.%q.%s", table, properties, factor, name),
	} {
		if _, err := trino().ExecContext(ctx, statement); err != nil {
			return "", fmt.Errorf("creating %s: %w", table, err)
		}
	}
	return table, nil
}

func ordersTable(ctx context.Context, scale float64) (string, error) {
	return keptTable(ctx, "orders", scale, "")
}

// lineItemTables returns the small table and the one with ten times its rows.
func lineItemTables(ctx context.Context, scale float64) (tables [2]string, err error) {
	for i, scale := range []float64{scale / 10, scale} {
		if tables[i], err = keptTable(ctx, "lineitem", scale, "WITH (partitioning = ARRAY['month(shipdate)'])"); err != nil {
			break
		}
	}
	return tables, err
}

func (b *bench) createTables(ctx context.Context) error {
	if _, err := ordersTable(ctx, b.scale); err != nil {
		return err
	}
	_, err := lineItemTables(ctx, b.scale)
	return err
}

// rowsRead is how many rows Trino has read from tables for a user.
func rowsRead(ctx context.Context, user string) (rows int64, err error) {
	var queries []struct {
		Session struct {
			User string `json:"user"`
		} `json:"session"`
		Stats struct {
			Rows int64 `json:"rawInputPositions"`
		} `json:"queryStats"`
	}
	err = request(ctx, http.MethodGet, trinoURL("bench")+"/v1/query", nil, &queries)
	for _, query := range queries {
		if query.Session.User == user {
			rows += query.Stats.Rows
		}
	}
	return rows, err
}
