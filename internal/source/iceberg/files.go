package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

const (
	// maxPathBytes keeps a statement that lists files well below the million characters that Trino takes by default.
	maxPathBytes = 500_000
	// maxFiles is more than that many bytes can list.
	maxFiles = 10_000
	// pathField is the field id under which a file of position deletes has bounds for the files that it deletes from.
	pathField = "2147483546"
)

// The values of an entry's content and status.
const (
	dataFile        = 0
	positionDeletes = 1
	removedFile     = 2
)

// changedFile is a data file that some commits added, removed, or deleted rows from.
type changedFile struct {
	path string
	// rows counts those that came or went.
	rows             int64
	removed, thinned bool
}

// files returns those in which some commits added or deleted rows, or nil if they are too many to list. versions are
// the snapshots that will be compared, each of which came from the one before.
func (t Table) files(ctx context.Context, commits log, versions []string) (*versioned.Files, error) {
	changed, err := t.filesByEntries(ctx, commits)
	if err == nil && changed == nil && len(versions) <= maxVersions {
		changed, err = t.filesByCounts(ctx, versions)
	}
	if err != nil || changed == nil || len(changed) > maxFiles {
		return nil, err
	}

	files := &versioned.Files{Column: `"$path"`, OnlyAdded: true}
	var paths []string
	for _, file := range changed {
		files.Rows += file.rows
		files.OnlyAdded = files.OnlyAdded && !file.removed && !file.thinned
		files.Thinned = files.Thinned || file.thinned
		paths = append(paths, sqltype.Quote(file.path))
	}
	list := strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), ", ")
	if len(list) > maxPathBytes {
		return nil, nil
	}
	files.Among = func(file string) string { return file + " IN (" + list + ")" }
	return files, nil
}

// filesByEntries asks the table's metadata, and returns nil if that does not tell.
//
// It reads only $entries, which has the current snapshot's files. That forgets a file which an earlier commit removed,
// and the commits' summaries show when it has. $all_entries would not, but Trino builds that in its coordinator's memory
// from the table's whole history.
func (t Table) filesByEntries(ctx context.Context, commits log) (changed []changedFile, err error) {
	var ids []string
	var expected int64
	for _, s := range commits {
		if s.files < 0 {
			return nil, nil
		}
		ids = append(ids, s.id)
		expected += s.files
	}
	if expected > maxFiles {
		return nil, nil
	}
	sql := fmt.Sprintf("SELECT DISTINCT data_file.file_path, data_file.content, status, data_file.record_count, "+
		"element_at(data_file.lower_bounds, %[1]s), element_at(data_file.upper_bounds, %[1]s) FROM %[2]s WHERE snapshot_id IN (%[3]s)",
		pathField, t.sql("$entries"), strings.Join(ids, ", "))
	namesEach := true
	err = t.trino.Query(ctx, sql, func(values []any) error {
		file, isNamed := fileOfEntry(values)
		changed = append(changed, file)
		namesEach = namesEach && isNamed
		return nil
	})
	// Trino 434 has no $entries. 476 fails on it after a column is dropped, and on the files that PyIceberg writes.
	if statement.Refused(err) {
		return nil, nil
	}
	if err != nil || !namesEach || int64(len(changed)) < expected {
		return nil, err
	}
	return changed, nil
}

// fileOfEntry returns the data file that an entry is about, and reports whether the entry names one. That of equality
// deletes does not, nor that of a deletion vector, or of position deletes from several files.
func fileOfEntry(values []any) (file changedFile, isNamed bool) {
	file.rows, _ = values[3].(int64)
	if values[1] == int64(dataFile) {
		file.path, _ = values[0].(string)
		file.removed = values[2] == int64(removedFile)
		return file, true
	}
	file.path, _ = values[4].(string)
	file.thinned = true
	return file, values[1] == int64(positionDeletes) && file.path != "" && values[5] == file.path
}

// filesByCounts needs no metadata. A file never gains rows, so it has changed if and only if their number has.
// To count them, Trino opens each file, but reads no column other than those of equality deletes.
func (t Table) filesByCounts(ctx context.Context, versions []string) (changed []changedFile, err error) {
	counted := make([]string, len(versions))
	for i, version := range versions {
		table, err := t.At(version)
		if err != nil {
			return nil, err
		}
		counted[i] = fmt.Sprintf(`SELECT "$path" AS path, count(*) AS n, %d AS version FROM %s GROUP BY 1`, i, table)
	}
	sql := fmt.Sprintf("SELECT path, min(n), max(n), min(version), max(version) FROM (%s) GROUP BY path "+
		"HAVING min(n) < max(n) OR count(*) < %d LIMIT %d", strings.Join(counted, " UNION ALL "), len(versions), maxFiles+1)
	err = t.trino.Query(ctx, sql, func(values []any) error {
		path, _ := values[0].(string)
		least, _ := values[1].(int64)
		most, _ := values[2].(int64)
		added := values[3] != int64(0)
		file := changedFile{path: path, rows: most - least, removed: values[4] != int64(len(versions)-1), thinned: least < most}
		if added || file.removed {
			file.rows = most
		}
		changed = append(changed, file)
		return nil
	})
	if statement.Refused(err) { // whatever is wrong will show when the snapshots are compared whole
		return nil, nil
	}
	return changed, err
}
