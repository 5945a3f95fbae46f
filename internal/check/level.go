package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// The levels at which a job follows its tables' commits. The second includes the first.
const (
	levelIdle       = 1
	levelRanges     = 2
	levelEverything = 3
)

// Level says how little a job's runs read.
type Level struct {
	Level int `json:"level"`
	// Because says what the level means for the job, and Better what would give it a better one.
	Because string `json:"level_because"`
	Better  string `json:"level_advice,omitzero"`
}

// findLevel finds the job's level by asking Trino what a run would ask after a commit. rows are a sample of the query's.
func findLevel(ctx context.Context, env *reconcile.Env, s *reconcile.Sides, plan run.Plan, report *Report, rows [][]any) Level {
	j, always := plan.Job, "every run compares every row"
	if lasts, _ := j.ShortcutsLast(); lasts == 0 {
		return Level{levelEverything, always + ", as compare_all_every is always", "give compare_all_every a duration"}
	}
	if j.Cursor != nil {
		always = "every run reads the rows past the cursor"
	}
	query, err := env.Servers.Explain(ctx, j)
	switch {
	case err != nil && query.Origin.IsZero():
		const advice = "let Trino's user read the definitions of all that the query uses, and its own queries' details at /v1/query"
		return Level{levelEverything, "every run compares every row, as " + err.Error(), advice}
	case errors.Is(err, source.ErrUnrounded):
		return Level{levelEverything, always + ", as " + err.Error(), "round the time, as with current_date or date_trunc('hour', now())"}
	case err != nil:
		return Level{levelEverything, always + ", as " + err.Error(), "read only Iceberg tables, with functions that answer the same each time"}
	}
	const idle = "a run reads no rows if there is no new commit"
	if j.Cursor != nil {
		return Level{levelIdle, idle + ", and otherwise those past the cursor", "page_by in place of the cursor follows every commit, deletes included"}
	}
	followed, obstacles, advice := followedTables(ctx, s, plan, report, query, rows)
	if len(followed) == 0 {
		return Level{levelIdle, idle + ", and otherwise compares every row, as " + obstacles[0], advice}
	}
	level := Level{Level: levelRanges, Because: fmt.Sprintf("%s, and after one to %s compares only the ranges of %s that it touched", idle, strings.Join(followed, " or "), j.PageBy)}
	if len(obstacles) > 0 {
		level.Because += "; other commits make it compare every row, as " + strings.Join(obstacles, ", and ")
	}
	return level
}

// followedTables returns the tables whose commits narrow a run, why the others' do not, and what would help.
func followedTables(ctx context.Context, s *reconcile.Sides, plan run.Plan, report *Report, query source.Explained, rows [][]any) (followed, obstacles []string, advice string) {
	const betterColumn = "set page_by to a column that the table is partitioned or sorted by, and that the query gives unchanged"
	if err := reconcile.NoRanges(plan, s.Encoder, report.Mapping); plan.Job.PageBy == "" {
		return nil, []string{err.Error()}, betterColumn
	} else if err != nil {
		return nil, []string{err.Error()}, "set page_by to a column that reaches the index unchanged, and is mapped as a long, a date or a keyword"
	}
	i := sqltype.Find(plan.Columns, plan.Job.PageBy)
	// Any value will do, unless the query's own filter leaves it out.
	value := "1"
	if plan.Columns[i].Type.Kind.IsTemporal() {
		value = plan.Began.Format("2006-01-02")
	}
	if at := slices.IndexFunc(rows, func(row []any) bool { return row[i] != nil }); at >= 0 {
		value = fmt.Sprint(rows[at][i])
	}
	tried := s.Source.Follows(ctx, query, plan.Columns[i], value)
	for _, table := range slices.Sorted(maps.Keys(tried)) {
		if err := tried[table]; err != nil {
			obstacles = append(obstacles, err.Error())
		} else {
			followed = append(followed, table)
		}
	}
	return followed, obstacles, betterColumn + "; Trino's user must be able to read the table's $snapshots, $entries and $all_entries"
}
