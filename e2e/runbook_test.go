package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryEntryOfTheRunbookHasATest(t *testing.T) {
	var tested []string
	for _, cases := range []map[string]func(*entry){serverFaults, jobFaults, outages} {
		tested = slices.AppendSeq(tested, maps.Keys(cases))
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(runbook(t))), tested)
}

func TestRunbook(t *testing.T) {
	t.Parallel()
	for name, cases := range map[string]map[string]func(*entry){"servers": serverFaults, "jobs": jobFaults} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			trino, search := e.ProxyTrino(), e.ProxySearch()
			e.FastWorker()
			playRunbook(e, trino, search, cases)
		})
	}
}

// These wait for Temporal's timeouts, and each has a task queue and workers of its own.
func TestRunbookOutages(t *testing.T) {
	t.Parallel()
	for title, play := range outages {
		t.Run("", func(t *testing.T) {
			e := newEnv(t)
			playRunbook(e, e.ProxyTrino(), e.ProxySearch(), map[string]func(*entry){title: func(r *entry) {
				r.Name = e.Name
				play(r)
			}})
		})
	}
}

var outages = map[string]func(*entry){
	"`no worker is polling the task queue`": func(r *entry) {
		r.Write(numbered(3))
		r.Fails("no worker is polling the task queue")
		require.Equal(r.t, 3, r.Run(0, "run", r.job, "--with-worker").Written)
	},
	"A worker died": func(r *entry) {
		worker := r.Worker()
		r.Write(numbered(3), object{"max_attempts": 3})
		run, held := r.Held("run")
		worker.Kill()
		held.Release()
		r.Worker()
		run.Result(0)
		r.RequireIndexEquals(numbered(3))
	},
	"Temporal is down": func(r *entry) {
		temporal := r.ProxyTemporal()
		r.Worker()
		r.Write(numbered(3), object{"max_attempts": 8})
		run, held := r.Held("run")
		temporal.Cut()
		run.Kill()
		require.Contains(r.t, r.Type(1, "resume NAME"), "Temporal")
		temporal.Restore()
		r.Follows(held)
		r.RequireIndexEquals(numbered(3))
	},
	"`cannot be reached`, `did not answer in full`, `is overloaded`": func(r *entry) {
		r.Write(numbered(3))
		gone := httptest.NewServer(nil)
		gone.Close()
		elsewhere := *r
		elsewhere.env = r.With(r.t)
		elsewhere.Setenv("ELASTICSEARCH_URL", gone.URL)
		elsewhere.Fails("cannot be reached", "--with-worker")
		r.Worker()
		r.Resumes(numbered(3))

		r.trino.Cut()
		r.Fails("did not answer in full")
		r.trino.Restore()
		r.Resumes(numbered(3))

		r.search.Intercept(func(*proxyRequest) *proxyReply { return jsonReply(http.StatusTooManyRequests, `{}`) })
		r.Fails("is overloaded")
		r.search.Restore()
		r.Resumes(numbered(3))
	},
}

