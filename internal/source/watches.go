package source

import (
	"cmp"
	"context"
	"time"

	"trino2es/internal/run"
	"trino2es/internal/source/versioned"
)

// cacheLife is twice as long as Trino keeps a Delta table's files by default. Each commit starts that time again.
const cacheLife = time.Hour

// Watches returns one for each table whose log was replaced so lately that Trino may still scan the old log's files.
// Trino applies later commits to those, and finds the right ones, with no commit, when its cache expires.
func (r *Relation) Watches(ctx context.Context, now, earlier run.Version) (map[string]run.Watch, error) {
	var watches map[string]run.Watch
	for name, version := range now.Tables {
		table, _ := r.client.table(name, version).(liveTable)
		logged, isLogged := table.live.(versioned.Logged)
		if !isLogged {
			continue
		}
		watch := earlier.Watches[name]
		if before := earlier.Tables[name]; before != version {
			if mayBeReplaced(ctx, logged, table.own(before), table.own(version)) {
				watch.Began = time.Now().UTC()
			}
			watch.Ends = time.Now().UTC().Add(cacheLife)
		}
		if watch.Began.IsZero() || time.Now().After(watch.Ends) {
			continue
		}
		var err error
		if watch.Files, err = logged.FilesUpTo(ctx, watch.Began); IsBusy(err) || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		if watches == nil {
			watches = map[string]run.Watch{}
		}
		watches[name] = watch
	}
	return watches, nil
}

// mayBeReplaced is also true where that cannot be told. before is empty if no run has stored a version of the table.
func mayBeReplaced(ctx context.Context, table versioned.Logged, before, now string) bool {
	var replaced bool
	var err error
	if before == "" {
		replaced, err = table.MayScanAnotherLog(ctx, time.Now().Add(-cacheLife))
	} else {
		replaced, err = table.WasReplaced(ctx, versioned.History{From: before, To: before, Now: now})
	}
	return replaced || err != nil
}
