package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func joinNames(names [][]string) string {
	var joined []string
	for _, name := range names {
		joined = append(joined, strings.Join(name, "|"))
	}
	return strings.Join(joined, " ")
}

func TestTheRelationsOfAQueryAreFound(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT a, b FROM c.s.T x, "a.b" . "q""r" /* FROM no */ WHERE 'FROM no' IN (a, b) ORDER BY a, b`: `c|s|t a.b|q"r`,
		"SELECT extract(day FROM a), a IS DISTINCT FROM b, (SELECT 1 FROM t) FROM u GROUP BY a, b":       "t u",
		"SELECT * FROM (a JOIN (b CROSS JOIN c) ON ARRAY[x, y] = z), d LEFT JOIN e USING (x, y)":         "a b c d e",
		"SELECT * FROM UNNEST(x, y) WITH ORDINALITY t(a, b), LATERAL (TABLE u), (VALUES a, b), v":        "u v",
		"WITH t AS (SELECT * FROM t), u(a) AS (SELECT * FROM t, v) SELECT * FROM u, t, s.u":              "t v s|u",
		"SELECT * FROM (WITH t AS (SELECT 1) TABLE t), t UNION SELECT a, b FROM u":                       "t u",
		"WITH RECURSIVE t(n) AS (SELECT 1 FROM u UNION ALL SELECT n FROM t) SELECT * FROM t":             "u",
		"SELECT * FROM TABLE(exclude_columns(TABLE(t), DESCRIPTOR(a)))":                                  "t",
	} {
		require.Equal(t, want, joinNames(parseTerms(sql).relations(nil, false)), sql)
	}
}

func TestATableFunctionIsNotTakenForAStoredOne(t *testing.T) {
	calls := parseTerms("SELECT a.b.f(g(1)) FROM TABLE(pg.system.query(c.d.h(1)))").functions()
	require.Equal(t, "a|b|f g table c|d|h", joinNames(calls))
}

func TestTheClockIsFoundWithItsRounding(t *testing.T) {
	for sql, want := range map[string][]string{
		`'now()', now, "current_date", date(at) -- localtime`:  nil,
		"f(CURRENT_DATE - INTERVAL '7' DAY)":                   {"CURRENT_DATE"},
		"date_trunc('hour', now() - INTERVAL '90' MINUTE) < a": {"date_trunc('hour', now() - INTERVAL '90' MINUTE)"},
		"CAST(current_timestamp(3) AT TIME ZONE 'CET' AS date), year(date_add('day', -1, localtimestamp))": {
			"CAST(current_timestamp(3) AT TIME ZONE 'CET' AS date)", "year(date_add('day', -1, localtimestamp))",
		},
	} {
		found, err := parseTerms(sql).clockReadings()
		require.NoError(t, err, sql)
		require.Equal(t, want, found, sql)
	}
	for _, sql := range []string{
		`"NOW" ()`, "(localtime)", "CAST(now() AS varchar)", "date(now() - wait)", "date(at_timezone(now(), zone))", "day(now() - date)",
	} {
		_, err := parseTerms(sql).clockReadings()
		require.ErrorIs(t, err, ErrUnrounded, sql)
	}
}