var serverFaults = map[string]func(*entry){
	"`refused the credentials`": func(r *entry) {
		r.Write(numbered(3))
		r.search.Intercept(func(*proxyRequest) *proxyReply { return jsonReply(http.StatusUnauthorized, `{}`) })
		r.Fails("refused the credentials")
		r.search.Restore()
		r.Resumes(numbered(3))
	},
	"`the index is blocked`": func(r *entry) {
		r.Write(numbered(3))
		r.Search("PUT", r.Index, `{"settings":{"index.blocks.write":true}}`)
		r.Fails("the index is blocked")
		r.Search("PUT", r.Index+"/_settings", `{"index.blocks.write":null}`)
		r.Resumes(numbered(3))
	},
	"`the query timed out`": func(r *entry) {
		r.Write(numbered(3), object{"query_timeout": "1s"})
		r.trino.Intercept(func(request *proxyRequest) *proxyReply {
			if request.Method != http.MethodGet {
				return nil
			}
			<-request.Ctx.Done()
			return resetConnection
		})
		r.Fails("the query timed out")
		r.trino.Restore()
		r.Write(numbered(3), object{"query_timeout": "1h"})
		r.Type(0, "resume JOB.yaml")
		r.RequireIndexEquals(numbered(3))
	},
	"`EXCEEDED_LOCAL_MEMORY_LIMIT`": func(r *entry) {
		// Trino is given too little memory for any page that is not a range.
		r.trino.Intercept(func(request *proxyRequest) *proxyReply {
			if request.StartsQuery() && request.ReadsRows() && !strings.Contains(request.SQL, `"id" IS N`) {
				request.original.Header.Add("X-Trino-Session", "query_max_memory_per_node=1kB")
			}
			return nil
		})
		r.Write(numbered(200))
		r.Fails("EXCEEDED_LOCAL_MEMORY_LIMIT")
		r.Write(numbered(200), object{"page_by": "id", "page_rows": 100})
		r.Type(0, "resume JOB.yaml")
		r.RequireIndexEquals(numbered(200))
	},
	"`was deleted or replaced during the run`": func(r *entry) {
		r.Write(numbered(3))
		run, held := r.Held("run")
		r.Search("DELETE", r.Index, "")
		held.Release()
		r.Sees(run.Result(1).Error, "was deleted or replaced during the run")
		r.TrySearch("DELETE", r.Index, "")
		r.Resumes(numbered(3))
	},
	"`of our documents where N were acknowledged`": func(r *entry) {
		r.Write(numbered(3))
		r.Sync(r.job)
		r.Write(numbered(4))
		run, held := r.Held("run")
		r.Search("DELETE", r.Index+"/_doc/1", "")
		held.Release()
		r.Sees(strings.Replace(run.Result(1).Error, "where 4", "where N", 1), "of our documents where N were acknowledged")
		r.Resumes(numbered(4))
	},
	"`Trino gave rows out of the order`": func(r *entry) {
		r.Write(numbered(30))
		r.trino.Intercept(func(request *proxyRequest) *proxyReply {
			if request.StartsQuery() {
				request.Body = []byte(strings.Replace(request.SQL, "ORDER BY k", "ORDER BY k DESC", 1))
			}
			return nil
		})
		r.Fails("Trino gave rows out of the order")
		r.trino.Restore()
		r.Resumes(numbered(30))
	},
	"`is already writing`": func(r *entry) {
		r.Write(numbered(3))
		backfill, held := r.Held("backfill")
		r.Sees(r.CLI(1, "run", r.job).Stderr(), "is already writing")
		r.Follows(held)
		backfill.Result(0)

		r.Write(numbered(4))
		backfill, _ = r.Held("backfill")
		r.Type(0, "cancel NAME")
		backfill.Result(1)
		r.search.Restore()
		r.Sync(r.job)
		r.RequireIndexEquals(numbered(4))
	},
	"The cluster suffers under a backfill": func(r *entry) {
		r.Write(numbered(600))
		backfill, _ := r.Held("backfill")
		r.Type(0, "cancel NAME")
		backfill.Result(1)
		r.search.Restore()
		r.search.Take()
		r.Type(0, "resume NAME --docs-per-second 2000")
		require.Equal(r.t, 600, r.Count())
		for _, request := range r.search.Take() {
			require.LessOrEqual(r.t, len(request.IDs), 500, "a request holds a quarter of a second's worth")
		}
	},
}

// priced gives so many rows, of which the first few have a price that the index refuses.
func priced(rows, wrong int) string {
	return numbered(rows, fmt.Sprintf("IF(id <= %d, 'free', '1') AS price", wrong))
}

var priceIsLong = object{"mappings": object{"properties": object{"price": object{"type": "long"}}}}

