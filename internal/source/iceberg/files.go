package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

const (
	// maxFiles bounds the files that commits may have touched and still be followed.
	maxFiles = 100_000
	// maxUnboundedFiles bounds those among them that must be read, as they have no bounds.
	maxUnboundedFiles = 1000
	// pathField is the field id under which a file of position deletes says whose rows it deletes.
	pathField = "2147483546"
)

// changes are the snapshots of a table since history.From.
type changes struct {
	table     Table
	history   versioned.History
	snapshots []snapshot
}

// Bounds returns a column's bounds in each file in which the commits added or deleted rows.
func (c changes) Bounds(ctx context.Context, column versioned.Column) ([]versioned.Bounds, error) {
	files, err := c.touchedFiles(ctx, column)
	if err != nil || len(files.unbounded) == 0 {
		return files.bounds, err
	}
	// Rows that a compaction has moved, or that came and went during the last run, are at neither end of the history.
	compacted := slices.ContainsFunc(c.snapshots, snapshot.isCompaction)
	changedDuringLastRun := c.history.To != c.history.From
	if compacted || changedDuringLastRun || len(files.unbounded) > maxUnboundedFiles {
		return nil, fmt.Errorf("its files have no bounds for %s", column.Name)
	}
	for _, id := range []string{c.history.From, c.history.Now} {
		if err := c.table.readBounds(ctx, &files, column, id); err != nil {
			return nil, c.table.unreadable(err)
		}
	}
	return files.bounds, nil
}

// touchedFiles are the data files in which some commits added or deleted rows.
type touchedFiles struct {
	// bounds leave out the files that have only NULL in the column.
	bounds []versioned.Bounds
	// unbounded are the paths of those whose metadata has no bounds for the column.
	unbounded []string
	// entries counts the files, of deletes too, that the commits themselves added and removed.
	entries int64
}

func (f *touchedFiles) add(low, high string, t sqltype.Type) error {
	from, lowErr := sqltype.ParsePoint(low, t)
	to, highErr := sqltype.ParsePoint(high, t)
	f.bounds = append(f.bounds, versioned.Bounds{Low: from, High: to})
	return errors.Join(lowErr, highErr)
}

// touchedFiles fails if it finds fewer files than the commits' summaries count.
func (c changes) touchedFiles(ctx context.Context, column versioned.Column) (touchedFiles, error) {
	var ids []string
	var expected int64
	for _, s := range c.snapshots {
		if s.files < 0 {
			return touchedFiles{}, fmt.Errorf("a commit to %s does not say how many files it changed", c.table.name)
		}
		if s.changesRows() {
			ids = append(ids, s.id)
			expected += s.files
		}
	}
	// The current snapshot's entries are far fewer, but forget what any earlier commit removed.
	metadataTables := []string{"$entries", "$all_entries"}
	onlyAppends := !slices.ContainsFunc(c.snapshots, func(s snapshot) bool { return s.operation != "append" })
	if len(c.snapshots) > 1 && !onlyAppends {
		metadataTables = []string{"$all_entries"}
	}
	for _, entries := range metadataTables {
		found, err := c.table.listFiles(ctx, entries, ids, column)
		if err != nil || found.entries >= expected {
			return found, err
		}
	}
	return touchedFiles{}, fmt.Errorf("the metadata of %s no longer lists every file of its new commits", c.table.name)
}

// listFiles looks for some snapshots' files in a metadata table of manifest entries.
func (t Table) listFiles(ctx context.Context, entries string, snapshots []string, column versioned.Column) (touchedFiles, error) {
	// A window cannot sort rows that have NULL in them, so the partition is hashed.
	const partition = "checksum(data_file.partition) OVER (ROWS CURRENT ROW)"
	found, err := t.readEntries(ctx, entriesSQL(t.sql(entries), snapshots, column.ID, partition), column.Type())
	neverPartitioned := statement.FailedWith(err, "COLUMN_NOT_FOUND", "INVALID_COLUMN_REFERENCE")
	if neverPartitioned {
		found, err = t.readEntries(ctx, entriesSQL(t.sql(entries), snapshots, column.ID, "0"), column.Type())
	}
	if statement.Failed(err) {
		return found, t.unreadable(err)
	}
	return found, err
}

