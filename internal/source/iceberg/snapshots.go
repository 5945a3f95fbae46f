package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// maxVersions bounds the snapshots that are compared with each other.
const maxVersions = 32

var errGone = errors.New("the last run's snapshot is gone: the table was dropped and made again, or the snapshot has expired")

// snapshot is one commit to a table.
type snapshot struct {
	id, parent, operation string
	// files is how many files the commit's summary says it added and removed. It is negative if the summary does not say.
	files int64
	// rows is how many the table then had in its data files.
	rows int64
	// committed is in milliseconds since 1970.
	committed int64
}

func (s snapshot) changesRows() bool { return s.operation != "replace" && s.files != 0 }

// log is a table's snapshots, in the order of their commits.
type log []snapshot

// committedSQL gives snapshot.committed from a row of $snapshots.
const committedSQL = "CAST(to_unixtime(committed_at) * 1000 AS bigint)"

// sort puts the snapshots in the order of their commits. Trino takes longer to arrange a sort than to give the rows.
func (l log) sort() {
	slices.SortStableFunc(l, func(a, b snapshot) int { return cmp.Compare(a.committed, b.committed) })
}

func (l log) index(id string) int {
	return slices.IndexFunc(l, func(s snapshot) bool { return s.id == id })
}

// descendants returns those of a snapshot, which need not be in the log itself. Commits that were rolled back are among
// them, as a run may have read them.
func (l log) descendants(id string) log {
	children := map[string][]string{}
	for _, s := range l {
		children[s.parent] = append(children[s.parent], s.id)
	}
	found := map[string]bool{}
	for queue := children[id]; len(queue) > 0; {
		found[queue[0]] = true
		queue = append(queue[1:], children[queue[0]]...)
	}
	return slices.DeleteFunc(slices.Clone(l), func(s snapshot) bool { return !found[s.id] })
}

// path returns the commits that lead from one snapshot to another, and reports whether any do.
func (l log) path(from, to string) (commits log, leads bool) {
	byID := map[string]snapshot{}
	for _, s := range l {
		byID[s.id] = s
	}
	for id := to; id != from; {
		s, known := byID[id]
		if !known {
			return nil, false
		}
		delete(byID, id)
		commits = append(commits, s)
		id = s.parent
	}
	slices.Reverse(commits)
	return commits, true
}

// Changes says where to look for the rows that have changed since the last run. It returns nil if none has.
func (t Table) Changes(ctx context.Context, history versioned.History) (*versioned.Changes, error) {
	changedDuringRun := history.To != history.From
	if !changedDuringRun && history.From == history.Now {
		return nil, nil
	}
	if _, err := t.At(history.Now); err != nil {
		return nil, err
	}
	snapshots, err := t.log(ctx)
	if statement.Refused(err) && !changedDuringRun { // two snapshots can be compared without any metadata
		return &versioned.Changes{Versions: []string{history.From, history.Now}}, nil
	}
	if err != nil {
		return nil, err
	}
	commits, leads := snapshots.path(history.From, history.Now)
	isGone := snapshots.index(history.From) < 0
	if isGone && !leads {
		return nil, errGone
	}
	read, err := snapshots.readDuringRun(history, commits)
	if err != nil {
		return nil, err
	}
	wasRolledBack := slices.ContainsFunc(read, func(s snapshot) bool { return commits.index(s.id) < 0 })
	isLinear := leads && !wasRolledBack
	if isLinear && !slices.ContainsFunc(commits, snapshot.changesRows) {
		return nil, nil
	}

	changes := &versioned.Changes{Versions: []string{history.From}}
	for _, s := range read {
		if s.changesRows() && s.id != history.Now {
			changes.Versions = append(changes.Versions, s.id)
		}
	}
	changes.Versions = append(changes.Versions, history.Now)
	if now := snapshots.index(history.Now); now >= 0 {
		changes.Rows = snapshots[now].rows
	}
	if isLinear {
		if changes.Files, err = t.files(ctx, commits, changes.Versions); err != nil {
			return nil, err
		}
	}
	switch {
	case changes.Files != nil && changes.Files.OnlyAdded: // only the current snapshot is read
	case isGone:
		return nil, errGone
	case len(changes.Versions) > maxVersions:
		return nil, fmt.Errorf("it had more than %d commits during the last run", maxVersions-2)
	}
	return changes, nil
}

// readDuringRun returns the snapshots after history.From that the last run may have read: those up to history.To, and
// any that were rolled back. commits are those that lead to the current snapshot.
func (l log) readDuringRun(history versioned.History, commits log) (read log, err error) {
	if history.To == history.From {
		return nil, nil
	}
	descendants := l.descendants(history.From)
	last := descendants.index(history.To)
	if last < 0 {
		return nil, errors.New("it was rolled back or made again during the last run, or snapshots of that time have expired")
	}
	for i, s := range descendants {
		if i <= last || commits.index(s.id) < 0 {
			read = append(read, s)
		}
	}
	return read, nil
}

// Descends reports whether the table's current snapshot is known to descend from an earlier one.
func (t Table) Descends(ctx context.Context, earlier, current string) (found bool, err error) {
	snapshots, err := t.log(ctx)
	if err != nil {
		return false, err
	}
	if _, leads := snapshots.path(earlier, current); leads {
		return true, nil
	}
	// The snapshots in between may have expired. A snapshot has no manifests but its own and its ancestors'.
	sql := fmt.Sprintf("SELECT 1 FROM %s WHERE CAST(added_snapshot_id AS varchar) = %s LIMIT 1",
		t.sql("$manifests"), sqltype.Quote(earlier))
	err = t.trino.Query(ctx, sql, func([]any) error {
		found = true
		return nil
	})
	if err != nil {
		return false, t.unreadable(err)
	}
	return found, nil
}

func (t Table) log(ctx context.Context) (snapshots log, err error) {
	sql := fmt.Sprintf("SELECT CAST(snapshot_id AS varchar), CAST(parent_id AS varchar), operation, %s, %s, %s FROM %s",
		changedFilesSQL(), summarySQL("total-records"), committedSQL, t.sql("$snapshots"))
	err = t.trino.Query(ctx, sql, func(values []any) error {
		var s snapshot
		s.id, _ = values[0].(string)
		s.parent, _ = values[1].(string)
		s.operation, _ = values[2].(string)
		s.files, _ = values[3].(int64)
		s.rows, _ = values[4].(int64)
		s.committed, _ = values[5].(int64)
		snapshots = append(snapshots, s)
		return nil
	})
	if err != nil {
		return nil, t.unreadable(err)
	}
	snapshots.sort()
	return snapshots, nil
}

func summarySQL(count string) string {
	return fmt.Sprintf("coalesce(CAST(element_at(summary, '%s') AS bigint), 0)", count)
}

// changedFilesSQL gives snapshot.files from a row of $snapshots.
func changedFilesSQL() string {
	var counts []string
	for _, name := range []string{"added-data-files", "deleted-data-files", "added-delete-files", "removed-delete-files"} {
		counts = append(counts, summarySQL(name))
	}
	// A writer leaves out a count that is zero, or that it does not keep. So a commit is empty only if it says so.
	const uncounted = "IF(element_at(summary, 'changed-partition-count') = '0', 0, -1)"
	return fmt.Sprintf("coalesce(nullif(%s, 0), %s)", strings.Join(counts, " + "), uncounted)
}
