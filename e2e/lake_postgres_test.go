//go:build lake

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// inPostgres runs a statement in the database itself.
func (e *env) inPostgres(statement string) {
	e.t.Helper()
	psql := filepath.Join(stackPath(e.t, "lake"), "..", "postgresql-17", "bin", "psql")
	e.tool(psql, "postgres://trino:local-only-password@127.0.0.1:5433/postgres", "-c", statement)
}

// mixedShop has orders in Iceberg, and a thousand customers in PostgreSQL.
type mixedShop struct{ orders, customers string }

func (e *env) mixedShop() mixedShop {
	e.t.Helper()
	return mixedShop{
		orders:    e.Table("AS " + numbered(60, "id % 20 + 1 AS customer")),
		customers: e.PostgresTable("AS " + numbered(1000, "CAST('a' AS varchar) AS name", "id % 5 AS region", "0 AS visits")),
	}
}

func (s mixedShop) sql(text string) string {
	return strings.NewReplacer("{orders}", s.orders, "{customers}", s.customers).Replace(text)
}

const namedOrders = "SELECT o.id, c.name FROM {orders} o JOIN {customers} c ON c.id = o.customer"

func TestLakeIcebergJoinedToPostgres(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	s := e.mixedShop()
	query := s.sql(namedOrders)
	job := e.Job(query)
	e.Sync(job)
	e.requireCompared(job, query, "nothing", "")
	require.Contains(t, e.CLI(0, "check", job).Stdout(), "checksum")
	e.SQL(s.sql("INSERT INTO {orders} VALUES (100, 1)"))
	e.requireCompared(job, query, "keys", "id 100")
	e.SQL(s.sql("UPDATE {customers} SET visits = 1 WHERE id = 1"))
	e.requireCompared(job, query, "nothing", "")
	e.SQL(s.sql("UPDATE {customers} SET name = 'b' WHERE id = 1"))
	require.Equal(t, 4, e.requireCompared(job, query, "everything", s.customers).Written)
	e.requireCompared(job, query, "nothing", "")
}

func TestLakeCommitsAreFollowedThroughPostgres(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	s := e.mixedShop()
	query := s.sql("SELECT c.region AS id, count(*) AS n FROM {orders} o JOIN {customers} c ON c.id = o.customer GROUP BY 1")
	job := e.Job(query)
	e.Sync(job)
	e.SQL(s.sql("INSERT INTO {orders} VALUES (100, 13)"))
	require.Equal(t, 1, e.requireCompared(job, query, "keys", "id 3").Written)
}

func TestLakeAChecksumCoversWhatIsPushedIntoPostgres(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	s := e.mixedShop()
	view := e.View(s.sql("SELECT id AS customer, name FROM {customers} WHERE visits = 0"))
	for i, query := range []string{
		namedOrders + " WHERE c.visits = 0",
		"SELECT id, n FROM {orders} JOIN (SELECT id AS customer, sum(visits) AS n FROM {customers} GROUP BY 1) USING (customer)",
		"SELECT id, name FROM {orders} JOIN " + view.Name + " USING (customer)",
		"SELECT id, name FROM {orders} JOIN (SELECT id AS customer, name FROM {customers} " +
			"JOIN (VALUES 0) v(visits) USING (visits)) USING (customer)",
		"SELECT id FROM {orders} JOIN (SELECT id AS customer FROM " +
			"(TABLE {customers} INTERSECT SELECT id, 'a', id % 5, 0 FROM {orders})) USING (customer)",
	} {
		query = s.sql(query)
		job := e.Job(query, deletesFreely)
		e.syncAfresh(job)
		e.requireCompared(job, query, "nothing", "")
		e.SQL(s.sql(fmt.Sprintf("UPDATE {customers} SET visits = 1 WHERE id = %d", i+1)))
		changed := e.requireCompared(job, query, "everything", s.customers)
		require.Equal(t, 3, changed.Written+changed.Deleted, query)
	}
}

func TestLakeWhatAChecksumCannotKnowIsAlwaysCompared(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	s := e.mixedShop()
	inDatabase := func(table string) string { return "e2e." + lastPart(table) }
	clock, large := e.objectName("postgresql.e2e"), e.objectName("postgresql.e2e")
	e.inPostgres("CREATE VIEW " + inDatabase(clock) + " AS SELECT 1 AS id, CAST(now() AS text) AS name;" +
		"CREATE VIEW " + inDatabase(large) + " AS SELECT id, CAST('a' AS text) AS name FROM generate_series(1, 100001) id")
	t.Cleanup(func() { e.inPostgres("DROP VIEW " + inDatabase(clock) + ", " + inDatabase(large)) })
	for other, because := range map[string]string{
		clock: clock,
		large: "more than 100,000 rows",
		"TABLE(postgresql.system.query(query => 'SELECT id, name FROM " + inDatabase(s.customers) + "'))": "",
		"(SELECT 1 AS id, node_id AS name FROM system.runtime.nodes)":                                     "",
	} {
		job := e.Job(s.sql(namedOrders + " JOIN " + other + " x ON x.id = c.id AND length(x.name) > 0"))
		e.syncAfresh(job)
		result := e.Sync(job)
		require.Equal(t, "everything", result.Compared, other)
		require.Contains(t, result.Because, because)
	}

	trino.Take()
	e.syncAfresh(e.Job(s.sql("SELECT id, name FROM {customers}")))
	statements, _ := trino.TakeQueries()
	require.NotContains(t, strings.Join(statements, "\n"), "checksum(", "a query of PostgreSQL alone gains nothing by one")
}

func TestLakeAPostgresRowThatChangesBackDuringARun(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	e.Worker()
	s := e.mixedShop()
	query := s.sql(namedOrders)
	job := e.Job(query)
	do := func(statements ...string) func() {
		return func() {
			for _, statement := range statements {
				e.SQL(s.sql(statement))
			}
		}
	}
	const rename, restore = "UPDATE {customers} SET name = 'b' WHERE id = 1", "UPDATE {customers} SET name = 'a' WHERE id = 1"
	e.Sync(job)
	do("INSERT INTO {orders} VALUES (100, 1)")()
	require.Equal(t, 1, e.syncAround(trino, job, do(rename), do(restore)).Written)
	// The next commit leads elsewhere, and must not hide the wrong document.
	do("INSERT INTO {orders} VALUES (101, 2)")()
	require.Equal(t, 2, e.requireCompared(job, query, "everything", unconfirmed).Written)

	// A commit during a full comparison keeps that run from confirming its position, but the next still follows.
	do(rename)()
	e.syncAround(trino, job, do(), do("INSERT INTO {orders} VALUES (102, 2)"))
	e.requireCompared(job, query, "keys", "id 102")
	e.requireCompared(job, query, "nothing", "")
}

func TestLakeAJobThatKeepsDocumentsIsConfirmedByItsNextRun(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	s := e.mixedShop()
	job := e.Job(s.sql(namedOrders), object{"delete_missing": false})
	e.Sync(job)
	e.SQL(s.sql("DELETE FROM {customers} WHERE id = 1"))
	for _, compared := range []string{"everything", "everything", "nothing"} {
		require.Equal(t, compared, e.Sync(job).Compared)
	}
}
