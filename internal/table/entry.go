package table

import (
	"encoding/binary"
	"time"
)

// formatVersion covers both state and entry. A store of another version is rebuilt from the topic.
const formatVersion = 1

// state is what a store knows of its topic. It is written in the same batch as the entries.
type state struct {
	Version   int        `json:"version"`
	Identity  string     `json:"identity"`
	Positions []position `json:"positions"`
	// CurrentAt is a time before which every tombstone has been read.
	CurrentAt time.Time `json:"current_at"`
	// RetentionMillis is the lowest delete.retention.ms seen since CurrentAt.
	RetentionMillis int64 `json:"retention_ms"`
	// Mixed says that a key may be in two partitions, as when a record was not where Kafka's Java client would put it.
	Mixed bool `json:"mixed"`
	// Moved says that a key has been seen in two partitions.
	Moved    bool  `json:"moved"`
	NullKeys int64 `json:"null_keys"`
	// UnknownSchemas are the ids in keys that were stored as they came, as the registry lacked their schemas.
	UnknownSchemas []int `json:"unknown_schemas,omitempty"`
	// Annotated says that the store has every alias, and a note of every record that no lookup can use.
	Annotated bool `json:"annotated,omitzero"`
	// Unreadable says that there has been such a note.
	Unreadable bool `json:"unreadable,omitzero"`
}

type position struct {
	// Start is the partition's first offset when the store began to read it.
	Start int64 `json:"start"`
	Next  int64 `json:"next"`
	// Epoch is that of the leader which served the records before Next.
	Epoch int32 `json:"epoch"`
}

// entry is the last record of a key. A tombstone is kept until space is reclaimed, so that an
// older record of its key, read later from another partition, does not bring the key back.
type entry struct {
	partition int32
	millis    int64
	tombstone bool
	value     []byte
}

const (
	entryPrefix = 'e'
	// aliasPrefix is for a key's text. The entry's value is the key.
	aliasPrefix = 'a'
	// unreadablePrefix is for the key of a record that no lookup can use. The entry's value names the record's form.
	unreadablePrefix = 'u'
	stateKey         = "state"
)

func storedKey(buffer []byte, prefix byte, key []byte) []byte {
	return append(append(buffer, prefix), key...)
}

func (e entry) append(buffer []byte) []byte {
	head := uint64(e.partition) << 1
	if e.tombstone {
		head |= 1
	}
	return append(binary.AppendVarint(binary.AppendUvarint(buffer, head), e.millis), e.value...)
}

// parseEntry trusts its input, which has passed the store's checksum and version.
func parseEntry(data []byte) entry {
	head, n := binary.Uvarint(data)
	millis, m := binary.Varint(data[n:])
	return entry{partition: int32(head >> 1), tombstone: head&1 == 1, millis: millis, value: data[n+m:]}
}
