package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// pollIndex searches Index until stop is called, which returns each answer that differed from the one before.
func (e *env) pollIndex() (stop func() []string) {
	ask := func() string {
		status, reply, err := roundTrip("GET", e.SearchURL+"/"+e.Index+"/_count", "", http.Header{})
		var answer struct {
			Count  int
			Shards struct{ Failed int } `json:"_shards"`
		}
		if err != nil || status != http.StatusOK || json.Unmarshal(reply, &answer) != nil || answer.Shards.Failed > 0 {
			return fmt.Sprintf("%d %s %v", status, reply, err)
		}
		return fmt.Sprint(answer.Count)
	}
	ctx, cancel := context.WithCancel(e.t.Context())
	answers, done := []string{ask()}, make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
			answers = append(answers, ask())
		}
	}()
	return func() []string {
		cancel()
		<-done
		return slices.Compact(append(answers, ask()))
	}
}

func TestAReaderSeesOnlyWholeIndicesDuringRebuilds(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		search := e.ProxySearch()
		e.Worker()
		fields := object{"settings": object{"refresh_interval": "7s"}, "pages_at_once": 1}
		job := func(rows int) string { return e.Job(numbered(rows), hashPages(rows, 3), oneAttempt, fields) }
		e.Sync(job(100))
		stop := e.pollIndex()

		refusal := e.Start("backfill", job(200), "--rebuild")
		require.NotZero(t, refusal.Wait())
		require.Contains(t, refusal.Stderr(), "--yes")
		require.Equal(t, []string{e.Index}, e.Indices())

		require.Equal(t, tally{Rows: 200, Written: 200}, e.Run(0, "backfill", job(200), "--rebuild", "--yes").tally)
		first, settings := e.Settings()
		require.NotEqual(t, e.Index, first, "the name is an alias now")
		require.Equal(t, "7s", settings["index.refresh_interval"])

		// The server may fail a search that is already on the plain index as it deletes it. An alias has no such moment.
		isFailure := func(answer string) bool { return strings.Contains(answer, " ") }
		answers := stop()
		require.LessOrEqual(t, len(answers), 3, answers)
		require.Equal(t, []string{"100", "200"}, slices.DeleteFunc(answers, isFailure))
		stop = e.pollIndex()

		// The second rebuild fails halfway, and goes on from there.
		search.FailWhen(bulksAfter(1))
		e.Run(1, "backfill", job(300), "--rebuild")
		search.Restore()
		resumed := e.Run(0, "resume", e.Name)
		require.Equal(t, 300, resumed.Rows)
		require.Positive(t, resumed.Unchanged)

		require.Equal(t, []string{"200", "300"}, stop())
		_, settings = e.Settings()
		require.Equal(t, "7s", settings["index.refresh_interval"])
		require.Contains(t, e.Indices(), first, "the generation before is kept")
		require.Equal(t, tally{Rows: 301, Written: 1, Unchanged: 300}, e.Sync(job(301)).tally)
		e.RequireIndexEquals(numbered(301))
	})
}

func TestARebuildLoadsFastAndSwapsOnlyAWholeIndex(t *testing.T) {
	e := newEnv(t)
	held := e.ProxySearch().Hold(bulksAfter(1))
	e.Worker()
	run := e.Start("backfill", e.Job(numbered(100), plainIDs, oneAttempt, hashPages(100, 2), object{"pages_at_once": 1}), "--rebuild", "--json")
	run.Await(held)

	filling := e.With(t)
	filling.Index = e.Indices()[0]
	_, settings := filling.Settings()
	require.Subset(t, settings, object{"index.refresh_interval": "-1", "index.number_of_replicas": "0"})

	// A document goes missing behind the run's back.
	for id := range filling.Docs() {
		e.Search("DELETE", filling.Index+"/_doc/"+id, "")
		break
	}
	held.Release()
	require.Contains(t, run.Result(1).Error, "99")
	require.Zero(t, e.Count())

	e.Run(0, "resume", e.Name)
	e.RequireIndexEquals(numbered(100))
	_, settings = e.Settings()
	require.NotEqual(t, "-1", settings["index.refresh_interval"])
}

func TestARebuildFromAnEmptySourceKeepsTheIndex(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	e.Run(0, "backfill", e.Job(numbered(5)), "--rebuild")

	require.Contains(t, e.Run(1, "backfill", e.Job(numbered(5)+" WHERE false"), "--rebuild").Error, "--allow-deletes")
	require.Equal(t, 5, e.Count())
}
