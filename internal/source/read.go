package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// rowQuery is a query for rows, with their key hashes and row hashes.
type rowQuery struct {
	// from is the SQL from FROM on.
	from              string
	ordered, keysOnly bool
	pack              pack
}

// read is the one way by which a job's rows are read.
func (r *Relation) read(ctx context.Context, q rowQuery, each func(Row) error) error {
	unpacked := r.unpackedColumns(q)
	hasDeletedWhen := r.client.condition != ""
	expectations := r.client.expectations
	values := make([]any, len(r.shape.Columns))
	var dates dateTexts
	return r.client.run(ctx, r.rowSQL(q, unpacked), func(in *statement.Row) error {
		row := Row{Values: values}
		row.Key = int32(in.Integer())
		row.Hash = in.Integer()
		if hasDeletedWhen {
			row.Deleted = in.Boolean()
		}
		if len(expectations) > 0 {
			if number := in.Integer(); number > 0 {
				row.Unmet = expectations[number-1]
			}
		}
		for _, i := range unpacked {
			values[i] = in.Value(&r.shape.Columns[i].Type)
		}
		var packed []byte
		if len(q.pack) > 0 {
			packed = in.Binary()
		}
		if err := in.End(); err != nil {
			return err
		}
		if len(q.pack) > 0 {
			q.pack.unpack(packed, values, &dates)
		}
		return each(row)
	})
}

// unpackedColumns returns the positions of the columns that are selected one by one.
func (r *Relation) unpackedColumns(q rowQuery) (positions []int) {
	for i, column := range r.shape.Columns {
		isPacked := slices.ContainsFunc(q.pack, func(member packed) bool { return member.column == i })
		isWanted := !q.keysOnly || sqltype.Find(r.shape.Key, column.Name) >= 0
		if isWanted && !isPacked {
			positions = append(positions, i)
		}
	}
	return positions
}

// rowSQL selects the key hash, the row hash, the mark of deleted_when, the unmet expectation, the unpacked columns and the pack.
func (r *Relation) rowSQL(q rowQuery, unpacked []int) string {
	// The sort sees the inner columns, whose own types are smaller than their text.
	var inner, outer []string
	add := func(value, alias, converted string) {
		inner = append(inner, value+" AS "+alias)
		outer = append(outer, converted)
	}
	add(r.keyHash, "k", "k")
	if q.keysOnly {
		add("0", "h", "h")
	} else {
		add(r.rowHash, "h", "h")
	}
	ties := "h"
	if r.client.condition != "" {
		add(deletedColumn, "d", "d")
		ties = "d, h"
	}
	if len(r.client.expectations) > 0 {
		add(unmetColumn, "u", "u")
	}
	for _, i := range unpacked {
		column := r.shape.Columns[i]
		alias := fmt.Sprintf("c%d", i)
		add(quoteName(column.Name), alias, wire(alias, column.Type, 0))
	}
	if len(q.pack) > 0 {
		add(q.pack.sql(r.shape.Columns), "p", "p")
	}
	order := ""
	switch {
	case q.ordered && r.shape.FirstBy != "":
		inner = append(inner, quoteName(r.shape.FirstBy)+" AS o")
		order = " ORDER BY k, o DESC NULLS LAST, " + ties
	case q.ordered:
		order = " ORDER BY k, " + ties
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s %s)%s", strings.Join(outer, ", "), strings.Join(inner, ", "), q.from, order)
}
