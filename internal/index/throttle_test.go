package index

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/fault"
)

func TestAmazonsThrottlingIsWaitedOut(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case requests.Add(1)%2 == 1:
			http.Error(w, "403 Request throttled due to too many requests "+r.URL.Path, http.StatusForbidden)
		case r.URL.Path == "/x/_mget" && len(body) == 0:
			http.Error(w, "the retry has lost its body", http.StatusForbidden)
		case r.URL.Path == "/x/_bulk":
			fmt.Fprint(w, `{"items":[{"index":{"status":201}}]}`)
		case r.URL.Path == "/_cluster/state/version":
			fmt.Fprint(w, `{"cluster_uuid":"one"}`)
		default:
			fmt.Fprint(w, `{}`)
		}
	}))
	defer server.Close()
	conn := Connection{URLs: []string{server.URL}}
	client, err := NewClient(conn, Observer{})
	require.NoError(t, err)
	defer client.Close()

	uuid, err := ClusterUUID(t.Context(), conn)
	require.NoError(t, err)
	require.Equal(t, "one", uuid)
	require.NoError(t, client.Indices().AwaitReplicas(t.Context(), "x"))
	require.EqualValues(t, 4, requests.Load())
	denials, err := client.Denials(t.Context(), "x", "")
	require.NoError(t, err)
	require.Empty(t, denials)
	op := &Op{Action: Put, ID: []byte("1"), Body: []byte("{}")}
	require.NoError(t, client.Documents("x").Write(t.Context(), Ingest{}, []*Op{op}))
	require.Equal(t, Created, op.Outcome)
}

func TestAnyOtherPlain403IsARefusal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "User: anonymous is not authorized", http.StatusForbidden)
	}))
	defer server.Close()
	_, err := ClusterUUID(t.Context(), Connection{URLs: []string{server.URL}})
	require.ErrorContains(t, err, "check the credentials")
	require.True(t, fault.IsPermanent(err))
}
