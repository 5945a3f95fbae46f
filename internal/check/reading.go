package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/observe"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/source/lineage"
	"trino2es/internal/source/versioned"
)

// The values of Reading.Level, which scripts may rely on.
const (
	levelIdle       = 1
	levelFollows    = 2
	levelEverything = 3
)

// Reading says how little a job's runs read.
type Reading struct {
	Level int `json:"level"`
	// Because says what the job's runs read, and Better what would make that less.
	Because string `json:"level_because"`
	Better  string `json:"level_advice,omitzero"`
	// Follows has an entry for each of the query's tables that has versions.
	Follows []Follow `json:"follows"`
}

// Follow says how one table's changes are traced to documents.
type Follow struct {
	Table string `json:"table"`
	// By is the table's column that they are traced by, or its columns with commas between them. It is nil if they are not.
	By      *string `json:"by"`
	Because string  `json:"because"`
	// Gives says what the table's version and its changes are known by.
	Gives string `json:"gives,omitzero"`
}

// findReading asks Trino what a run would ask after a commit.
func findReading(ctx context.Context, o *observe.Observer, j job.Job) Reading {
	followings, version, err := o.Follows(ctx)
	reading := withoutFollowing(j, version, err)
	if reading.Level != 0 {
		for _, table := range slices.Sorted(maps.Keys(version.Tables)) {
			reading.Follows = append(reading.Follows, Follow{Table: table, Because: reading.Because})
		}
		return reading
	}

	followed := 0
	for _, following := range followings {
		follow := describe(following)
		reading.Follows = append(reading.Follows, follow)
		if follow.By != nil {
			followed++
		} else if reading.Better == "" {
			reading.Better = adviceFor(following)
		}
	}
	reading.Level = levelFollows
	switch followed {
	case len(followings):
		reading.Because = idleReading + ", and otherwise only those that the changed rows lead to"
	case 0:
		reading.Level = levelIdle
		reading.Because = idleReading + ", and otherwise compares every row"
	default:
		reading.Because = idleReading + ", and otherwise only those that the changed rows lead to, where those are traced"
	}
	return reading
}

const idleReading = "a run reads no rows if there is no new commit"

// withoutFollowing describes a job whose runs follow no table's rows, whatever its query does with them. It returns zero
// for any other. noVersion says why the query has no version.
func withoutFollowing(j job.Job, version run.Version, noVersion error) Reading {
	const comparesAll = "every run compares every row"
	always := comparesAll
	if j.Cursor != nil {
		always = "every run reads the rows past the cursor"
	}
	everything := func(because, better string) Reading {
		return Reading{Level: levelEverything, Because: because, Better: better}
	}
	interval, _ := j.ShortcutsLast() // the job is valid
	switch {
	case interval == 0:
		return everything(comparesAll+", as compare_all_every is always", "give compare_all_every a duration")
	case noVersion != nil && version.Definitions == "":
		return everything(comparesAll+", as "+noVersion.Error(),
			"let Trino's user read the definitions of all that the query uses, and its own queries' details at /v1/query")
	case errors.Is(noVersion, source.ErrUnrounded):
		return everything(always+", as "+noVersion.Error(), "round the time, as with current_date or date_trunc('hour', now())")
	case noVersion != nil:
		return everything(always+", as "+noVersion.Error(),
			"read Iceberg, Delta or Hive tables and only small ones beside them, with functions that answer the same each time")
	case j.Cursor != nil:
		return Reading{
			Level:   levelIdle,
			Because: idleReading + ", and otherwise those past the cursor",
			Better:  "without the cursor, a run follows every changed row, through joins and deletes too",
		}
	}
	return Reading{}
}

func describe(following source.Following) Follow {
	follow := Follow{Table: following.Table, Gives: describeGives(following.Gives)}
	if obstacle := following.Obstacle; obstacle != nil {
		follow.Because = "a change makes a run compare every row, as " + obstacle.Error() + "; " + adviceFor(following)
		return follow
	}
	follow.By = new(strings.Join(following.By, ", "))
	follow.Because = "its changed rows lead"
	if len(following.Through) > 0 {
		follow.Because += " through " + strings.Join(following.Through, " and ")
	}
	follow.Because += " to the documents' " + strings.Join(following.To, " and ")
	return follow
}

func describeGives(gives versioned.Gives) string {
	switch {
	case gives.Version == "":
		return ""
	case gives.Changes == "":
		return "known by " + gives.Version
	}
	return "known by " + gives.Version + ", and its changes by " + gives.Changes
}

func adviceFor(following source.Following) string {
	obstacle := following.Obstacle
	untraced, isUntraced := errors.AsType[*lineage.Untraced](obstacle)
	switch {
	case errors.Is(obstacle, source.ErrNoChanges):
		return cmp.Or(following.Gives.Advice, "if it changes often, keep it in Iceberg, in Delta or in partitions of Hive")
	case isUntraced && untraced.Only != nil:
		return cmp.Or(following.Gives.Advice, "select a partition column unchanged, or join the table on one")
	case isUntraced && untraced.Obstacle != "":
		return "group or partition by a column that the query selects or joins on, or move that part into a table of its own"
	case isUntraced:
		return "join the table on plain columns, or select a column of it unchanged"
	case errors.Is(obstacle, source.ErrHidden) || source.IsDenied(obstacle):
		return "let Trino's user read the table itself, with no row filter, and no mask on the columns that the query reads"
	}
	return "have the key reach the index unchanged, from a table that Trino can read at earlier snapshots"
}
