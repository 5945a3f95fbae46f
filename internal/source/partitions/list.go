// Package partitions describes a table by its files, in a text whose size does not grow with the table, and tells from
// several such texts which partitions differ.
package partitions

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// maxColumns bounds the partition columns that a listing tells apart.
const maxColumns = 4

// listSQL gives a row for each partition: a digest of its files, whether all their times are whole seconds, whether any
// was just written, and its values.
//
// It takes the partition columns with a comma after each, the rows, the columns as texts, and the columns as groups.
// Counting a file's rows reads no column, and shows the deletes that are kept beside a file.
const listSQL = `SELECT from_big_endian_64(checksum(format('%%s %%s %%s %%s', path, size, written, n))), ` +
	`bool_and(written = floor(written)), bool_or(written - to_unixtime(now()) BETWEEN -3 AND 600)%[3]s ` +
	`FROM (SELECT %[1]spath, size, to_unixtime(modified) AS written, count(*) AS n FROM (%[2]s) GROUP BY %[1]spath, size, modified) ` +
	`GROUP BY %[4]s`

// Usable returns those of a table's partition columns by which a listing tells its partitions apart.
func Usable(columns []versioned.Column) []versioned.Column {
	usable := slices.DeleteFunc(byName(columns), func(column versioned.Column) bool { return !isOrdered(column.Type()) })
	return usable[:min(len(usable), maxColumns)]
}

func isOrdered(t sqltype.Type) bool {
	kind := t.Kind
	return kind.IsInteger() || kind == sqltype.Decimal || kind == sqltype.Date || kind == sqltype.Timestamp || kind == sqltype.Varchar
}

func byName(columns []versioned.Column) []versioned.Column {
	return slices.SortedFunc(slices.Values(columns), func(a, b versioned.Column) int { return strings.Compare(a.Name, b.Name) })
}

// partition is one of a table's, or the whole of a table that has none.
type partition struct {
	// values has a text or nil for each partition column.
	values []any
	digest uint64
}

// List describes the files of a table. from is SQL for it, and may end in a WHERE. columns are those that partition it.
func List(ctx context.Context, trino versioned.Trino, from string, columns []versioned.Column) (string, error) {
	columns = byName(columns)
	total := newSums(columns)
	var recent []partition
	keepsWholeSeconds := true
	err := trino.Query(ctx, listingSQL(from, columns), func(row []any) error {
		files, wholeSeconds, justWritten := row[0], row[1] == true, row[2] == true
		if files == nil { // a table with no partitions and no rows
			return nil
		}
		p := partition{values: slices.Clone(row[3:])}
		p.digest = xxhash.Sum64String(fmt.Sprintf("%d %q", files, p.values))
		total.add(p)
		keepsWholeSeconds = keepsWholeSeconds && wholeSeconds
		if justWritten {
			recent = append(recent, p)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	// Where times are whole seconds, as in S3, a file that was just written may yet be replaced and keep its time.
	// So its partition matches no other listing.
	if keepsWholeSeconds {
		for _, p := range recent {
			total.add(partition{values: p.values, digest: rand.Uint64()})
		}
	}
	return total.encode()
}

func listingSQL(from string, columns []versioned.Column) string {
	var selected, named, texts string
	var groups []string
	for i, column := range columns {
		alias := fmt.Sprintf("p%d", i)
		selected += sqltype.QuoteName(column.Name) + " AS " + alias + ", "
		named += alias + ", "
		groups = append(groups, alias)
		if isOrdered(column.Type()) {
			texts += ", CAST(" + alias + " AS varchar)"
		} else {
			texts += ", to_hex(checksum(" + alias + "))"
		}
	}
	if groups == nil {
		groups = []string{"()"}
	}
	rows := "SELECT " + selected + `"$path" AS path, "$file_size" AS size, "$file_modified_time" AS modified FROM ` + from
	return fmt.Sprintf(listSQL, named, rows, texts, strings.Join(groups, ", "))
}
