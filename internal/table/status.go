package table

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Status describes a view.
type Status struct {
	Topic string `json:"topic"`
	Keys  int64  `json:"keys"`
	// Bytes is the length of the keys and values; DiskBytes is the space that the view takes.
	Bytes     int64 `json:"bytes"`
	DiskBytes int64 `json:"disk_bytes"`
	Lag       int64 `json:"lag"`
	// NullKeys counts the records that were skipped for having no key.
	NullKeys   int64             `json:"null_keys"`
	Partitions []PartitionStatus `json:"partitions"`
	// Copies are the topic's stores in the data folder: one for each process that used it at one time.
	Copies   []Copy   `json:"copies"`
	Warnings []string `json:"warnings"`
}

// PartitionStatus is one partition's share of a view.
type PartitionStatus struct {
	Partition int   `json:"partition"`
	Keys      int64 `json:"keys"`
	Bytes     int64 `json:"bytes"`
	// Offset is the next one to be read, and Lag the number of offsets from there to the end.
	Offset int64 `json:"offset"`
	Lag    int64 `json:"lag"`
}

// Copy is a store on disk.
type Copy struct {
	Path      string `json:"path"`
	DiskBytes int64  `json:"disk_bytes"`
}

// publish makes the follower's knowledge available to other goroutines.
func (v *View) publish(l layout) {
	state := v.store.state
	s := &Status{Topic: v.topic.name, NullKeys: state.NullKeys, Warnings: v.warnings()}
	s.DiskBytes, _ = v.store.size() // a store that has failed says so where it is read or written
	for i, p := range l.partitions {
		offset := p.start
		if i < len(state.Positions) {
			offset = state.Positions[i].Next
		}
		one := PartitionStatus{Partition: i, Keys: v.census.keys[int32(i)], Bytes: v.census.bytes[int32(i)], Offset: offset, Lag: max(0, p.end-offset)}
		s.Partitions = append(s.Partitions, one)
		s.Keys, s.Bytes, s.Lag = s.Keys+one.Keys, s.Bytes+one.Bytes, s.Lag+one.Lag
	}
	v.status.Store(s)
}

func (v *View) warnings() []string {
	var warnings []string
	add := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("topic %q ", v.topic.name)+fmt.Sprintf(format, args...))
	}
	switch policy := v.settings.policy; {
	case !v.settings.known:
		add("does not show its settings, so delete.retention.ms is taken to be a day; grant the DescribeConfigs right on it")
	case !strings.Contains(policy, "compact"):
		add("is not compacted (cleanup.policy=%s), so Kafka drops its keys as they age; set cleanup.policy=compact", policy)
	case strings.Contains(policy, "delete"):
		add("has cleanup.policy=%s, so Kafka drops its keys as they age; set cleanup.policy=compact", policy)
	}
	if n := v.store.state.NullKeys; n > 0 {
		add("has records with no key, which are skipped: %d", n)
	}
	if v.store.state.Moved {
		add("has keys in more than one partition, of which the latest timestamp counts; a deleted key can come back once its tombstone is compacted")
	}
	return warnings
}

// copiesIn measures folders that other processes are changing, so it passes over what has gone.
func copiesIn(dir string) []Copy {
	var copies []Copy
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		c := Copy{Path: filepath.Join(dir, folder.Name())}
		_ = filepath.Walk(c.Path, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				c.DiskBytes += info.Size()
			}
			return nil
		})
		copies = append(copies, c)
	}
	return copies
}

var (
	viewLabels      = []string{"brokers", "topic"}
	partitionLabels = []string{"brokers", "topic", "partition"}

	keysMetric     = prometheus.NewDesc("trino2es_table_keys", "Keys in a Kafka view, at the last count.", partitionLabels, nil)
	bytesMetric    = prometheus.NewDesc("trino2es_table_bytes", "Length of the keys and values in a Kafka view, at the last count.", partitionLabels, nil)
	lagMetric      = prometheus.NewDesc("trino2es_table_lag", "Offsets that a Kafka view has yet to read.", partitionLabels, nil)
	diskMetric     = prometheus.NewDesc("trino2es_table_disk_bytes", "Disk space of a Kafka view.", viewLabels, nil)
	readyMetric    = prometheus.NewDesc("trino2es_table_ready", "1 if a Kafka view can be read, 0 while it is restored or has lost its broker.", viewLabels, nil)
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
