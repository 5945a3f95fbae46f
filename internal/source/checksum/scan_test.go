package checksum

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/source/versioned"
)

func TestOnlyAScanOfOneTablesRowsIsRead(t *testing.T) {
	details := []string{"d_1 := D:decimal(2,1):numeric", "expr := CAST(d_1 AS varchar)", "x := a:b:integer:int4"}
	d := versioned.Column{Name: "d", TypeName: "decimal(2,1)"}
	for _, table := range []string{"pg:shop.t Shop.T", "pg:shop.t shop.t constraint on [day] columns=[D:decimal(2,1):numeric]"} {
		scan, ok := ParseScan(table, details)
		require.True(t, ok)
		expected := versioned.Scan{Table: "pg.shop.t", Columns: []versioned.Column{d}, Symbols: map[string]versioned.Column{"d_1": d}}
		require.Equal(t, expected, scan)
	}
	for _, table := range []string{
		`pg:Query[SELECT "id", count(*) AS "n" FROM "shop"."t" GROUP BY "id"] columns=[id:integer:int4, n:bigint:bigint]`,
		"pg:shop.t shop.t sortOrder=[id:integer:int4 ASC NULLS LAST] limit=3",
		"pg:shop.t shop.t constraint on [day] limit=3",
		"pg:shop.t u shop.t u",
		"memory:0",
		"tpch:tiny:nation",
	} {
		_, ok := ParseScan(table, details)
		require.False(t, ok, table)
	}
}
