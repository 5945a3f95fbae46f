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

// entry is a file that some commit added or removed.
type entry struct {
	path    string
	content int64
	removed bool
	rows    int64
	// first and last bound the paths of the files that a file of position deletes applies to. They may be empty.
	first, last string
}

// files returns those in which some commits added or deleted rows, or nil if the table's metadata does not tell.
//
// It reads only $entries, which has the current snapshot's files. That forgets a file which an earlier commit removed,
// and the commits' summaries show when it has. $all_entries would not, but Trino builds that in its coordinator's memory
// from the table's whole history.
func (t Table) files(ctx context.Context, commits log) (*versioned.Files, error) {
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
	entries, err := t.entries(ctx, ids)
	// Trino 434 has no $entries. 476 fails on it after a column is dropped, and on the files that PyIceberg writes.
	if statement.Refused(err) {
		return nil, nil
	}
	if err != nil || int64(len(entries)) < expected {
		return nil, err
	}
	return filesOf(entries), nil
}

func (t Table) entries(ctx context.Context, snapshots []string) (entries []entry, err error) {
	sql := fmt.Sprintf("SELECT DISTINCT data_file.file_path, data_file.content, status, data_file.record_count, "+
		"element_at(data_file.lower_bounds, %[1]s), element_at(data_file.upper_bounds, %[1]s) FROM %[2]s WHERE snapshot_id IN (%[3]s)",
		pathField, t.sql("$entries"), strings.Join(snapshots, ", "))
	err = t.trino.Query(ctx, sql, func(values []any) error {
		e := entry{removed: values[2] == int64(removedFile)}
		e.path, _ = values[0].(string)
		e.content, _ = values[1].(int64)
		e.rows, _ = values[3].(int64)
		e.first, _ = values[4].(string)
		e.last, _ = values[5].(string)
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

func filesOf(entries []entry) *versioned.Files {
	files := &versioned.Files{Column: `"$path"`, OnlyAdded: true}
	var paths []string
	var spans [][2]string
	deletesAnywhere := false
	for _, e := range entries {
		files.Rows += e.rows
		files.OnlyAdded = files.OnlyAdded && e.content == dataFile && !e.removed
		files.Thinned = files.Thinned || e.content != dataFile
		switch {
		case e.content == dataFile:
			paths = append(paths, sqltype.Quote(e.path))
		case e.content != positionDeletes || e.first == "" || e.last == "":
			deletesAnywhere = true
		case e.first == e.last:
			paths = append(paths, sqltype.Quote(e.first))
		default:
			spans = append(spans, [2]string{sqltype.Quote(e.first), sqltype.Quote(e.last)})
		}
	}
	list := strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), ", ")
	if len(list) > maxPathBytes {
		return nil
	}
	// Trino plans a long chain of conditions slowly.
	const maxSpans = 50
	files.Among = func(file string) string {
		if deletesAnywhere || len(spans) > maxSpans {
			return "true"
		}
		conditions := []string{"false"}
		if list != "" {
			conditions = []string{file + " IN (" + list + ")"}
		}
		for _, span := range spans {
			conditions = append(conditions, fmt.Sprintf("%s BETWEEN %s AND %s", file, span[0], span[1]))
		}
		return "(" + strings.Join(conditions, " OR ") + ")"
	}
	return files
}
