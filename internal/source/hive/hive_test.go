package hive

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/source/versioned"
)

func TestAScanIsRead(t *testing.T) {
	details := []string{
		"r:string:PARTITION_KEY", "    :: [NULL, [a := b:int:REGULAR]]", "id_4 := id:int:REGULAR", "s#p := s#p:int:REGULAR",
		"na me := na me:struct<p:int,q:string>:REGULAR", "$path := $path:string:SYNTHESIZED", "expr := concat(r, 'x')",
	}
	id := versioned.Column{Name: "id", TypeName: "integer"}
	nested := versioned.Column{Name: "na me", TypeName: "struct<p:int,q:string>"}
	for _, table := range []string{"lake:shop:t", "lake:shop:t constraint on [r, id] buckets=4", "lake:shop:t buckets=4 sorted_by=[id]"} {
		scan, ok := ParseScan(table, details)
		require.True(t, ok)
		require.Equal(t, versioned.Scan{
			Table: "lake.shop.t",
			Columns: []versioned.Column{
				{Name: "r", TypeName: "varchar", Partition: true}, id, {Name: "s", TypeName: "struct"}, nested,
				{Name: "$path", TypeName: "varchar"},
			},
			Symbols: map[string]versioned.Column{"id_4": id, "na me": nested},
		}, scan)
	}
	_, ok := ParseScan("lake:shop.t$partitions", nil)
	require.False(t, ok)
}

func TestAnyColumnOfAScanIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-zé_$][a-z0-9 ."'=é-]{0,8}`).Draw(t, "name")
		typeName := rapid.SampledFrom([]string{"date", "decimal(9,2)", "varchar(3)", "map<string,struct<a:int>>"}).Draw(t, "type")
		scan, _ := ParseScan("c:s:t", []string{fmt.Sprintf("%s_1 := %[1]s:%s:PARTITION_KEY", name, typeName)})
		require.Equal(t, map[string]versioned.Column{name + "_1": {Name: name, TypeName: typeName, Partition: true}}, scan.Symbols)
	})
}

func TestOnlyThePartitionsThatAQueryReadsAreListed(t *testing.T) {
	exactly := func(value string) string { return fmt.Sprintf(`{"low":{"value":%q},"high":{"value":%[1]q}}`, value) }
	scan := func(table, column, typeName string, null bool, ranges ...string) string {
		return fmt.Sprintf(`{"table":{"catalog":"c","schemaTable":{"schema":"s","table":%q}},"constraint":{"columnConstraints":`+
			`[{"columnName":%q,"type":%q,"domain":{"nullsAllowed":%t,"ranges":[%s]}}]}}`,
			table, column, typeName, null, strings.Join(ranges, ","))
	}
	var many []string
	for n := range maxListed + 1 {
		many = append(many, exactly(fmt.Sprint(n)))
	}
	one := scan("t", "p", "varchar", false, exactly("it's"))
	for _, c := range []struct {
		scans    []string
		expected string
	}{
		{[]string{one, one, scan("other", "p", "varchar", true)}, `true AND ("p" IN (CAST('it''s' AS varchar)))`},
		{[]string{scan("t", "p", "date", true)}, `true AND (false OR "p" IS NULL)`},
		{[]string{scan("t", "p", "integer", false, many...)},
			`true AND ("p" IS NOT NULL AND "p" >= CAST('0' AS integer) AND "p" <= CAST('1000' AS integer))`},
		{[]string{scan("t", "p", "integer", false, `{"low":{"value":"3"},"high":{}}`)},
			`true AND ("p" IS NOT NULL AND "p" >= CAST('3' AS integer))`},
		{[]string{one, scan("t", "id", "integer", false, exactly("1"))}, `true OR true AND ("p" IN (CAST('it''s' AS varchar)))`},
		{[]string{scan("t", "p", "real", false, exactly("1E-1"))}, "true"},
		{nil, "true"},
	} {
		var read inputs
		require.NoError(t, json.Unmarshal([]byte(`{"inputTableColumnInfos":[`+strings.Join(c.scans, ",")+`]}`), &read))
		require.Equal(t, c.expected, read.condition("c.s.t", []versioned.Column{{Name: "p"}}))
	}
}

// defined is a Trino that has a table with some properties, and no rows.
type defined string

func (d defined) Query(_ context.Context, sql string, each func([]any) error) error {
	if !strings.HasPrefix(sql, "SHOW CREATE TABLE") {
		return nil
	}
	return each([]any{"CREATE TABLE c.s.t (\n   id integer\n)\nWITH (\n   " + string(d) + "\n)"})
}

func (defined) Inspect(context.Context, string, func([]byte) error) error { return nil }

func TestATableWhoseFilesDoNotDecideItsRowsHasNoListing(t *testing.T) {
	for _, properties := range []defined{"format = 'ORC',\n   transactional = true", "avro_schema_url = 's3://b/t.avsc'"} {
		_, err := NewTable(properties, "c.s.t", nil).Version(t.Context(), nil)
		require.ErrorIs(t, err, ErrUnlisted)
	}
	_, err := NewTable(defined("transactional = false"), "c.s.t", nil).Version(t.Context(), nil)
	require.NoError(t, err)
}
