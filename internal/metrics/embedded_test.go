package metrics

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
)

func TestOnlyAJobThatEmbedsHasACountOfTexts(t *testing.T) {
	m := New()
	m.Rows("plain", run.Counts{Written: 5})
	m.Rows("products", run.Counts{Embedded: 3})
	m.Rows("products", run.Counts{Embedded: 4})
	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Contains(t, scrape.Body.String(), `trino2es_embedded_texts_total{job_name="products"} 7`)
	require.NotContains(t, scrape.Body.String(), `trino2es_embedded_texts_total{job_name="plain"}`)
}
