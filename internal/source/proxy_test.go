//go:build !short

package source

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

// proxyTrino stands in front of Trino. If they are set, send may change each request, and reply gives each reply's status and body.
func proxyTrino(t *testing.T, send func(*http.Request), reply func(response *http.Response, body []byte) (int, []byte)) Connection {
	t.Helper()
	target, err := url.Parse(localTrino.URL)
	require.NoError(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host // Trino makes the next page's address from it
			if send != nil {
				send(r.Out)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			// Every reply is read whole, as the proxy may cut a quick one short if it streams it.
			body, err := io.ReadAll(response.Body)
			if reply != nil {
				response.StatusCode, body = reply(response, body)
			}
			response.Header.Del("Content-Length")
			response.Body = io.NopCloser(bytes.NewReader(body))
			return err
		},
	})
	t.Cleanup(server.Close)
	return Connection{URL: server.URL, User: localTrino.User}
}
