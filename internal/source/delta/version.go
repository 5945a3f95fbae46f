package delta

import (
	"context"
	"errors"
	"fmt"

	"trino2es/internal/fault"
	"trino2es/internal/run"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// versionFormat is how a version is stored. It begins with the format's own number.
const versionFormat = "1 %d %d %s %s %s %t"

// version identifies a table's rows.
type version struct {
	// number counts the table's commits. It starts over when a table is made again.
	number int64
	// committed is the time of that commit in milliseconds, or zero if the log does not give it. It tells two commits of
	// one number apart, as after a folder was restored from a backup.
	committed int64
	// These are digests: of the table's id, of its folder, and of its columns and partitioning.
	table, location, layout string
	mapsColumns             bool
}

func (v version) String() string {
	return fmt.Sprintf(versionFormat, v.number, v.committed, v.table, v.location, v.layout, v.mapsColumns)
}

func parseVersion(text string) (v version, err error) {
	_, err = fmt.Sscanf(text, versionFormat, &v.number, &v.committed, &v.table, &v.location, &v.layout, &v.mapsColumns)
	if err != nil || v.String() != text {
		return version{}, errors.New("the last run stored its version in another format")
	}
	return v, nil
}

// Version identifies the table's last commit. It opens no data file.
func (t Table) Version(ctx context.Context, _ []versioned.Column) (string, error) {
	now, err := t.snapshot(ctx)
	if err != nil {
		return "", fmt.Errorf("the last commit to %s cannot be told (%w)", t.name, err)
	}
	times, err := t.commitTimes(ctx, *now.Number, *now.Number)
	if err != nil {
		return "", err
	}
	v := version{
		number:      *now.Number,
		committed:   times[*now.Number],
		table:       run.Digest(now.Metadata.ID),
		location:    run.Digest(now.Location),
		layout:      run.Digest(fmt.Sprintf("%q %q %t", now.Metadata.Schema, now.Metadata.PartitionBy, now.mapsColumns())),
		mapsColumns: now.mapsColumns(),
	}
	return v.String(), nil
}

// commitTimes returns those of two commits, by their numbers, as far as the log gives them.
func (t Table) commitTimes(ctx context.Context, first, second int64) (map[int64]int64, error) {
	times := map[int64]int64{}
	sql := fmt.Sprintf(`SELECT version, CAST(to_unixtime("timestamp") * 1000 AS bigint) FROM %s WHERE version IN (%d, %d)`,
		t.sql("$history"), first, second)
	err := t.trino.Query(ctx, sql, func(values []any) error {
		number, _ := values[0].(int64)
		times[number], _ = values[1].(int64)
		return nil
	})
	// A user who may not read the history must still get the runs that read nothing.
	isForbidden := statement.Refused(err) && fault.IsPermanent(err)
	if err != nil && !isForbidden {
		return nil, fmt.Errorf("the history of %s cannot be read (%w)", t.name, err)
	}
	return times, nil
}
