//go:build !short

package source

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"trino2es/internal/job"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

var everyType = []struct {
	sql, typ string
	want     any
}{
	{"true", "boolean", true},
	{"TINYINT '-128'", "tinyint", int64(-128)},
	{"SMALLINT '32767'", "smallint", int64(32767)},
	{"7", "integer", int64(7)},
	{"BIGINT '-9223372036854775807'", "bigint", int64(-math.MaxInt64)},
	{"REAL '1.5'", "real", 1.5},
	{"CAST(-infinity() AS real)", "real", math.Inf(-1)},
	{"1.7976931348623157E308", "double", math.MaxFloat64},
	{"nan()", "double", math.NaN()},
	{"DECIMAL '-0.10'", "decimal(2,2)", "-0.10"},
	{"DECIMAL '1234567890123456789012345678.0123456789'", "decimal(38,10)", "1234567890123456789012345678.0123456789"},
	{`U&'a"''\\ ?\000A\0000\+01F600 '`, "varchar", "a\"'\\ ?\n\x00😀 "},
	{"CAST(U&' a\\0009' AS char(6))", "char(6)", " a\t"},
	{"X'00FF'", "varbinary", []byte{0, 255}},
	{"X''", "varbinary", []byte{}},
	{`JSON '{"a":[1.5,null]}'`, "json", `{"a":[1.5,null]}`},
	{"UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "uuid", "12151fd2-7586-11e9-8f9e-2a86e4085a59"},
	{"IPADDRESS '2001:db8::1'", "ipaddress", "2001:db8::1"},
	{"DATE '0001-01-01'", "date", "0001-01-01"},
	{"TIME '23:59:59.123456789012'", "time(12)", "23:59:59.123456789012"},
	{"TIME '01:02:03+05:30'", "time(0) with time zone", "01:02:03+05:30"},
	// Berlin's clocks skip the first of these, and show the other two at the same time.
	{"TIMESTAMP '2024-03-31 02:30:00.120'", "timestamp(3)", "2024-03-31 02:30:00.120"},
	{"at_timezone(TIMESTAMP '2024-10-27 00:30:00 UTC', 'Europe/Berlin')", "timestamp(0) with time zone", "2024-10-27 00:30:00"},
	{"at_timezone(TIMESTAMP '2024-10-27 01:30:00.123456789012 UTC', 'Europe/Berlin')", "timestamp(12) with time zone", "2024-10-27 01:30:00.123456789012"},
	{"INTERVAL '14' MONTH", "interval year to month", "1-2"},
	{"INTERVAL '26' HOUR", "interval day to second", "1 02:00:00.000"},
	{"NULL", "unknown", nil},
	{"ARRAY[]", "array(unknown)", []any{}},
	{"CAST(NULL AS row(a bigint))", "row(a bigint)", nil},
	{`CAST(ROW(NULL, 'x') AS row("A b" bigint, "select" varchar))`, "row(A b bigint, select varchar)", []any{nil, "x"}},
	{"MAP(ARRAY[DATE '2020-01-02'], ARRAY[ARRAY[1, NULL]])", "map(date, array(integer))", []any{[]any{"2020-01-02", []any{int64(1), nil}}}},
}

func TestEveryTypeArrivesAsPromised(t *testing.T) {
	t.Parallel()
	var selected, names, fields []string
	var want []any
	for i, c := range everyType {
		names = append(names, fmt.Sprintf("field%d", i))
		selected, fields, want = append(selected, c.sql+" AS "+names[i]), append(fields, names[i]+" "+c.typ), append(want, c.want)
	}
	bare, rowType := "SELECT "+strings.Join(selected, ", "), "row("+strings.Join(fields, ", ")+")"
	for _, c := range []struct {
		query, typ string
		want       []any
	}{
		{bare, rowType, want},
		{
			"SELECT 1 id, MAP(ARRAY['k'], ARRAY[ARRAY[ROW(" + strings.Join(names, ", ") + "), NULL]]) m FROM (" + bare + ")",
			"row(id integer, m map(varchar, array(" + rowType + ")))",
			[]any{int64(1), []any{[]any{"k", []any{want, nil}}}},
		},
	} {
		r := open(t, job.Job{Query: c.query, TimeZone: "Europe/Berlin"})
		if diff := cmp.Diff(c.typ, sqltype.Type{Kind: sqltype.Row, Fields: r.shape.Columns}.String()); diff != "" {
			t.Errorf("types (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(c.want, readRows(t, r, Selection{})[0].Values, cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("values (-want +got):\n%s", diff)
		}
	}
}

// nearEqual lists, for each type, values that a careless hash would confuse.
var nearEqual = [][]string{
	{"false", "true"},
	{"BIGINT '0'", "-1", "4294967296", "9007199254740992", "9007199254740993"},
	{"0E0", "-0E0", "4.9E-324", "1E0", "1.0000000000000002E0", "nan()", "infinity()"},
	{"REAL '1'", "REAL '1.0000001'"},
	{"DECIMAL '9999999999999.98'", "DECIMAL '9999999999999.99'"},
	{"DECIMAL '9007199254740992'", "DECIMAL '9007199254740993'"},
	{"''", "' '", "'a'", "'a '", "'A'", "'null'", `U&'\0000'`, `U&'\00E9'`, `U&'e\0301'`},
	{"X''", "X'00'", "X'0000'", "X'9E3779B97F4A7C15'"},
	{"JSON 'null'", `JSON '"null"'`, `JSON '""'`, "JSON '1'", `JSON '"1"'`},
	{"DATE '1970-01-01'", "DATE '1969-12-31'"},
	{"TIMESTAMP '2024-03-31 02:30:00.000000000'", "TIMESTAMP '2024-03-31 03:30:00.000000000'", "TIMESTAMP '2024-03-31 03:30:00.000000001'"},
	{"at_timezone(TIMESTAMP '2024-10-27 00:30:00 UTC', 'Europe/Berlin')", "at_timezone(TIMESTAMP '2024-10-27 01:30:00 UTC', 'Europe/Berlin')"},
	{"ARRAY[]", "ARRAY[NULL]", "ARRAY['']", "ARRAY['', '']", "ARRAY['ab']", "ARRAY['a', 'b']", "ARRAY['b', 'a']"},
	{"ARRAY[ARRAY[1], ARRAY[2]]", "ARRAY[ARRAY[1, 2]]", "ARRAY[ARRAY[1, 2], ARRAY[]]", "ARRAY[ARRAY[]]", "ARRAY[ARRAY[0]]"},
	{"MAP()", "MAP(ARRAY[1], ARRAY[NULL])", "MAP(ARRAY[1], ARRAY[2])", "MAP(ARRAY[2], ARRAY[1])", "MAP(ARRAY[1, 2], ARRAY[3, 4])", "MAP(ARRAY[1, 2], ARRAY[4, 3])"},
	// Binary takes nested values off the path through JSON.
	{"ARRAY[]", "ARRAY[NULL]", "ARRAY[X'']", "ARRAY[X'', X'']", "ARRAY[X'0102']", "ARRAY[X'01', X'02']", "ARRAY[X'02', X'01']"},
	{"MAP()", "MAP(ARRAY[X''], ARRAY[NULL])", "MAP(ARRAY[X''], ARRAY[ROW(CAST(NULL AS varbinary))])", "MAP(ARRAY[X''], ARRAY[ROW(X'')])"},
	{"ROW(NULL, NULL)", "ROW('', NULL)", "ROW(NULL, '')", "ROW('ab', 'c')", "ROW('a', 'bc')"},
}

// Every row has one of the values and NULL elsewhere.
func TestHashesTellNearEqualValuesApart(t *testing.T) {
	t.Parallel()
	var selected, key []string
	labels := []string{"all NULL"}
	for i, values := range nearEqual {
		cases := ""
		for _, value := range values {
			cases += fmt.Sprintf(" WHEN %d THEN %s", len(labels), value)
			labels = append(labels, value)
		}
		key = append(key, fmt.Sprintf("c%d", i))
		selected = append(selected, "CASE n"+cases+" END AS "+key[i])
	}
	query := fmt.Sprintf("SELECT %s FROM UNNEST(sequence(0, %d)) t(n)", strings.Join(selected, ", "), len(labels)-1)
	rows := readRows(t, open(t, job.Job{Query: query, TimeZone: "Europe/Berlin"}), Selection{})
	if len(rows) != len(labels) {
		t.Fatalf("read %d rows, want %d", len(rows), len(labels))
	}
	for i, a := range rows {
		for _, b := range rows[:i] {
			if a.Hash == b.Hash {
				t.Errorf("a hash is shared by\n%v\n%v", a, b)
			}
		}
	}
}

func TestKeyHashesTellNearEqualKeysApart(t *testing.T) {
	t.Parallel()
	const keys = "(NULL, NULL, 0E0), ('', NULL, 0E0), (NULL, '', 0E0), ('ab', 'c', 0E0), ('a', 'bc', 0E0), ('a', 'bc', 1E0), ('a', 'bc', NULL)"
	rows := readRows(t, open(t, job.Job{Query: "SELECT * FROM (VALUES " + keys + ") t(a, b, c)", Key: job.Names{"a", "b", "c"}}), Selection{})
	if distinct := slices.CompactFunc(rows, func(a, b Row) bool { return a.Key == b.Key }); len(distinct) != 7 {
		t.Errorf("7 keys have %d hashes", len(distinct))
	}
}

func TestWhatARowHashDependsOn(t *testing.T) {
	t.Parallel()
	hash := func(columns, zone string) int64 {
		return readRows(t, open(t, job.Job{Query: "SELECT 1 id, " + columns, TimeZone: zone}), Selection{})[0].Hash
	}
	const naive = "TIMESTAMP '2020-01-01 00:00:00' t"
	if hash("'x' a, MAP(ARRAY[1, 2], ARRAY[3, 4]) m, MAP(ARRAY[1, 2], ARRAY[X'03', X'04']) n, TIMESTAMP '2020-01-01 00:00:00 UTC' z", "") !=
		hash("TIMESTAMP '2020-01-01 08:00:00 +08:00' z, MAP(ARRAY[2, 1], ARRAY[4, 3]) m, MAP(ARRAY[2, 1], ARRAY[X'04', X'03']) n, 'x' a", "+05:30") {
		t.Error("the order of columns or entries, or a zone that no document shows, changed the hash")
	}
	if hash(naive, "") == hash(naive, "Asia/Tokyo") {
		t.Error("the time zone did not change the hash of a timestamp that has none")
	}
	r := open(t, job.Job{Query: "SELECT 1 id"})
	plain, salted := readRows(t, r, Selection{})[0], readRows(t, r.client.Relation(Shape{Columns: r.shape.Columns, Key: r.shape.Key, Salt: "other"}), Selection{})[0]
	if plain.Hash == salted.Hash || plain.Key != salted.Key {
		t.Errorf("the salt must change the row hash alone: %v and %v", plain, salted)
	}
}

func TestNamesStayNames(t *testing.T) {
	t.Parallel()
	// The short ones are what the generated SQL calls its own columns.
	names := []string{"k", "h", "b", "v", "c1", "select", "Mixed Case", `a"b`, "it's", "a.b", "x) --", "?", "%s", "名前"}
	var selected []string
	var want []any
	for i, name := range names {
		selected = append(selected, fmt.Sprintf("%d AS %s", i, quoteName(name)))
		want = append(want, int64(i))
	}
	r := open(t, job.Job{Query: "SELECT " + strings.Join(selected, ", ") + "; -- the end", Key: job.Names{"k", `a"b`}})
	if diff := cmp.Diff(want, readRows(t, r, Selection{})[0].Values); diff != "" {
		t.Error(diff)
	}
	for i, column := range r.shape.Columns {
		if !strings.EqualFold(column.Name, names[i]) {
			t.Errorf("column %q is called %q", names[i], column.Name)
		}
	}
}

func TestDescribeExplainsMistakes(t *testing.T) {
	t.Parallel()
	tooDeep := strings.Repeat("ARRAY[", statement.MaxTypeDepth+1) + "1" + strings.Repeat("]", statement.MaxTypeDepth+1)
	for _, c := range []struct {
		query, want string
		line        int
	}{
		{"SELECT name,\n  nope\nFROM tpch.tiny.nation", "'nope' cannot be resolved", 2},
		{"SELECT * FROM tpch.tiny.nope", "does not exist", 1},
		{"SELECT 1 a, 2 A", `"a"`, 0},
		{"SELECT 1 a, 1 + 1", "no name", 0},
		{"SELECT approx_set(1) a", "no JSON form", 0},
		{"SELECT CAST(ROW(1, 2) AS row(x int, x int)) a", "two fields", 0},
		{"SELECT " + tooDeep + " a", "nested deeper", 0},
	} {
		_, err := connect(t, localTrino, job.Job{Query: c.query}).Describe(t.Context())
		mistake, ok := errors.AsType[*job.Mistake](err)
		if !ok || !strings.Contains(strings.ToLower(mistake.Message), strings.ToLower(c.want)) || mistake.QueryLine != c.line {
			t.Errorf("%s: got %#v, want %q at line %d", c.query, err, c.want, c.line)
		}
	}
}

func TestSampleAndKeysOnly(t *testing.T) {
	t.Parallel()
	r := open(t, job.Job{Query: "SELECT nationkey, name FROM tpch.tiny.nation"})
	whole, keys := readRows(t, r, Selection{}), readRows(t, r, Selection{KeysOnly: true})
	if !slices.EqualFunc(whole, keys, func(a, b Row) bool { return cmp.Equal(b, Row{Key: a.Key, Values: []any{a.Values[0], nil}}) }) {
		t.Errorf("the keys are %v, of %v", keys, whole)
	}
	sampled := 0
	err := r.Sample(t.Context(), 3, func(row Row) error {
		if slices.ContainsFunc(whole, func(other Row) bool { return cmp.Equal(row, other) }) {
			sampled++
		}
		return nil
	})
	if err != nil || sampled != 3 {
		t.Errorf("sampled %d of the rows (%v), want 3", sampled, err)
	}
}