var jobFaults = map[string]func(*entry){
	"`max_deletes allows`, `the query returned no rows`": func(r *entry) {
		deletes := object{"max_deletes": 1}
		r.Write(numbered(10), deletes)
		r.Sync(r.job)
		for _, c := range []struct{ rows, message string }{{"id <= 5", "max_deletes allows"}, {"false", "the query returned no rows"}} {
			r.Write(numbered(10)+" WHERE "+c.rows, deletes)
			before := r.Count()
			r.Fails(c.message)
			require.Contains(r.t, r.Type(0, "run JOB --dry-run"), "5 would be deleted")
			require.Equal(r.t, before, r.Count())
			r.Type(0, "resume NAME --allow-deletes N", "5")
			require.Equal(r.t, before-5, r.Count())
		}
	},
	"`max_rejected allows`": func(r *entry) {
		source := r.View(priced(5, 3))
		r.Write(source.Query, priceIsLong, object{"max_rejected": 1})
		r.Fails("max_rejected allows")
		require.Contains(r.t, r.Type(0, "rejects list NAME"), "field [price]")
		source.Set(priced(5, 0))
		r.Resumes(source.Query)
	},
	"`The old index keeps serving`": func(r *entry) {
		r.Write(priced(10, 8))
		r.Sync(r.job)
		r.Write(priced(10, 8), priceIsLong, object{"max_deletes": 1})
		r.Sees(r.Run(1, "backfill", r.job, "--rebuild", "--yes").Error, "The old index keeps serving")
		require.Equal(r.t, 10, r.Count())
		require.Contains(r.t, r.Type(0, "rejects list NAME"), "8 rows: ")
		r.Type(3, "resume NAME --allow-deletes N", "8")
		require.Equal(r.t, "long", r.FieldTypes()["price"])
	},
	"`that max_indices allows`": func(r *entry) {
		split := object{"index": r.Index + "-{id}", "alias": r.Index}
		r.Write(numbered(2), split, object{"max_indices": 1})
		r.Fails("that max_indices allows")
		r.Write(numbered(2), split, object{"max_indices": 2})
		r.Type(0, "resume JOB.yaml")
		require.Equal(r.t, 2, r.Count())
	},
	"`indices that take no writes, and are behind`": func(r *entry) {
		split := object{"index": r.Index + "-{id}", "alias": r.Index}
		r.Write(numbered(2, "0 AS n"), split)
		r.Sync(r.job)
		r.Search("PUT", r.Index+"-1/_block/write", "")
		r.Write(numbered(2, "1 AS n"), split)
		output := r.CLI(3, "run", r.job).Output()
		r.Sees(output, "indices that take no writes, and are behind")
		remedy := regexp.MustCompile("`PUT (\\S+) (.*?)`").FindStringSubmatch(output)
		r.Search("PUT", remedy[1], remedy[2])
		r.Type(0, "run JOB")
		r.RequireIndexEquals(numbered(2, "1 AS n"))
	},
	"A rebuild made searches worse": func(r *entry) {
		r.Write(priced(3, 0))
		r.Sync(r.job)
		r.Write(priced(3, 0), priceIsLong)
		r.Run(0, "backfill", r.job, "--rebuild", "--yes")
		require.Equal(r.t, "long", r.FieldTypes()["price"])
		r.Type(0, "rollback NAME")
		require.NotEqual(r.t, "long", r.FieldTypes()["price"])
		r.RequireIndexEquals(priced(3, 0))
	},
	"One row is wrong in search": func(r *entry) {
		source := r.View("SELECT 7 AS orderkey, 'O' AS status")
		r.Write(source.Query, object{"key": "orderkey", "id": nil})
		r.Sync(r.job)
		source.Set("SELECT 7 AS orderkey, 'F' AS status")
		_, remedy, _ := strings.Cut(r.Begin("explain orders --key orderkey=7").Exits(3).Stdout(), "Type:\n  trino2es ")
		r.CLI(0, strings.Fields(remedy)...)
		require.Contains(r.t, r.Type(0, "explain orders --key orderkey=7"), "in sync")
	},
	"`belongs to the job`": func(r *entry) {
		deletes := object{"delete_missing": true}
		r.Write(numbered(3), deletes, object{"name": r.Name + "-before"})
		r.Sync(r.job)
		r.Write(numbered(4), deletes)
		r.Sees(r.CLI(2, "run", r.job).Stderr(), "belongs to the job")
		r.Type(0, "adopt JOB")
		r.Sync(r.job)
		r.RequireIndexEquals(numbered(4))
	},
	"A run that leaves something wrong": func(r *entry) {
		table := r.MemoryTable(numbered(20, "1 AS n"))
		cursor := object{"cursor": object{"column": "id"}}
		r.Write(table.Query, cursor)
		r.Sync(r.job)
		table.Set(numbered(5, "1 AS n"))
		r.Run(1, "backfill", r.job)
		require.Contains(r.t, r.CLI(3, "run", r.job).Stdout(), "wrong: 15 of 20 documents have no row")
		r.Type(0, "backfill JOB --allow-deletes N", "15")

		r.Write(numbered(5, "9.99e0 AS n"), cursor)
		require.Contains(r.t, r.CLI(3, "run", r.job).Stdout(), "--rebuild")
		r.Type(0, "backfill JOB --rebuild --yes")
		require.Equal(r.t, 5, r.countFound("n:>9.5"))
	},
	"An index lags": func(r *entry) {
		table := r.MemoryTable(priced(5, 1))
		r.Write(table.Query, priceIsLong, object{"cursor": object{"column": "id"}})
		r.Run(3, "run", r.job)
		r.Eventually("the run to be listed", func() bool { return r.Start("status", r.Name).Wait() == 0 })
		require.Regexp(r.t, `needs attention, lagging\nRight as of +unknown`, r.Type(3, "status NAME --max-lag 5m"))

		table.Set(priced(5, 0))
		r.Type(0, "run JOB")
		require.Regexp(r.t, `ok, lagging(?s:.*)Last compared +cursor`, r.Type(3, "status NAME --max-lag 5m"))
		r.Type(0, "backfill JOB")
		r.Type(0, "status NAME --max-lag 5m")
	},
	"Stopping and resuming": func(r *entry) {
		r.Write(numbered(3))
		run, _ := r.Held("run")
		run.Signal(syscall.SIGINT)
		run.Exits(1)
		require.True(r.t, r.IsRunning())
		r.Type(0, "cancel NAME")
		r.Eventually("the run to end", func() bool { return !r.IsRunning() })
		r.search.Restore()
		r.Resumes(numbered(3))
	},
	"Rejected rows": func(r *entry) {
		source := r.View(priced(5, 2))
		r.Write(source.Query, priceIsLong)
		r.Run(3, "run", r.job)
		r.Eventually("the run to be listed", func() bool { return r.Start("rejects", "list", r.Name).Wait() == 0 })
		require.Regexp(r.t, `^2 rows: .*\[price\]`, r.Type(0, "rejects list orders --by-cause"))
		require.Equal(r.t, 2, strings.Count(r.Type(0, "rejects list orders --cause '[price]'"), `"price":"free"`))
		source.Set(priced(5, 0))
		r.Type(0, "rejects retry orders")
		r.RequireIndexEquals(source.Query)
	},
	"Rows fail an expectation": func(r *entry) {
		table := r.Table("AS " + numbered(20, "id * 10 AS price"))
		r.Write("TABLE "+table, object{"expect": []string{"price > 0"}, "max_rejected": 5})
		r.Sync(r.job)
		good := r.Docs()
		r.SQLf("UPDATE %s SET price = 0 WHERE id %% 2 = 1", table)
		require.Contains(r.t, r.Run(1, "run", r.job).Error, "max_rejected allows; the first: expectation not met: price > 0")
		require.Equal(r.t, good, r.Docs())

		r.Write("TABLE "+table, object{"expect": []string{"price > 0"}})
		require.Equal(r.t, 10, r.Run(3, "run", r.job).Owed, "the alert goes by this count")
		require.Regexp(r.t, `^10 rows: expectation not met: price > 0`, r.Type(0, "rejects list orders.yaml --by-cause"))
		require.Contains(r.t, r.Type(3, "explain orders.yaml --key 7"), "The document that it had stays")
		require.Equal(r.t, 20, r.countFound("price:>0"))

		r.SQLf("UPDATE %s SET price = IF(id = 7, 75, id * 10)", table)
		require.Contains(r.t, r.Type(0, "run orders.yaml"), "1 written")
		r.RequireIndexEquals("TABLE " + table)
		require.Empty(r.t, r.DeadLetters())
	},
	"Documents that were edited by hand": func(r *entry) {
		r.Write(priced(3, 0))
		r.Sync(r.job)
		r.Search("POST", r.Index+"/_update/2", `{"doc":{"price":"9"}}`)
		require.Contains(r.t, r.Type(3, "verify orders.yaml"), "1 different")
		r.Type(0, "verify orders.yaml --repair")
		r.RequireIndexEquals(priced(3, 0))
	},
}
