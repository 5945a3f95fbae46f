package host

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/client"
)

const sdkHelp = "Reported by the Temporal SDK."

// sdkMetrics passes the SDK's metrics to Prometheus, under the names that Temporal's dashboards use.
type sdkMetrics struct {
	series *sdkSeries
	tags   prometheus.Labels
}

// sdkSeries is an unchecked collector, because the SDK gives one name different sets of tags.
type sdkSeries struct{ byKey sync.Map }

func (*sdkSeries) Describe(chan<- *prometheus.Desc) {}

func (s *sdkSeries) Collect(out chan<- prometheus.Metric) {
	for _, series := range s.byKey.Range {
		series.(prometheus.Collector).Collect(out)
	}
}

func newSDKMetrics(registry prometheus.Registerer) client.MetricsHandler {
	series := &sdkSeries{}
	registry.MustRegister(series)
	return sdkMetrics{series, prometheus.Labels{}}
}

func (h sdkMetrics) WithTags(tags map[string]string) client.MetricsHandler {
	h.tags = maps.Clone(h.tags)
	maps.Copy(h.tags, tags)
	return h
}

func (h sdkMetrics) Counter(name string) client.MetricsCounter {
	name = strings.TrimSuffix(name, "_total") + "_total"
	return sdkCounter{findSeries(h, name, func() prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: sdkHelp, ConstLabels: h.tags})
	})}
}

func (h sdkMetrics) Gauge(name string) client.MetricsGauge {
	return sdkGauge{findSeries(h, name, func() prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: sdkHelp, ConstLabels: h.tags})
	})}
}

func (h sdkMetrics) Timer(name string) client.MetricsTimer {
	name += "_seconds"
	return sdkTimer{findSeries(h, name, func() prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: name, Help: sdkHelp, ConstLabels: h.tags, Buckets: prometheus.ExponentialBuckets(0.005, 4, 10),
		})
	})}
}

func findSeries[T prometheus.Collector](h sdkMetrics, name string, create func() T) T {
	key := fmt.Sprintf("%s%q", name, h.tags) // fmt sorts a map's keys
	series, ok := h.series.byKey.Load(key)
	if !ok {
		series, _ = h.series.byKey.LoadOrStore(key, create())
	}
	return series.(T)
}

type (
	sdkCounter struct{ counter prometheus.Counter }
	sdkGauge   struct{ gauge prometheus.Gauge }
	sdkTimer   struct{ histogram prometheus.Histogram }
)

func (c sdkCounter) Inc(n int64)          { c.counter.Add(float64(max(n, 0))) }
func (g sdkGauge) Update(value float64)   { g.gauge.Set(value) }
func (t sdkTimer) Record(d time.Duration) { t.histogram.Observe(d.Seconds()) }
