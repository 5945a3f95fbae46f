//go:build lake

package e2e

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// deltalake writes neither deletion vectors nor column mappings, so these tests write the log as Delta's protocol has it.

func (d *deltaTable) logFile(version int) string {
	return filepath.Join(d.Folder, "_delta_log", fmt.Sprintf("%020d.json", version))
}

// actions returns those of one sort in a commit.
func (d *deltaTable) actions(version int, sort string) (found []object) {
	t := d.env.t
	t.Helper()
	content, err := os.ReadFile(d.logFile(version))
	require.NoError(t, err)
	for line := range strings.Lines(string(content)) {
		if action := decodeJSON[map[string]object](t, []byte(line))[sort]; action != nil {
			found = append(found, action)
		}
	}
	return found
}

// commit writes one. It does not describe itself if operation is empty.
func (d *deltaTable) commit(version int, operation string, actions ...object) {
	t := d.env.t
	t.Helper()
	if operation != "" {
		actions = append(actions, object{"commitInfo": object{"timestamp": time.Now().UnixMilli(), "operation": operation}})
	}
	var lines strings.Builder
	for _, action := range actions {
		lines.WriteString(encodeJSON(t, action) + "\n")
	}
	require.NoError(t, os.WriteFile(d.logFile(version), []byte(lines.String()), 0o644))
}

func removalOf(file object) object {
	return object{"remove": object{
		"path": file["path"], "deletionTimestamp": time.Now().UnixMilli(), "dataChange": true, "deletionVector": file["deletionVector"],
	}}
}

// without returns a file with a deletion vector for one of its rows. The vector's UUID is a number below ten.
func (d *deltaTable) without(file object, row uint16, uuid int) object {
	const magic, cookie, headerBytes = 1681511377, 12346, 16
	// One bitmap of 32 bits, with one container of one value.
	bitmap, err := binary.Append(nil, binary.LittleEndian, struct {
		Magic                   uint32
		Bitmaps                 uint64
		Key, Cookie, Containers uint32
		High, Further           uint16
		Offset                  uint32
		Value                   uint16
	}{Magic: magic, Bitmaps: 1, Cookie: cookie, Containers: 1, Offset: headerBytes, Value: row})
	require.NoError(d.env.t, err)
	content := binary.BigEndian.AppendUint32([]byte{1}, uint32(len(bitmap)))
	content = binary.BigEndian.AppendUint32(append(content, bitmap...), crc32.ChecksumIEEE(bitmap))
	name := fmt.Sprintf("deletion_vector_00000000-0000-0000-0000-%012d.bin", uuid)
	require.NoError(d.env.t, os.WriteFile(filepath.Join(d.Folder, name), content, 0o644))

	thinned := maps.Clone(file)
	thinned["deletionVector"] = object{
		"storageType": "u", "pathOrInlineDv": fmt.Sprintf("%020d", uuid), "offset": 1, "sizeInBytes": len(bitmap), "cardinality": 1,
	}
	return thinned
}

func TestLakeDeltaShowsDeletionVectors(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	d := e.DeltaTable(partedRows(0, 49), byPart)
	query := "SELECT id, n FROM " + d.Name // Trino 434 cannot read the partition column of a file with a vector
	job := e.Job(query, freeDeletes)
	e.Sync(job)
	files, metadata := d.actions(0, "add"), d.actions(0, "metaData")[0]
	metadata["configuration"] = object{"delta.enableDeletionVectors": "true"}
	features := []string{"deletionVectors"}
	protocol := object{"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
	d.commit(1, "SET TBLPROPERTIES", object{"protocol": protocol}, object{"metaData": metadata})

	first := d.without(files[0], 1, 1)
	d.commit(2, "DELETE", removalOf(files[0]), object{"add": first})
	require.Equal(t, 1, e.requireCompared(job, query, "everything", "no change feed").Deleted)
	e.requireCompared(job, query, "nothing", "has no new commit")

	// The file keeps its name, its size, its time and its number of rows.
	d.commit(3, "RESTORE", removalOf(first), object{"add": files[0]})
	d.commit(4, "DELETE", removalOf(files[0]), object{"add": d.without(files[0], 2, 2)})
	result := e.requireCompared(job, query, "everything", "no change feed")
	require.Equal(t, []int{1, 1}, []int{result.Written, result.Deleted})

	d.commit(5, "DELETE", removalOf(files[1]))
	e.Sync(job)
	d.commit(6, "WRITE", object{"add": files[1]})
	require.Equal(t, 10, e.requireCompared(job, query, "keys", "covers id").Written)
}

func TestLakeDeltaFollowsMappedColumnsByTheirNames(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	rows := func(from, to int) string { return "SELECT id + 100 AS id, n, part FROM (" + partedRows(from, to) + ")" }
	d := e.DeltaTable(rows(0, 49), byPart)
	added := d.actions(d.Append(rows(50, 51)), "add")[0]
	metadata := d.actions(0, "metaData")[0]
	metadata["configuration"] = object{"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "3"}
	rename := func(id, n, part string) object {
		var fields []object
		for i, names := range [][2]string{{"id", id}, {"n", n}, {"part", part}} {
			mapping := object{"delta.columnMapping.id": i + 1, "delta.columnMapping.physicalName": names[0]}
			fields = append(fields, object{"name": names[1], "type": "long", "nullable": true, "metadata": mapping})
		}
		metadata["schemaString"] = encodeJSON(t, object{"type": "struct", "fields": fields})
		metadata["partitionColumns"] = []string{part}
		return object{"metaData": metadata}
	}
	// A plan now prints id for the column n, and n for id.
	protocol := object{"protocol": object{"minReaderVersion": 2, "minWriterVersion": 5}}
	d.commit(2, "RENAME COLUMN", protocol, rename("n", "id", "tenth"), removalOf(added))
	query := "SELECT id, n, tenth FROM " + d.Name
	job := e.Job(query, freeDeletes)
	e.Sync(job)

	d.commit(3, "WRITE", object{"add": added})
	require.Equal(t, 2, e.requireCompared(job, query, "keys", "id 50, 51").Written)
	// $history does not list this one.
	d.commit(4, "", removalOf(added))
	require.Equal(t, 2, e.requireCompared(job, query, "keys", "covers tenth").Deleted)
	d.commit(5, "RENAME COLUMN", rename("id", "n", "tenth"))
	require.Equal(t, 50, e.requireCompared(job, query, "everything", "its columns or its partitioning have changed").Written)
}
