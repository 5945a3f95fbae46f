package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

const (
	// maxFiles bounds the files that commits may have touched and still be followed.
	maxFiles = 100_000
	// maxUnboundedFiles bounds those among them that must be read, as they have no bounds.
	maxUnboundedFiles = 1000
	// pathField is the field id under which a file of position deletes says whose rows it deletes.
	pathField = "2147483546"
	// storageSuffix ends the name of the table that holds a materialized view's rows.
	storageSuffix = "$materialized_view_storage"
)

// icebergTable reads a table's metadata tables.
type icebergTable struct {
	client *Client
	// name is catalog.schema.table.
	name string
}

// sql names the table, or with a suffix one of its metadata tables. A schema's name may have dots.
func (t icebergTable) sql(suffix string) string {
	catalog, rest, _ := strings.Cut(t.name, ".")
	dot := strings.LastIndex(rest, ".")
	return quoteName(catalog) + "." + quoteName(rest[:max(dot, 0)]) + "." + quoteName(rest[dot+1:]+suffix)
}

func (t icebergTable) unreadable(err error) error {
	if strings.HasSuffix(t.name, storageSuffix) {
		return fmt.Errorf("Trino does not give the history of the materialized view %s", strings.TrimSuffix(t.name, storageSuffix))
	}
	if statement.FailedWith(err, "TABLE_NOT_FOUND") {
		return fmt.Errorf("this Trino does not list the files of the commits to %s, as version 476 does", t.name)
	}
	return fmt.Errorf("the metadata of %s cannot be read (%w)", t.name, err)
}

// commit is one snapshot of a table.
type commit struct {
	id, parent, operation string
	// files is how many files the commit's summary says it added and removed. It is negative if the summary does not
	// say.
	files int64
	// rank orders commits by their time.
	rank int
}

// changesRows is false for an empty commit, and for one that only compacts files.
func (c commit) changesRows() bool { return c.operation != "replace" && c.files != 0 }

// after returns every snapshot that descends from one. Those that were rolled back are among them,
// as a run may have read them.
func (t icebergTable) after(ctx context.Context, snapshot string) ([]commit, error) {
	var counts []string
	for _, name := range []string{"added-data-files", "deleted-data-files", "added-delete-files", "removed-delete-files"} {
		counts = append(counts, fmt.Sprintf("coalesce(CAST(element_at(summary, '%s') AS bigint), 0)", name))
	}
	// A writer leaves out a count that is zero, or that it does not keep. So a commit is empty only if it says so.
	files := fmt.Sprintf("coalesce(nullif(%s, 0), IF(element_at(summary, 'changed-partition-count') = '0', 0, -1))", strings.Join(counts, " + "))
	sql := fmt.Sprintf("SELECT CAST(snapshot_id AS varchar), CAST(parent_id AS varchar), coalesce(operation, ''), %s "+
		"FROM %s WHERE parent_id IS NOT NULL ORDER BY committed_at", files, t.sql("$snapshots"))
	children, rank := map[string][]commit{}, 0
	err := t.client.query(ctx, sql, func(values []any) error {
		rank++
		c := commit{*text(values[0]), *text(values[1]), *text(values[2]), integer(values[3]), rank}
		children[c.parent] = append(children[c.parent], c)
		return nil
	})
	if err != nil {
		return nil, t.unreadable(err)
	}
	found := children[snapshot]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].id]...)
	}
	return found, nil
}

// touchedFiles are the data files in which some commits added or deleted rows.
type touchedFiles struct {
	// extents leave out the files that have only NULL in the column.
	extents []extent
	// unbounded are the paths of those whose metadata has no bounds for the column.
	unbounded []string
	// entries counts the files, of deletes too, that the commits themselves added and removed.
	entries int64
}

func (f *touchedFiles) add(low, high string, t sqltype.Type) error {
	from, lowErr := sqltype.ParsePoint(low, t)
	to, highErr := sqltype.ParsePoint(high, t)
	f.extents = append(f.extents, extent{from, to})
	return errors.Join(lowErr, highErr)
}

