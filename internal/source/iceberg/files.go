package iceberg

import (
	"context"
	"fmt"
	"maps"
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

// PathColumn is the hidden column that names a row's file.
const PathColumn = "$path"

// The values of an entry's content and status.
const (
	dataFile        = 0
	positionDeletes = 1
	removedFile     = 2
)

// changedFile is a data file that some commits added, removed, or deleted rows from.
type changedFile struct {
	path string
	// rows counts those that came or went, and size is at least how many it ever had.
	rows, size       int64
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

	files := &versioned.Files{Column: sqltype.QuoteName(PathColumn), OnlyAdded: true}
	sizes := map[string]int64{}
	for _, file := range changed {
		files.Rows += file.rows
		files.OnlyAdded = files.OnlyAdded && !file.removed && !file.thinned
		files.Thinned = files.Thinned || file.thinned
		sizes[sqltype.Quote(file.path)] = file.size
	}
	for _, size := range sizes {
		files.Size += size
	}
	list := strings.Join(slices.Sorted(maps.Keys(sizes)), ", ")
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
	var largest int64
	namesEach := true
	err = t.trino.Query(ctx, t.entriesSQL(ids), func(values []any) error {
		file, isNamed := fileOfEntry(values)
		largest = max(largest, file.rows)
		if isOfCommits := values[0] != nil; isOfCommits {
			changed = append(changed, file)
			namesEach = namesEach && isNamed
		}
		return nil
	})
	for i, file := range changed {
		if file.thinned {
			changed[i].size = largest
		}
	}
	// Trino 434 has no $entries. 476 fails on it after a column is dropped, and on the files that PyIceberg writes.
	if statement.Refused(err) {
		return nil, nil
	}
	if err != nil || !namesEach || int64(len(changed)) < expected {
		return nil, err
	}
	return changed, nil
}

// entriesSQL gives a row for each entry of some snapshots. All other entries become one row of NULLs, which has the
// size of their largest file: an entry of deletes does not say how large the file is that it deletes from.
func (t Table) entriesSQL(snapshots []string) string {
	return fmt.Sprintf("SELECT IF(new, f.file_path), IF(new, f.content), IF(new, status), max(f.record_count), "+
		"IF(new, element_at(f.lower_bounds, %[1]s)), IF(new, element_at(f.upper_bounds, %[1]s)) "+
		"FROM (SELECT data_file AS f, status, snapshot_id IN (%[3]s) AS new FROM %[2]s) GROUP BY 1, 2, 3, 5, 6",
		pathField, t.sql("$entries"), strings.Join(snapshots, ", "))
}

// fileOfEntry returns the data file that an entry is about, and reports whether the entry names one. That of equality
// deletes does not, nor that of a deletion vector, or of position deletes from several files.
func fileOfEntry(values []any) (file changedFile, isNamed bool) {
	file.rows, _ = values[3].(int64)
	if values[1] == int64(dataFile) {
		file.path, _ = values[0].(string)
		file.size = file.rows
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
		file := changedFile{path: path, rows: most - least, size: most, thinned: least < most}
		file.removed = values[4] != int64(len(versions)-1)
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
