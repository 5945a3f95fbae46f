package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// greeting is what Spark's connector needs of GET /, which the local stack's minimal Elasticsearch does not answer.
const greeting = `{"name":"local","cluster_name":"elasticsearch","cluster_uuid":"local",` +
	`"version":{"number":"8.19.4","build_flavor":"default"},"tagline":"You Know, for Search"}`

// startFront starts a proxy that gives the greeting. Every contender writes through it, so that all pay the same for it.
func startFront() *httptest.Server {
	server, _ := url.Parse(searchURL) // it is a constant
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 16, DisableCompression: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0) // the contender sees the failure
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			// Otherwise a quick reply closes the request's body under the proxy, which then cuts that reply short.
			_ = http.NewResponseController(w).EnableFullDuplex() // this server supports it
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Elastic-Product", "Elasticsearch")
		_, _ = io.WriteString(w, greeting)
	}))
}
