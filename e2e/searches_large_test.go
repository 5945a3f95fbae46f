//go:build large

package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Only a load of over 250,000 rows changes the refresh interval of a live index.
func TestLargeLoadsGoOnUnderALeastRefreshInterval(t *testing.T) {
	e := newEnv(t)
	var refused atomic.Int32
	e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
		reply := refuseShortRefreshIntervals(r)
		if reply != nil {
			refused.Add(1)
		}
		return reply
	})
	e.Worker()
	const query = "SELECT a * 1000 + b AS id, a % 2 AS half FROM UNNEST(sequence(1, 501)) s(a), UNNEST(sequence(1, 500)) t(b)"
	for name, index := range map[string]string{e.Name: e.Index, e.Name + "_split": e.Index + "-{half}"} {
		refused.Store(0)
		e.Sync(e.Job(query, object{"name": name, "index": index}))
		require.NotZero(t, refused.Load())
	}
	e.Index += "*"
	e.requireEachFinds(2*250_500, `{"match_all":{}}`)
}

func TestLargeLoadsTurnOffTheFilterOnIDsUntilTheyEnd(t *testing.T) {
	const filter = "bloom_filter_for_id_field"
	onBothServers(t, func(t *testing.T, e *env) {
		var turnedOff atomic.Bool
		e.ProxySearch().Intercept(func(r *proxyRequest) *proxyReply {
			if strings.HasSuffix(r.Path, "/_settings") && bytes.Contains(r.Body, []byte(filter+`.enabled":"false"`)) {
				turnedOff.Store(true)
			}
			return nil
		})
		e.Worker()
		job := e.Job("SELECT a * 1000 + b AS id FROM UNNEST(sequence(1, 501)) s(a), UNNEST(sequence(1, 500)) t(b)")
		for _, command := range [][]string{{"run"}, {"backfill", "--rebuild", "--yes"}} {
			turnedOff.Store(false)
			require.Equal(t, 250_500, e.Run(0, append(command, job)...).Written)
			require.True(t, turnedOff.Load())
			_, settings := e.Settings()
			require.NotContains(t, fmt.Sprint(settings), filter)
		}
	})
}
