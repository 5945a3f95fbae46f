package delta

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/run"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

func TestParseScanTakesOnlyWholeColumns(t *testing.T) {
	scan, ok := ParseScan("delta:shop.orders", []string{
		"$path_5 := $path:varchar:SYNTHESIZED",
		"id_6 := Id:bigint:REGULAR",
		"r#x := r#x:bigint:REGULAR",
		"odd := a:bigint:varchar:REGULAR",
		"expr := concat(v, 'a:bigint:REGULAR')",
		"day:date:PARTITION_KEY",
		"    :: [[2024-01-01]]",
	})
	require.True(t, ok)
	id := versioned.Column{Name: "Id", TypeName: "bigint"}
	require.Equal(t, versioned.Scan{
		Table:   "delta.shop.orders",
		Columns: []versioned.Column{id, {Name: "day", TypeName: "date", Partition: true}},
		Symbols: map[string]versioned.Column{"id_6": id},
	}, scan)

	_, ok = ParseScan("delta:orders", nil)
	require.False(t, ok)
}

func TestParseScanReadsWhatTrinoPrints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		column := versioned.Column{
			Name:      rapid.StringMatching(`[\pL_][\pL\d_ .-]{0,12}`).Draw(t, "name"),
			TypeName:  rapid.SampledFrom([]string{"bigint", "decimal(10,2)", "timestamp(3) with time zone", "array(date)"}).Draw(t, "type"),
			Partition: rapid.Bool().Draw(t, "partition"),
		}
		role := map[bool]string{false: "REGULAR", true: "PARTITION_KEY"}[column.Partition]
		scan, ok := ParseScan("delta:a.b.c", []string{fmt.Sprintf("s_1 := %s:%s:%s", column.Name, column.TypeName, role)})
		require.True(t, ok)
		require.Equal(t, map[string]versioned.Column{"s_1": column}, scan.Symbols)
	})
}

func TestAVersionIsReadAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := version{
			number:      rapid.Int64Min(0).Draw(t, "number"),
			committed:   rapid.Int64().Draw(t, "committed"),
			table:       run.Digest(rapid.String().Draw(t, "table")),
			location:    run.Digest(rapid.String().Draw(t, "location")),
			layout:      run.Digest(rapid.String().Draw(t, "layout")),
			mapsColumns: rapid.Bool().Draw(t, "mapsColumns"),
		}
		parsed, err := parseVersion(v.String())
		require.NoError(t, err)
		require.Equal(t, v, parsed)
		for _, other := range []string{"", "2" + v.String()[1:], v.String() + " more"} {
			_, err := parseVersion(other)
			require.Error(t, err, other)
		}
	})
}

func detailsOf(t *testing.T, handles ...map[string]any) []byte {
	t.Helper()
	scans := make([]string, len(handles))
	for i, handle := range handles {
		encoded, err := json.Marshal(handle)
		require.NoError(t, err)
		scans[i] = `{"table": {"connectorHandle" : ` + string(encoded) + `}}`
	}
	return []byte(`{"query": "SELECT '\"connectorHandle\": 1'", "sources": [` + strings.Join(scans, ",") + `]}`)
}

func handleOf(table, location string) map[string]any {
	const schema = `{"fields": [{"name": "Day", "type": "date"}, {"name": "shop", "type": "long"},
		{"name": "open", "type": "boolean"}, {"name": "r", "type": {"type": "struct", "fields": []}}]}`
	return map[string]any{"schemaName": "shop", "tableName": table, "location": location, "readVersion": 7, "metadataEntry": map[string]any{
		"id": "a", "schemaString": schema, "partitionColumns": []string{"day", "open", "shop"},
	}}
}

func TestFindSnapshotPicksItsTable(t *testing.T) {
	ofIceberg := map[string]any{"schemaName": "shop", "tableName": "orders", "snapshotId": 1}
	found, err := findSnapshot(detailsOf(t, handleOf("other", "x"), ofIceberg, handleOf("orders", "y")), "shop", "orders")
	require.NoError(t, err)
	require.Equal(t, []any{int64(7), "y"}, []any{*found.Number, found.Location})
	require.Equal(t, []versioned.Column{
		{Name: "Day", TypeName: "date", Partition: true}, {Name: "shop", TypeName: "bigint", Partition: true},
	}, found.partitionColumns())

	thinned := handleOf("orders", "x")
	thinned["protocolEntry"] = map[string]any{"readerFeatures": []string{"columnMapping", "deletionVectors"}}
	found, err = findSnapshot(detailsOf(t, thinned), "shop", "orders")
	require.NoError(t, err)
	require.Empty(t, found.partitionColumns())

	_, err = findSnapshot(detailsOf(t, handleOf("orders", "x"), handleOf("orders", "y")), "shop", "orders")
	require.ErrorContains(t, err, "another table of the same name")
	unnumbered := handleOf("orders", "x")
	delete(unnumbered, "readVersion")
	_, err = findSnapshot(detailsOf(t, unnumbered), "shop", "orders")
	require.ErrorIs(t, err, statement.ErrNoDetails)
}
