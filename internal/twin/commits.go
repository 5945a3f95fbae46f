package twin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/source/iceberg"
	"trino2es/internal/sqltype"
)

// SetResult says what a query gives from now on. One that differs from the last is a commit.
func (s *Servers) SetResult(query string, result Result) {
	defer s.lock()()
	if !reflect.DeepEqual(s.results[query], result) {
		s.results[query], s.snapshots[query] = result, append(s.snapshots[query], result)
	}
}

// Rewrite is SetResult for a table that was rolled back or made again.
func (s *Servers) Rewrite(query string, result Result) {
	defer s.lock()()
	s.results[query], s.snapshots[query] = result, append(s.snapshots[query], Result{}, result)
}

// isBreak is true of the empty result that Rewrite puts between two snapshots.
func isBreak(snapshot Result) bool { return snapshot.Columns == nil }

var errRewritten = errors.New("it was rolled back or made again")

// Explain gives the number of the query's latest result as its table's snapshot. It fails if the result has no Table.
func (s *Servers) Explain(_ context.Context, j job.Job, _ source.Description) (source.Explained, error) {
	defer s.lock()()
	version := s.version(j.Query, j.DeletedWhen)
	if !version.FixesRows() {
		return source.Explained{Version: version}, errors.New("the query reads no table")
	}
	return source.Explained{Version: version, ShowsReads: true}, nil
}

// version needs the lock.
func (s *Servers) version(query, deletedWhen string) run.Version {
	result := s.results[query]
	version := run.Version{Definitions: fmt.Sprint(query, deletedWhen, result.Columns, result.Definition)}
	if result.Table != "" {
		version.Result = version.Definitions
		version.Tables = map[string]string{result.Table: strconv.Itoa(len(s.snapshots[query]) - 1)}
	}
	return version
}

func (r relation) WasReadAt(_ context.Context, version run.Version) bool {
	defer r.servers.lock()()
	return !slices.ContainsFunc(*r.reads, func(read run.Version) bool { return !read.HasSameRows(version) })
}

func (r relation) Continues(_ context.Context, before, _ map[string]string) error {
	defer r.servers.lock()()
	for table, snapshot := range before {
		from, _ := strconv.Atoi(snapshot)
		if slices.ContainsFunc(r.servers.snapshots[r.query][from:], isBreak) {
			return fmt.Errorf("%s has a new commit, and %w", table, errRewritten)
		}
	}
	return nil
}

// Touched finds the rows in which each snapshot differs from the one before.
func (r relation) Touched(_ context.Context, since source.Since) (touched source.Touched, err error) {
	defer r.servers.lock()()
	table := r.servers.results[r.query].Table
	from, _ := strconv.Atoi(since.From[table])
	snapshots := r.servers.snapshots[r.query][from:]
	if slices.ContainsFunc(snapshots, isBreak) {
		return touched, fmt.Errorf("%s has a new commit, and %w", table, errRewritten)
	}
	var changed [][]any
	for i := 1; i < len(snapshots); i++ {
		changed = append(changed, differing(snapshots[i-1].Rows, snapshots[i].Rows)...)
	}
	if len(changed) == 0 && len(since.Also) == 0 {
		return touched, nil
	}
	if len(changed) > 0 {
		touched.Tables = []string{table}
	}
	columns, err := r.tracedBy(since)
	if err != nil {
		return touched, fmt.Errorf("%s has a new commit, and %w", table, err)
	}
	for _, column := range columns {
		var values source.Values
		for _, row := range changed {
			if value := r.value(source.Row{Values: row}, column.Name); value != nil {
				values.Listed = append(values.Listed, fmt.Sprint(value))
			} else {
				values.Null = true
			}
		}
		values.Add(since.Also[column.Name])
		if bounds, narrows := values.Range(column, time.UTC); narrows {
			touched.Scope = append(touched.Scope, bounds)
		}
	}
	if touched.Scope == nil {
		return touched, fmt.Errorf("%s has a new commit, and too many rows have changed", table)
	}
	return touched, nil
}

// differing returns the rows that two snapshots do not have equally often.
func differing(old, now [][]any) (rows [][]any) {
	gained := map[string]int{}
	text := func(row []any) string { return fmt.Sprintf("%#v", row) }
	for _, row := range old {
		gained[text(row)]--
	}
	for _, row := range now {
		gained[text(row)]++
	}
	return slices.DeleteFunc(slices.Concat(old, now), func(row []any) bool { return gained[text(row)] == 0 })
}

// tracedBy returns the columns that a scope has conditions on: the key's, and those that prune.
func (r relation) tracedBy(since source.Since) ([]source.Searchable, error) {
	var keys, pruning []source.Searchable
	for _, column := range since.Columns {
		switch {
		case sqltype.Find(r.shape.Key, column.Name) >= 0:
			keys = append(keys, column)
		case column.Prunes && r.shape.LatestBy == "":
			pruning = append(pruning, column)
		}
	}
	switch {
	case len(keys)+len(pruning) == 0:
		return nil, cmp.Or(since.NoColumns, errors.New("the index cannot search the query's key exactly"))
	case len(keys) > 0 && len(since.Also) > 0:
		return keys, nil
	}
	return append(keys, pruning...), nil
}

func (r relation) Follows(_ context.Context, since source.Since) (all []source.Following) {
	for table := range since.Now.Tables {
		following := source.Following{Table: table, Gives: iceberg.Gives()}
		columns, err := r.tracedBy(since)
		following.Obstacle = err
		if err == nil {
			following.By = []string{columns[0].Name}
			following.To = following.By
		}
		all = append(all, following)
	}
	return all
}

// Furthest changes nothing, as a twin's table never returns to a snapshot that it had.
func (r relation) Furthest(_ context.Context, snapshots map[string]string) (map[string]string, error) {
	return snapshots, nil
}

// Watches returns none, as a twin has no cache.
func (r relation) Watches(context.Context, run.Version, run.Version) (map[string]run.Watch, error) {
	return nil, nil
}

// Listings returns none, as a twin's table keeps its earlier rows.
func (r relation) Listings(context.Context, run.Version, run.Version) (map[string]string, error) {
	return nil, nil
}
