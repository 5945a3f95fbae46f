package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
)

func TestEveryRequestNamesTheRoutingGroup(t *testing.T) {
	var mu sync.Mutex
	groups := map[string]string{}
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		groups[r.Method+" "+r.URL.Path] = r.Header.Get("X-Trino-Routing-Group")
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"id":"q","nextUri":"http://%s/v1/statement/q/1"}`, r.Host)
			return
		}
		fmt.Fprint(w, `{"id":"q","nodeId":"n","stats":{"state":"FINISHED"}}`)
	}))
	defer gateway.Close()
	conn := Connection{URL: gateway.URL, User: "ann", RoutingGroup: "etl"}
	client, err := NewClient(conn, job.Job{Query: "SELECT 1"})
	require.NoError(t, err)
	defer client.Close()

	require.NoError(t, client.trino.Inspect(t.Context(), "SELECT 1", func([]byte) error { return nil }))
	_, err = CoordinatorID(t.Context(), conn)
	require.NoError(t, err)
	require.Equal(t, map[string]string{
		"POST /v1/statement": "etl", "GET /v1/statement/q/1": "etl", "GET /v1/query/q": "etl", "GET /v1/status": "etl",
	}, groups)
}
