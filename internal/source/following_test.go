//go:build !short

package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
)

// shop has orders o, customers c, nations n, line items l and parts p, in the schema {i}.
func shop(t *testing.T) scratch {
	s := newScratch(t)
	numbered := func(table string, rows int, columns string) string {
		return fmt.Sprintf("CREATE TABLE {i}.%s AS SELECT %s FROM UNNEST(sequence(1, %d)) t(i)", table, columns, rows)
	}
	s.run(
		numbered("o", 40, "i AS ok, i % 10 AS o_ck, i % 3 AS o_shop, i * 10 AS total"),
		numbered("c", 10, "i AS ck, i % 3 AS c_shop, i % 4 AS c_nk, i / 2 AS boss, CAST(i AS varchar) AS name"),
		numbered("n", 4, "i AS nk, CAST(i AS varchar) AS nation"),
		numbered("l", 80, "i / 2 AS l_ok, i % 20 AS l_pk, i AS quantity"),
		numbered("p", 20, "i AS pk, CAST(i AS varchar) AS part"),
	)
	return s
}

// since returns a relation of a query whose key is its first column, and a question about it as it is now.
func (s scratch) since(query string) (*Relation, Since) {
	s.t.Helper()
	relation := open(s.t, job.Job{Query: s.names.Replace(query)})
	since := Since{Now: s.version(localTrino, query), Documents: 40}
	since.From = since.Now.Tables
	since.To = since.Now.Tables
	for _, column := range relation.shape.Columns {
		since.Columns = append(since.Columns, Searchable{Column: column})
	}
	return relation, since
}

// routeOf writes how a table is followed as "table.column > table > output", or as "table: obstacle".
func routeOf(following Following) string {
	short := func(table string) string { return table[strings.LastIndex(table, ".")+1:] }
	if following.Obstacle != nil {
		for _, obstacle := range []string{"an aggregate", "a window", "a LIMIT", "no column"} {
			if strings.Contains(following.Obstacle.Error(), obstacle) {
				return short(following.Table) + ": " + obstacle
			}
		}
		return short(following.Table) + ": " + following.Obstacle.Error()
	}
	steps := []string{short(following.Table) + "." + strings.Join(following.By, "+")}
	for _, table := range following.Through {
		steps = append(steps, short(table))
	}
	return strings.Join(append(steps, strings.Join(following.To, "+")), " > ")
}

func TestWhichTablesAreTraced(t *testing.T) {
	s := shop(t)
	s.run("CREATE VIEW {s}.named AS SELECT ok AS id, name FROM {i}.o JOIN {i}.c ON o_ck = ck")
	const items = "(SELECT l_ok, array_agg(part) AS parts FROM {i}.l JOIN {i}.p ON l_pk = pk GROUP BY l_ok)"
	for query, routes := range map[string]string{
		"SELECT * FROM {i}.o":     "o.ok > ok",
		"SELECT * FROM {s}.named": "c.ck > o > id; o.ok > id",
		"SELECT ok, name, nation, parts FROM {i}.o LEFT JOIN {i}.c ON o_ck = ck LEFT JOIN {i}.n ON c_nk = nk " +
			"LEFT JOIN " + items + " ON l_ok = ok": "c.ck > o > ok; l.l_ok > ok; n.nk > c > o > ok; o.ok > ok; p.pk > l > ok",
		"SELECT ok, name FROM {i}.c RIGHT JOIN {i}.o ON o_ck = ck AND o_shop = c_shop":                  "c.ck+c_shop > o > ok; o.ok > ok",
		"SELECT coalesce(ok, pk) AS id, total, part FROM {i}.o FULL JOIN {i}.p ON ok = pk":              "o.ok > id; p.pk > id",
		"SELECT a.ck, b.name FROM {i}.c a LEFT JOIN {i}.c b ON a.boss = b.ck":                           "c.ck > c > ck",
		"SELECT ok AS id, 'o' AS kind FROM {i}.o UNION ALL SELECT pk, part FROM {i}.p":                  "o.ok > id; p.pk > id",
		"SELECT CAST(ok AS varchar) AS id, total FROM {i}.o":                                            "o.ok > id",
		"SELECT ok, (SELECT sum(quantity) FROM {i}.l WHERE l_ok = ok) AS quantity FROM {i}.o":           "l.l_ok > ok; o.ok > ok",
		"SELECT ok FROM {i}.o WHERE NOT EXISTS (SELECT 1 FROM {i}.l WHERE l_ok = ok)":                   "l.l_ok > ok; o.ok > ok",
		"SELECT ck, sum(total) AS spent FROM {i}.c LEFT JOIN {i}.o ON o_ck = ck GROUP BY ck":            "c.ck > ck; o.o_ck > ck",
		"SELECT ok, o_ck, rank() OVER (PARTITION BY o_ck ORDER BY total) AS place FROM {i}.o":           "o.o_ck > o_ck",
		"SELECT ok, rank() OVER (PARTITION BY o_ck ORDER BY total) AS place FROM {i}.o":                 "o: a window",
		"SELECT ok, name, count(*) OVER () AS orders FROM {i}.o JOIN {i}.c ON o_ck = ck":                "c: a window; o: a window",
		"SELECT ok, total FROM {i}.o ORDER BY total LIMIT 5":                                            "o: a LIMIT",
		"SELECT ok, (SELECT avg(quantity) FROM {i}.l) AS mean FROM {i}.o":                               "l: an aggregate; o.ok > ok",
		"SELECT ok, total FROM {i}.o WHERE total > (SELECT avg(total) FROM {i}.o)":                      "o: an aggregate",
		"SELECT o_ck, sum(total) AS spent FROM {i}.o GROUP BY ROLLUP (o_ck)":                            "o: an aggregate",
		"SELECT ok FROM {i}.o WHERE ok NOT IN (SELECT l_ok FROM {i}.l)":                                 "l: no column; o.ok > ok",
		"SELECT ok, upper(name) AS name FROM {i}.o JOIN {i}.c ON o_ck + 1 = ck":                         "c: no column; o.ok > ok",
		"SELECT ok, upper(name) AS name FROM {i}.o LEFT JOIN {i}.c ON total < ck":                       "c: no column; o.ok > ok",
		"SELECT ok, name FROM {i}.o LEFT JOIN (SELECT * FROM {i}.c ORDER BY name LIMIT 3) ON o_ck = ck": "c: a LIMIT; o.ok > ok",
	} {
		relation, since := s.since(query)
		var found []string
		for _, following := range relation.Follows(t.Context(), since) {
			found = append(found, routeOf(following))
		}
		if strings.Join(found, "; ") != routes {
			t.Errorf("%s\nis followed as %s\nand not as %s", query, strings.Join(found, "; "), routes)
		}
	}
}

