package delta

import (
	"context"
	"errors"
	"fmt"
	"time"

	"trino2es/internal/source/partitions"
	"trino2es/internal/source/versioned"
)

// WasReplaced reports whether the table's folder has another log than the one that gave the last run its versions.
func (t Table) WasReplaced(ctx context.Context, history versioned.History) (bool, error) {
	s, err := parseSpan(history)
	if err != nil || s.from.location != s.now.location { // Trino has a cache for each location
		return false, err
	}
	err = t.checkSameLog(ctx, s)
	if errors.Is(err, errMadeAgain) || errors.Is(err, errOtherLog) {
		return true, nil
	}
	return false, err
}

// MayScanAnotherLog reports whether the table was made since some time, and Trino's scan has a file that is older than
// the table. Some writers do write the files first, so that proves nothing.
func (t Table) MayScanAnotherLog(ctx context.Context, madeSince time.Time) (found bool, err error) {
	now, err := t.snapshot(ctx)
	if err != nil || now.Metadata.Created < madeSince.UnixMilli() {
		return false, err
	}
	err = t.trino.Query(ctx, "SELECT 1 FROM "+t.writtenBefore(now.Metadata.Created)+" LIMIT 1", func([]any) error {
		found = true
		return nil
	})
	return found, err
}

// FilesUpTo identifies the files that Trino's scan has, of those that were written by some time.
func (t Table) FilesUpTo(ctx context.Context, written time.Time) (string, error) {
	return partitions.List(ctx, t.trino, t.writtenBefore(written.UnixMilli()), nil)
}

// writtenBefore returns SQL for the rows of the files that are older than a time in milliseconds.
func (t Table) writtenBefore(millis int64) string {
	return fmt.Sprintf(`%s WHERE round(to_unixtime("$file_modified_time") * 1000) < %d`, t.sql(""), millis)
}