// files lists the files that some commits touched. It fails if it finds fewer than the commits' summaries count.
func (t icebergTable) files(ctx context.Context, commits []commit, column tableColumn) (found touchedFiles, err error) {
	var ids []string
	var expected int64
	for _, c := range commits {
		if c.files < 0 {
			return found, fmt.Errorf("a commit to %s does not say how many files it changed", t.name)
		}
		if c.changesRows() {
			ids, expected = append(ids, c.id), expected+c.files
		}
	}
	// The current snapshot's entries are far fewer, but forget what any earlier commit removed.
	tables := []string{"$entries", "$all_entries"}
	if len(commits) > 1 && slices.ContainsFunc(commits, func(c commit) bool { return c.operation != "append" }) {
		tables = tables[1:]
	}
	for _, entries := range tables {
		// A window cannot sort rows that have NULL in them, so the partition is hashed.
		found, err = t.readEntries(ctx, entriesSQL(t.sql(entries), ids, column.id, "checksum(data_file.partition) OVER (ROWS CURRENT ROW)"), column)
		if statement.FailedWith(err, "COLUMN_NOT_FOUND", "INVALID_COLUMN_REFERENCE") { // the table has never been partitioned
			found, err = t.readEntries(ctx, entriesSQL(t.sql(entries), ids, column.id, "0"), column)
		}
		if statement.Failed(err) {
			return found, t.unreadable(err)
		}
		if err != nil || found.entries >= expected {
			return found, err
		}
	}
	return found, fmt.Errorf("the metadata of %s no longer lists every file of its new commits", t.name)
}

// entriesSQL selects the files that some snapshots added or removed. A file of deletes has no bounds
// of its own, so it stands for the data file that it names, or else for all those of its partition.
func entriesSQL(entries string, snapshots []string, fieldID, partition string) string {
	return fmt.Sprintf(`SELECT is_new, content, path, low, high, all_null, content = 2 AND unpartitioned FROM (
SELECT *, count(*) OVER (PARTITION BY spec) = count(*) OVER (PARTITION BY spec, part) AS unpartitioned,
  bool_or(is_new AND content > 0) OVER (PARTITION BY coalesce(target, path))
  OR bool_or(is_new AND content > 0 AND target IS NULL) OVER (PARTITION BY spec, part) AS has_deletes FROM (
SELECT status > 0 AND snapshot_id IN (%[2]s) AS is_new, data_file.content AS content, data_file.file_path AS path, data_file.spec_id AS spec, %[4]s AS part,
  element_at(data_file.lower_bounds, %[3]s) AS low, element_at(data_file.upper_bounds, %[3]s) AS high,
  element_at(data_file.null_value_counts, %[3]s) = data_file.record_count AS all_null,
  IF(element_at(data_file.lower_bounds, %[5]s) = element_at(data_file.upper_bounds, %[5]s), element_at(data_file.lower_bounds, %[5]s)) AS target
FROM %[1]s)) WHERE is_new OR (content = 0 AND has_deletes)`, entries, strings.Join(snapshots, ", "), fieldID, partition, pathField)
}

func (t icebergTable) readEntries(ctx context.Context, sql string, column tableColumn) (found touchedFiles, err error) {
	seen := 0
	err = t.client.query(ctx, sql, func(values []any) error {
		isNew, isData, path, low, high := values[0] == true, integer(values[1]) == 0, text(values[2]), text(values[3]), text(values[4])
		if seen++; isNew {
			found.entries++
		}
		switch allNull, deletesAnywhere := values[5] == true, values[6] == true; {
		case seen > maxFiles:
			return fmt.Errorf("the new commits to %s touch more than %d files", t.name, maxFiles)
		case deletesAnywhere:
			return fmt.Errorf("a commit to %s deletes rows by their values, in any partition", t.name)
		case !isData || allNull:
		case low == nil || high == nil:
			found.unbounded = append(found.unbounded, *path)
		default:
			return found.add(*low, *high, column.Type)
		}
		return nil
	})
	return found, err
}

// measure reads the files that have no bounds, as of each of some snapshots, for their extents.
func (t icebergTable) measure(ctx context.Context, files *touchedFiles, column tableColumn, snapshots ...string) error {
	paths := make([]string, len(files.unbounded))
	for i, path := range files.unbounded {
		paths[i] = sqltype.Quote(path)
	}
	name := quoteName(column.Name)
	for _, snapshot := range snapshots {
		sql := fmt.Sprintf(`SELECT %s, %s FROM %s FOR VERSION AS OF %s WHERE "$path" IN (%s) AND %s IS NOT NULL GROUP BY "$path"`,
			boundSQL("min("+name+")", column.Type), boundSQL("max("+name+")", column.Type), t.sql(""), snapshot, strings.Join(paths, ", "), name)
		if err := t.client.query(ctx, sql, func(values []any) error { return files.add(*text(values[0]), *text(values[1]), column.Type) }); err != nil {
			return t.unreadable(err)
		}
	}
	return nil
}
