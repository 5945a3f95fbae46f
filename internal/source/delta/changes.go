package delta

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"trino2es/internal/run"
	"trino2es/internal/source/partitions"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// maxFeedRows bounds what is read of a change feed. Trino reads every column of it, whichever are selected.
const maxFeedRows = 1_000_000

var (
	errMadeAgain = errors.New("it was dropped and made again")
	errOtherLog  = errors.New("its log no longer has the commit that the last run read: that has expired, or the log was replaced")
	errNoFeed    = errors.New("no change feed gives its changed rows, as a commit wrote no change files; see delta.enableChangeDataFeed")
)

// span is a versioned.History, parsed: the versions at the start of the last run, at its end, and now.
type span struct{ from, to, now version }

func parseSpan(history versioned.History) (s span, err error) {
	if s.from, err = parseVersion(history.From); err != nil {
		return s, err
	}
	if s.to, err = parseVersion(history.To); err != nil {
		return s, err
	}
	s.now, err = parseVersion(history.Now)
	return s, err
}

// Changes gives the changed rows if Trino has them for every commit, and otherwise the partitions that differ.
func (t Table) Changes(ctx context.Context, history versioned.History) (*versioned.Changes, error) {
	s, err := parseSpan(history)
	if err != nil {
		return nil, err
	}
	if err := t.checkSameLog(ctx, s); err != nil {
		return nil, err
	}
	if s.from.layout != s.now.layout || s.to.layout != s.now.layout {
		return nil, errors.New("its columns or its partitioning have changed")
	}
	feed, noFeed := t.feed(ctx, s.from.number)
	switch {
	case noFeed == nil && feed.Rows == 0:
		return nil, nil
	case noFeed == nil:
		return &versioned.Changes{Feed: feed}, nil
	case statement.IsBusy(noFeed) || ctx.Err() != nil:
		return nil, noFeed
	case history.FromListing == "" || history.NowListing == "":
		return nil, noFeed
	}
	// A later commit may have undone one that the last run saw, and the listings would then agree.
	if s.to != s.from && s.now.number > s.from.number+1 {
		return nil, fmt.Errorf("it had another during the last run, and %w", noFeed)
	}
	differing, err := partitions.Differing(history.FromListing, history.NowListing)
	if err != nil || differing == nil {
		return nil, err
	}
	return &versioned.Changes{Partitions: differing}, nil
}

// checkSameLog fails unless the table has come from the last run's versions by commits.
func (t Table) checkSameLog(ctx context.Context, s span) error {
	for _, earlier := range []version{s.from, s.to} {
		if earlier.table != s.now.table || earlier.location != s.now.location {
			return errMadeAgain
		}
	}
	inOrder := s.from.number <= s.to.number && s.to.number <= s.now.number
	hasNewCommit := s.from.number < s.now.number
	if !inOrder || !hasNewCommit {
		return errOtherLog
	}
	times, err := t.commitTimes(ctx, s.from.number, s.to.number)
	if err != nil {
		return err
	}
	if times[s.from.number] != s.from.committed || times[s.to.number] != s.to.committed {
		return errOtherLog
	}
	return nil
}

// feed returns the rows that the commits after one have changed, with each state that they passed through.
//
// Trino takes the rows of an append from its files, and passes over a compaction, whether or not the table has a change
// feed. It fails on any other commit that has no change files, and on files that were vacuumed.
func (t Table) feed(ctx context.Context, after int64) (*versioned.Feed, error) {
	catalog, schema, table := versioned.SplitName(t.name)
	feed := &versioned.Feed{Rows: -1, SQL: fmt.Sprintf("TABLE(%s.system.table_changes(%s, %s, %d))",
		sqltype.QuoteName(catalog), sqltype.Quote(schema), sqltype.Quote(table), after)}
	sql := fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", feed.SQL, maxFeedRows+1)
	err := t.trino.Query(ctx, sql, func(values []any) error {
		feed.Rows, _ = values[0].(int64)
		return nil
	})
	switch {
	case statement.Refused(err) && strings.Contains(err.Error(), "Change Data Feed is not enabled"):
		return nil, errNoFeed
	case err != nil:
		return nil, fmt.Errorf("no change feed gives its changed rows (%w)", err)
	case feed.Rows < 0:
		return nil, statement.ErrCutOff
	case feed.Rows > maxFeedRows:
		return nil, fmt.Errorf("its change feed has more than %s rows", run.Number(maxFeedRows))
	}
	return feed, nil
}
