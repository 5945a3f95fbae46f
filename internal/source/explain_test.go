//go:build !short

package source

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
	"trino2es/internal/source/statement"
)

// intercept stands in front of Trino. It lets send change each request, and details each reply with a query's details.
func intercept(t *testing.T, send func(*http.Request), details func(body []byte) (int, []byte)) Connection {
	t.Helper()
	return proxyTrino(t, send, func(response *http.Response, body []byte) (int, []byte) {
		if details == nil || !strings.HasPrefix(response.Request.URL.Path, "/v1/query/") {
			return response.StatusCode, body
		}
		return details(body)
	})
}

// scratch has an Iceberg table of one row, and a schema for views and functions. Its SQL calls them {t} and {s}.
type scratch struct {
	t     *testing.T
	names *strings.Replacer
}

func newScratch(t *testing.T) scratch {
	t.Parallel()
	name := "source_" + strings.ToLower(rand.Text())
	s := scratch{t, strings.NewReplacer("{t}", "iceberg."+name+".t", "{i}", "iceberg."+name, "{s}", "memory."+name)}
	s.run("CREATE SCHEMA {i}", "CREATE SCHEMA {s}", "CREATE TABLE {t} AS SELECT 1 AS id")
	return s
}

func (s scratch) run(statements ...string) {
	s.t.Helper()
	client := connect(s.t, localTrino, job.Job{Query: "VALUES 1"})
	for _, statement := range statements {
		require.NoError(s.t, client.query(s.t.Context(), s.names.Replace(statement), discard), statement)
	}
}

func (s scratch) drop() { s.run("DROP SCHEMA {i} CASCADE", "DROP SCHEMA {s} CASCADE") }

func (s scratch) explain(conn Connection, query string) (Explained, error) {
	return connect(s.t, conn, job.Job{Query: s.names.Replace(query)}).Explain(s.t.Context(), Description{})
}

// version requires the query to have one.
func (s scratch) version(conn Connection, query string) Explained {
	s.t.Helper()
	explained, err := s.explain(conn, query)
	require.NoError(s.t, err)
	return explained
}

func requireRedefined(t *testing.T, before, after Explained) {
	t.Helper()
	require.NotEqual(t, before.Result, after.Result)
	require.NotEqual(t, before.Definitions, after.Definitions)
}

func TestStoredFunctionsAreInTheVersion(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	s.run("CREATE FUNCTION {s}.g(x int) RETURNS int RETURN x", "CREATE FUNCTION {s}.f(x int) RETURNS int RETURN {s}.g(x)")
	onPath := intercept(t, func(r *http.Request) { r.Header.Set("X-Trino-Path", s.names.Replace("{s}")) }, nil)
	const qualified, bare = "SELECT {s}.f(id) AS id FROM {t}", "SELECT f(id) AS id FROM {t}"
	before, beforeOnPath := s.version(localTrino, qualified), s.version(onPath, bare)

	s.run("CREATE OR REPLACE FUNCTION {s}.g(x int) RETURNS int RETURN -x")
	requireRedefined(t, before, s.version(localTrino, qualified))
	requireRedefined(t, beforeOnPath, s.version(onPath, bare))

	s.run("CREATE OR REPLACE FUNCTION {s}.f(x int) RETURNS int NOT DETERMINISTIC RETURN random(x)")
	_, err := s.explain(localTrino, qualified)
	require.ErrorContains(t, err, "calls random()")
}

func TestAMaterializedViewIsInTheVersion(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	denied := intercept(t, nil, func([]byte) (int, []byte) { return http.StatusForbidden, nil })
	const query = "SELECT * FROM {i}.m"
	s.run("CREATE MATERIALIZED VIEW {i}.m AS SELECT lag(id) OVER (ORDER BY id) AS id FROM {t}")
	before, beforeDenied := s.version(localTrino, query), s.version(denied, query)

	s.run("CREATE OR REPLACE MATERIALIZED VIEW {i}.m AS SELECT lag(id) IGNORE NULLS OVER (ORDER BY id) AS id FROM {t}")
	requireRedefined(t, before, s.version(localTrino, query))
	requireRedefined(t, beforeDenied, s.version(denied, query))
}

// The local Trino has no access control, so the filter and the mask are put in its replies.
func TestRowFiltersAndMasksAreInTheVersion(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	saying := func(old, replacement string) Connection {
		return intercept(t, nil, func(body []byte) (int, []byte) {
			return http.StatusOK, bytes.ReplaceAll(body, []byte(old), []byte(replacement))
		})
	}
	const query = "SELECT * FROM {t}"
	plain := s.version(localTrino, query)
	requireRedefined(t, plain, s.version(saying(`"filters":[]`, `"filters":["id > 1"]`), query))
	_, err := s.explain(saying(`"column":"id"`, `"column":"id","mask":"random(9)"`), query)
	require.ErrorContains(t, err, "calls random()")
}

func TestAQueryThatTrinoHasForgottenIsRunAgain(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	var asked atomic.Int32
	forgetful := intercept(t, nil, func(body []byte) (int, []byte) {
		if asked.Add(1) < statement.DetailsAttempts {
			return http.StatusGone, nil
		}
		return http.StatusOK, body
	})
	require.Equal(t, s.version(localTrino, "TABLE {t}").Version, s.version(forgetful, "TABLE {t}").Version)
}

func TestTheClockIsInTheVersionAndNotInTheOrigin(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	s.run("CREATE VIEW {s}.v AS SELECT * FROM {t} WHERE current_date > DATE '2020-01-01' AND year(now()) > 2020")
	// These zones never have the same date.
	in := func(zone string) Connection {
		return intercept(t, func(r *http.Request) { r.Header.Set("X-Trino-Time-Zone", zone) }, nil)
	}
	// A plan prints only the first ten rows of VALUES.
	days := strings.Repeat("DATE '2020-01-01', ", 13) + "current_date"
	s.run("CREATE VIEW {s}.late AS SELECT * FROM {t} CROSS JOIN (VALUES " + days + ") days(listed)")
	for _, query := range []string{"TABLE {s}.v", "TABLE {s}.late"} {
		today, tomorrow := s.version(in("-12:00"), query), s.version(in("+14:00"), query)
		require.NotEqual(t, today.Result, tomorrow.Result, query)
		require.Equal(t, today.Definitions, tomorrow.Definitions, query)
	}
}

func TestAFieldOfRowsInAnArrayIsInTheVersion(t *testing.T) {
	s := newScratch(t)
	defer s.drop()
	s.run("ALTER TABLE {t} ADD COLUMN l array(row(a integer, b varchar))")
	before := s.version(localTrino, "TABLE {t}")
	s.run("ALTER TABLE {t} DROP COLUMN l.element.b", "ALTER TABLE {t} ADD COLUMN l.element.b varchar")
	requireRedefined(t, before, s.version(localTrino, "TABLE {t}"))
}