// touchedBy runs some statements, and returns the scope that they lead to in a query.
func (s scratch) touchedBy(query string, statements ...string) string {
	s.t.Helper()
	relation, since := s.since(query)
	s.run(statements...)
	since.Now = s.version(localTrino, query)
	touched, err := relation.Touched(s.t.Context(), since)
	require.NoError(s.t, err, statements)
	return touched.Scope.String()
}

func TestChangedRowsAreFoundWithOrWithoutMetadata(t *testing.T) {
	s := newScratch(t)
	s.run("CREATE TABLE {i}.a WITH (partitioning = ARRAY['shard']) AS " +
		"SELECT i AS id, i / 10 AS shard, 0 AS n, 0 AS unread, 0 AS dropped FROM UNNEST(sequence(1, 21)) t(i)")
	const query = "SELECT id, n FROM {i}.a"
	require.Empty(t, s.touchedBy(query, "UPDATE {i}.a SET unread = 1 WHERE id = 3"))
	// The second commit makes $entries forget the file that the first removed.
	require.Equal(t, "id 20, 21, 30", s.touchedBy(query, "DELETE FROM {i}.a WHERE shard = 2", "INSERT INTO {i}.a (id, shard) VALUES (30, 3)"))
	require.Equal(t, "id 5", s.touchedBy(query, "ALTER TABLE {i}.a DROP COLUMN dropped", "UPDATE {i}.a SET n = 1 WHERE id = 5"))
	require.Equal(t, "id 6", s.touchedBy(query, "DELETE FROM {i}.a WHERE id = 6", "ALTER TABLE {i}.a EXECUTE optimize"))
}

func TestManyChangesMakeASmallScope(t *testing.T) {
	s := newScratch(t)
	s.run("CREATE TABLE {i}.o AS SELECT i AS ok, i % 2 AS o_ck FROM UNNEST(sequence(1, 4000)) t(i)",
		"CREATE TABLE {i}.c AS SELECT * FROM (VALUES (BIGINT '0', 'a'), (1, 'b')) t(ck, name)")
	const query = "SELECT ok, o_ck, name FROM {i}.o JOIN {i}.c ON o_ck = ck"
	require.Equal(t, "24 ranges of ok from 1 to 4000, with o_ck 1", s.touchedBy(query, "UPDATE {i}.c SET name = 'c' WHERE ck = 1"))
	require.Equal(t, "2 ranges of ok from 0 to 7001",
		s.touchedBy(query, "INSERT INTO {i}.o SELECT i, 0 FROM UNNEST(sequence(5000, 7000) || 0) t(i)"))
}
