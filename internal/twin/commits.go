package twin

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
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
func (s *Servers) Explain(_ context.Context, j job.Job) (source.Explained, error) {
	defer s.lock()()
	result := s.results[j.Query]
	version := run.Version{Definitions: fmt.Sprint(j.Query, j.DeletedWhen, result.Columns, result.Definition)}
	if result.Table == "" {
		return source.Explained{Version: version}, errors.New("the query reads no table")
	}
	version.Result = version.Definitions
	version.Tables = map[string]string{result.Table: strconv.Itoa(len(s.snapshots[j.Query]) - 1)}
	return source.Explained{Version: version}, nil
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
	table, values := r.servers.results[r.query].Table, since.Also
	from, _ := strconv.Atoi(since.From[table])
	snapshots := r.servers.snapshots[r.query][from:]
	if slices.ContainsFunc(snapshots, isBreak) {
		return touched, fmt.Errorf("%s has a new commit, and %w", table, errRewritten)
	}
	for i := 1; i < len(snapshots); i++ {
		if err := errors.Join(since.NoRanges, r.obstacle(since.PageBy)); err != nil {
			return touched, fmt.Errorf("%s has a new commit, and %w", table, err)
		}
		touched.Tables = []string{table}
		old, now := snapshots[i-1].Rows, snapshots[i].Rows
		for _, row := range slices.Concat(old, now) {
			same := func(other []any) bool { return reflect.DeepEqual(row, other) }
			value := r.value(source.Row{Values: row}, since.PageBy.Name)
			if value != nil && slices.ContainsFunc(old, same) != slices.ContainsFunc(now, same) {
				values = append(values, fmt.Sprint(value))
			}
		}
	}
	touched.Spans, err = source.SpansAround(values, since.PageBy.Type)
	return touched, err
}

func (r relation) obstacle(pageBy sqltype.Column) error {
	if r.shape.LatestBy != "" && sqltype.Find(r.shape.Key, pageBy.Name) < 0 {
		return fmt.Errorf("a range of %s does not narrow what the query reads", pageBy.Name)
	}
	return nil
}

func (r relation) Follows(_ context.Context, query source.Explained, pageBy sqltype.Column, _ string) map[string]error {
	obstacles := map[string]error{}
	for table := range query.Tables {
		obstacles[table] = r.obstacle(pageBy)
	}
	return obstacles
}

// Furthest changes nothing, as a twin's table never returns to a snapshot that it had.
func (r relation) Furthest(_ context.Context, snapshots map[string]string) map[string]string {
	return snapshots
}
