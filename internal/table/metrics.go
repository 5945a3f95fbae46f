package table

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	viewLabels      = []string{"brokers", "topic"}
	partitionLabels = []string{"brokers", "topic", "partition"}

	keysMetric  = prometheus.NewDesc("trino2es_table_keys", "Keys in a Kafka view, at the last count.", partitionLabels, nil)
	bytesMetric = prometheus.NewDesc("trino2es_table_bytes",
		"Length of the keys and values in a Kafka view, at the last count.", partitionLabels, nil)
	lagMetric   = prometheus.NewDesc("trino2es_table_lag", "Offsets that a Kafka view has yet to read.", partitionLabels, nil)
	diskMetric  = prometheus.NewDesc("trino2es_table_disk_bytes", "Disk space of a Kafka view.", viewLabels, nil)
	readyMetric = prometheus.NewDesc("trino2es_table_ready",
		"1 if a Kafka view can be read, 0 while it is restored or has lost its broker.", viewLabels, nil)
	nullKeysMetric = prometheus.NewDesc("trino2es_table_null_keys", "Records that a Kafka view skipped for having no key.", viewLabels, nil)
)

// Describe implements prometheus.Collector.
func (vs *Views) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{keysMetric, bytesMetric, lagMetric, diskMetric, readyMetric, nullKeysMetric} {
		out <- metric
	}
}

// Collect implements prometheus.Collector. It waits for neither broker nor store.
func (vs *Views) Collect(out chan<- prometheus.Metric) {
	// Two connections to one topic would give the same labels twice, which fails the whole scrape.
	views := map[[2]string]*View{}
	vs.mu.Lock()
	for key, v := range vs.open {
		if labels := [2]string{key.cluster, key.topic}; views[labels] == nil || v.failure.Load() == nil {
			views[labels] = v
		}
	}
	vs.mu.Unlock()
	for labels, v := range views {
		gauge := func(metric *prometheus.Desc, value int64, more ...string) {
			out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), append(labels[:], more...)...)
		}
		s := v.status.Load()
		var ready int64
		if v.failure.Load() == nil {
			ready = 1
		}
		gauge(readyMetric, ready)
		gauge(diskMetric, s.DiskBytes)
		gauge(nullKeysMetric, s.NullKeys)
		for _, p := range s.Partitions {
			number := strconv.Itoa(p.Partition)
			gauge(keysMetric, p.Keys, number)
			gauge(bytesMetric, p.Bytes, number)
			gauge(lagMetric, p.Lag, number)
		}
	}
}
