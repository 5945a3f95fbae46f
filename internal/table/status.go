package table

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	// Copies are the topic's stores in the data folder. Processes that run at the same time have one each.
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
		one := PartitionStatus{
			Partition: i,
			Keys:      v.keyCounts.keys[int32(i)],
			Bytes:     v.keyCounts.bytes[int32(i)],
			Offset:    offset,
			Lag:       max(0, p.end-offset),
		}
		s.Partitions = append(s.Partitions, one)
		s.Keys += one.Keys
		s.Bytes += one.Bytes
		s.Lag += one.Lag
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
		add("has keys in more than one partition, of which the latest timestamp counts; " +
			"a deleted key can come back once its tombstone is compacted")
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
