package versioned

import (
	"context"
	"time"
)

// Live is a table that Trino reads only as it is now. A plan does not show its version, so a statement asks for it.
type Live interface {
	// Version identifies what the table holds in the columns that a query reads. Its error says why nothing does.
	// The text is stored in plans and records.
	Version(ctx context.Context, read []Column) (string, error)
	// Changes says where to look for changed rows. It returns nil if there are none, and fails if that cannot be told.
	Changes(ctx context.Context, history History) (*Changes, error)
	// Gives says what the table tells of itself. It reads no row.
	Gives(ctx context.Context) (Gives, error)
}

// Logged is a Live table that numbers its commits in a log, so that it never has an earlier version again.
type Logged interface {
	Live
	// List describes the table's partitions, which a commit's number does not, for Changes to compare.
	List(ctx context.Context) (string, error)
	// WasReplaced reports whether another log has taken the place of the one that the last run read.
	WasReplaced(ctx context.Context, history History) (bool, error)
	// MayScanAnotherLog serves in place of WasReplaced where there is no last run, for a table that was made since some time.
	MayScanAnotherLog(ctx context.Context, madeSince time.Time) (bool, error)
	// FilesUpTo identifies the files that Trino's scan has, of those that were written by some time.
	FilesUpTo(ctx context.Context, written time.Time) (string, error)
}

// Renamer is a Live table whose columns may have other names in a plan than in SQL.
type Renamer interface {
	// Names gives each column's name in SQL by that in a plan. It returns nil if they are the same at the current version.
	Names(ctx context.Context, current string) (map[string]string, error)
}

// Gives is what a table tells of itself, in a user's words.
type Gives struct {
	// Version is what it is known by, such as "its files".
	Version string
	// Changes is what its changes are known by, such as "the partitions that differ". It is empty if nothing tells them.
	Changes string
	// Only, unless it is nil, names the only columns by which those can be traced.
	Only []string
	// Advice says how the table could be made to tell more.
	Advice string
}
