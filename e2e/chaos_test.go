package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	chaosRows = 3000
	// killEvery is how many rounds pass between those that kill servers, as a JVM is slow to start.
	killEvery = 26
)

// chaos is one job, the things that can happen to it, and the dice.
type chaos struct {
	*env
	dice   *rand.Rand
	table  string
	lastID int
	worker *process
	search *httpProxy
	// servers are by their names in dev/stack.
	servers map[string]cuttable
}

type cuttable interface {
	Cut()
	Restore()
}

// TestChaos is described in docs/testing.md.
func TestChaos(t *testing.T) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("CHAOS_ROUNDS"), "2"))
	require.NoError(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("CHAOS_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	killsServers := os.Getenv("CHAOS_KILL_SERVERS") != ""
	if !killsServers {
		t.Parallel()
	}

	e := newEnvOn(t, searchURL)
	c := &chaos{env: e, dice: rand.New(rand.NewPCG(seed, 0)), lastID: chaosRows, search: e.ProxySearch()}
	searchServer := map[string]string{localOpenSearch: "opensearch", localElasticsearch: "elasticsearch"}[searchURL]
	require.False(t, killsServers && searchServer == "", "only the servers of dev/stack can be killed")
	searchServer = cmp.Or(searchServer, "search")
	c.servers = map[string]cuttable{"trino": e.ProxyTrino(), searchServer: c.search, "temporal": e.ProxyTemporal()}
	c.table = e.Table("WITH (partitioning = ARRAY['day']) AS " +
		numbered(chaosRows, "date_add('day', id % 30, DATE '2024-01-01') AS day", "CAST('first' AS varchar) AS note"))
	c.worker = e.FastWorker()
	query := "SELECT * FROM " + c.table

	// Victims come from a shuffled deck, so that even two rounds meet all four.
	var deck []string
	for round := 1; round <= rounds; round++ {
		if len(deck) == 0 {
			deck = []string{"worker", "trino", searchServer, "temporal"}
			c.dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		paging := []object{hashPages(chaosRows, 6), {"page_by": "day", "page_rows": 500}}[c.dice.IntN(2)]
		job := e.Job(query, paging, object{"pages_at_once": 2})
		command := [][]string{{"run"}, {"backfill"}, {"backfill", "--rebuild", "--yes"}}[c.dice.IntN(3)]
		t.Logf("round %d of seed %d: %v with %v", round, seed, command, paging)

		c.SQLf("UPDATE %s SET note = 'round %d' WHERE id %% 3 = %d", c.table, round, c.dice.IntN(3))
		held := c.search.Hold(bulksAfter(c.dice.IntN(500)))
		run := e.Start(append(command, job)...)
		run.Await(held)
		c.changeSource()
		held.Release()
		for _, victim := range deck[:2] {
			time.Sleep(time.Duration(c.dice.IntN(300)) * time.Millisecond)
			c.strike(victim, killsServers && (round-1)%killEvery < 2)
		}
		deck = deck[2:]
		t.Logf("  the command ended with status %d", run.Wait())
		e.Eventually("the disturbed run to end", func() bool { return !e.IsRunning() })

		t.Logf("  quiet run: %+v", e.Sync(job).tally)
		e.RequireIndexEquals(query)
	}
}

// changeSource deletes rows, moves some to another page, and adds new ones, in one commit. It deletes
// fewer than max_deletes allows by default.
func (c *chaos) changeSource() {
	c.lastID += 100
	c.SQLf(`MERGE INTO %s t USING (%s WHERE id %% 40 IN (%d, %d) OR id > %d) s ON t.id = s.id
		WHEN MATCHED AND t.id %% 2 = 0 THEN DELETE
		WHEN MATCHED THEN UPDATE SET day = IF(t.id %% 7 > 0, date_add('day', %d, DATE '2024-01-01')), note = NULL
		WHEN NOT MATCHED THEN INSERT VALUES (s.id, date_add('day', s.id %% 30, DATE '2024-01-01'), 'new')`,
		c.table, numbered(c.lastID), 2*c.dice.IntN(20), 2*c.dice.IntN(20)+1, c.lastID-100, c.dice.IntN(30))
}

func (c *chaos) strike(victim string, kill bool) {
	outage := time.Duration(500+c.dice.IntN(2500)) * time.Millisecond
	did := fmt.Sprint("cut off for ", outage)
	running := c.IsRunning()
	switch {
	case victim == "worker":
		did = "killed"
		c.worker.Kill()
		c.worker = c.FastWorker()
	case kill:
		did = "killed"
		for _, verb := range []string{"kill", "up"} {
			output, err := exec.Command("../dev/stack", verb, victim).CombinedOutput()
			require.NoError(c.t, err, "%s", output)
		}
	default:
		c.servers[victim].Cut()
		time.Sleep(outage)
		c.servers[victim].Restore()
	}
	c.t.Logf("  %s %s (run in progress: %t)", victim, did, running)
}