// entriesSQL selects the files that some snapshots added or removed. A file of deletes has no bounds
// of its own, so it stands for the data file that it names, or else for all those of its partition.
// An entry's content is 0 for data, 1 for position deletes and 2 for equality deletes.
func entriesSQL(entries string, snapshots []string, fieldID, partition string) string {
	return fmt.Sprintf(`SELECT is_new, content, path, low, high, all_null, content = 2 AND unpartitioned FROM (
SELECT *, count(*) OVER (PARTITION BY spec) = count(*) OVER (PARTITION BY spec, part) AS unpartitioned,
  bool_or(is_new AND content > 0) OVER (PARTITION BY coalesce(target, path))
  OR bool_or(is_new AND content > 0 AND target IS NULL) OVER (PARTITION BY spec, part) AS has_deletes FROM (
SELECT status > 0 AND snapshot_id IN (%[2]s) AS is_new,
  data_file.content AS content, data_file.file_path AS path, data_file.spec_id AS spec, %[4]s AS part,
  element_at(data_file.lower_bounds, %[3]s) AS low, element_at(data_file.upper_bounds, %[3]s) AS high,
  element_at(data_file.null_value_counts, %[3]s) = data_file.record_count AS all_null,
  IF(element_at(data_file.lower_bounds, %[5]s) = element_at(data_file.upper_bounds, %[5]s),
    element_at(data_file.lower_bounds, %[5]s)) AS target
FROM %[1]s)) WHERE is_new OR (content = 0 AND has_deletes)`, entries, strings.Join(snapshots, ", "), fieldID, partition, pathField)
}

func (t Table) readEntries(ctx context.Context, sql string, boundType sqltype.Type) (found touchedFiles, err error) {
	seen := 0
	err = t.trino.Query(ctx, sql, func(values []any) error {
		isNew := values[0] == true
		content, _ := values[1].(int64)
		path, _ := values[2].(string)
		low, hasLow := values[3].(string)
		high, hasHigh := values[4].(string)
		allNull := values[5] == true
		deletesAnywhere := values[6] == true

		seen++
		if isNew {
			found.entries++
		}
		switch isData := content == 0; {
		case seen > maxFiles:
			return fmt.Errorf("the new commits to %s touch more than %d files", t.name, maxFiles)
		case deletesAnywhere:
			return fmt.Errorf("a commit to %s deletes rows by their values, in any partition", t.name)
		case !isData || allNull:
			return nil
		case !hasLow || !hasHigh:
			found.unbounded = append(found.unbounded, path)
			return nil
		}
		return found.add(low, high, boundType)
	})
	return found, err
}

// readBounds reads the files whose metadata has no bounds, as of a snapshot, and adds theirs.
func (t Table) readBounds(ctx context.Context, files *touchedFiles, column versioned.Column, snapshotID string) error {
	paths := make([]string, len(files.unbounded))
	for i, path := range files.unbounded {
		paths[i] = sqltype.Quote(path)
	}
	name := sqltype.QuoteName(column.Name)
	boundType := column.Type()
	sql := fmt.Sprintf(`SELECT %s, %s FROM %s FOR VERSION AS OF %s WHERE "$path" IN (%s) AND %s IS NOT NULL GROUP BY "$path"`,
		t.boundSQL("min("+name+")", boundType), t.boundSQL("max("+name+")", boundType),
		t.sql(""), snapshotID, strings.Join(paths, ", "), name)
	return t.trino.Query(ctx, sql, func(values []any) error {
		low, _ := values[0].(string)
		high, _ := values[1].(string)
		return files.add(low, high, boundType)
	})
}
