package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// indexedMillis returns the instant that the server indexed for each of the fields, by document id.
func indexedMillis(t *testing.T, e *env, fields []string) map[string]map[string][]string {
	e.Search("POST", e.Index+"/_refresh", "")
	var wanted []object
	for _, field := range fields {
		wanted = append(wanted, object{"field": field, "format": "epoch_millis"})
	}
	found := decodeJSON[struct {
		Hits struct {
			Hits []struct {
				ID     string `json:"_id"`
				Fields map[string][]string
			}
		}
	}](t, e.Search("POST", e.Index+"/_search", encodeJSON(t, object{"docvalue_fields": wanted})))
	millis := map[string]map[string][]string{}
	for _, hit := range found.Hits.Hits {
		millis[hit.ID] = hit.Fields
	}
	return millis
}

func TestTheFirstAndLastInstantsAreIndexedInAnyZone(t *testing.T) {
	clocks := []time.Time{time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)}
	// How far each zone is ahead of UTC at those two times. In year 1 cities keep their local mean time.
	zones := map[string][]string{
		"America/New_York": {"-4h56m2s", "-5h"},
		"Asia/Shanghai":    {"8h5m43s", "8h"},
		"-14:00":           {"-14h", "-14h"},
	}
	fields := []string{"at", "zoned", "list", "pair.at", "pair.zoned", "by_name.k"}
	mappings := object{"properties": object{"by_name": object{"type": "object", "properties": object{"k": object{"type": "date"}}}}}
	onBothServers(t, func(t *testing.T, e *env) {
		e.Worker()
		for zone, offsets := range zones {
			e.Index = e.Name + "_" + strings.ToLower(zone[1:3])
			var rows []string
			want := map[string]map[string][]string{}
			for i, clock := range clocks {
				rows = append(rows, fmt.Sprintf("(%d, TIMESTAMP '%s', TIMESTAMP '%[2]s %s')", i, clock.Format(time.DateTime), zone))
				offset, err := time.ParseDuration(offsets[i])
				require.NoError(t, err)
				want[fmt.Sprint(i)] = map[string][]string{}
				for _, field := range fields {
					want[fmt.Sprint(i)][field] = []string{fmt.Sprint(clock.Add(-offset).UnixMilli())}
				}
			}
			job := e.Job(`SELECT *, ARRAY[at] AS list, CAST(ROW(at, zoned) AS ROW(at timestamp, zoned timestamp with time zone)) AS pair,
				MAP(ARRAY['k'], ARRAY[zoned]) AS by_name FROM (VALUES `+strings.Join(rows, ", ")+") t(id, at, zoned)",
				plainIDs, object{"time_zone": zone, "mappings": mappings, "page_by": "zoned", "page_rows": 1})

			require.Equal(t, tally{Rows: 2, Written: 2}, e.Sync(job).tally, zone)
			require.Equal(t, want, indexedMillis(t, e, fields), zone)
			if zone == "America/New_York" {
				require.Equal(t, "9999-12-31T23:59:59-05:00", e.Docs()["1"]["at"])
				require.Equal(t, tally{Rows: 2, Unchanged: 2}, e.Sync(job).tally)
				e.Run(0, "verify", job)
			}
		}
	})
}
