package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// A fault staged on result pages would never be met if nextUri led past the proxy.
func TestTrinoPagesComeBackThroughTheProxy(t *testing.T) {
	e := newEnv(t)
	trino := e.ProxyTrino()
	_, reply, err := roundTrip("POST", trino.URL+"/v1/statement", "SELECT 1", http.Header{"X-Trino-User": {"e2e"}})
	require.NoError(t, err)
	next := decodeJSON[struct{ NextURI string }](t, reply).NextURI
	require.Contains(t, next, trino.URL)

	_, _, err = roundTrip("DELETE", next, "", http.Header{"X-Trino-User": {"e2e"}})
	require.NoError(t, err)
	require.Equal(t, "SELECT 1", trino.Take()[1].SQL)
}

func TestHarnessReadsBothSidesAlike(t *testing.T) {
	onBothServers(t, func(t *testing.T, e *env) {
		require.Zero(t, e.Count())
		e.Search("PUT", e.Index+"/_doc/a", `{"id":1,"big":9007199254740993,"trino2es":{"key":1}}`)
		require.Equal(t, map[string]object{"a": {"id": json.Number("1"), "big": json.Number("9007199254740993")}}, e.Docs())
		require.Equal(t, 1, e.Writes())
		e.RequireIndexEquals(e.View(numbered(1, "9007199254740993 AS big")).Query)
	})
}
