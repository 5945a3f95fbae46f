package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAQueryCountsFromItsSubmissionToItsEnd(t *testing.T) {
	trino := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch id, _ := io.ReadAll(r.Body); {
		case string(id) == "refused":
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Method == http.MethodPost:
			fmt.Fprintf(w, `{"id":%q,"nextUri":"more"}`, id)
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"id":%q}`, path.Base(r.URL.Path))
		}
	}))
	defer trino.Close()
	counter := startQueryCounter(trino.Listener.Addr().String())
	defer counter.Close()
	submit := func(ids ...string) {
		for _, id := range ids {
			_ = request(t.Context(), http.MethodPost, counter.URL+"/v1/statement", []byte(id), nil) // one is refused
		}
	}

	submit("refused", "q1", "q2", "q3")
	require.NoError(t, request(t.Context(), http.MethodGet, counter.URL+"/v1/statement/q1", nil, nil))
	require.NoError(t, request(t.Context(), http.MethodDelete, counter.URL+"/v1/query/q2", nil, nil))
	require.Equal(t, 3, counter.takeMost())
	submit("q4")
	require.Equal(t, 2, counter.takeMost())
}

func TestTheReportOfTicksJudgesThemByTheDocsBound(t *testing.T) {
	docs, err := os.ReadFile("../docs/guides/deployment.md")
	require.NoError(t, err)
	require.Contains(t, string(docs), fmt.Sprintf("at most %d queries in Trino at once", statedQueries))

	report := results{idleFleet: {{Rows: 100, Seconds: 600, Ticks: tickFigures{Missed: 1, MostQueries: 8, WorstLag: 121}}}}.report()
	for _, want := range []string{
		"100 idle jobs for 10 minutes: ticks missed | 1 | at most 0 | **no** |", "at once | 8 | at most 24 | yes |", "| 121 | at most 120 | **no** |",
	} {
		require.Contains(t, report, want)
	}
}
