package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/connect"
	"trino2es/internal/observe"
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
func findLevel(ctx context.Context, conn *connect.Conn, plan run.Plan, report *Report, rows [][]any) Level {
	j, always := plan.Job, "every run compares every row"
	if lasts, _ := j.ShortcutsLast(); lasts == 0 {
		return Level{levelEverything, always + ", as compare_all_every is always", "give compare_all_every a duration"}
	}
	if j.Cursor != nil {
		always = "every run reads the rows past the cursor"
	}
	query, err := conn.Explain(ctx)
	switch {
	case err != nil && query.Definitions == "":
		const advice = "let Trino's user read the definitions of all that the query uses, and its own queries' details at /v1/query"
		return Level{levelEverything, "every run compares every row, as " + err.Error(), advice}
	case errors.Is(err, source.ErrUnrounded):
		const advice = "round the time, as with current_date or date_trunc('hour', now())"
		return Level{levelEverything, always + ", as " + err.Error(), advice}
	case err != nil:
		const advice = "read only Iceberg tables, with functions that answer the same each time"
		return Level{levelEverything, always + ", as " + err.Error(), advice}
	}
	const idle = "a run reads no rows if there is no new commit"
	if j.Cursor != nil {
		const advice = "page_by in place of the cursor follows every commit, deletes included"
		return Level{levelIdle, idle + ", and otherwise those past the cursor", advice}
	}
	followed, obstacles, advice := followedTables(ctx, conn, plan, report, query, rows)
	if len(followed) == 0 {
		return Level{levelIdle, idle + ", and otherwise compares every row, as " + obstacles[0], advice}
	}
	tables := strings.Join(followed, " or ")
	level := Level{Level: levelRanges}
	level.Because = fmt.Sprintf("%s, and after one to %s compares only the ranges of %s that it touched", idle, tables, j.PageBy)
	if len(obstacles) > 0 {
		level.Because += "; other commits make it compare every row, as " + strings.Join(obstacles, ", and ")
	}
	return level
}

// followedTables returns the tables whose commits narrow a run, why the others' do not, and what would help.
func followedTables(
	ctx context.Context, conn *connect.Conn, plan run.Plan, report *Report, query source.Explained, rows [][]any,
) (followed, obstacles []string, advice string) {
	const betterColumn = "set page_by to a column that the table is partitioned or sorted by, and that the query gives unchanged"
	const betterField = "set page_by to a column that reaches the index unchanged, and is mapped as a long, a date or a keyword"
	noRanges := observe.NoRanges(plan.Job, plan.Columns, plan.Index, conn.Encoder, report.Mapping)
	switch {
	case plan.Job.PageBy == "":
		return nil, []string{noRanges.Error()}, betterColumn
	case noRanges != nil:
		return nil, []string{noRanges.Error()}, betterField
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
	tried := conn.Source.Follows(ctx, query, plan.Columns[i], value)
	for _, table := range slices.Sorted(maps.Keys(tried)) {
		if err := tried[table]; err != nil {
			obstacles = append(obstacles, err.Error())
		} else {
			followed = append(followed, table)
		}
	}
	return followed, obstacles, betterColumn + "; Trino's user must be able to read the table's $snapshots, $entries and $all_entries"
}
