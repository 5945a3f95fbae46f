package twin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

type relation struct {
	servers            *Servers
	query, deletedWhen string
	expect             []string
	shape              source.Shape
	// reads has the version of each read so far.
	reads *[]run.Version
}

func (r relation) value(row source.Row, column string) any {
	if i := sqltype.Find(r.shape.Columns, column); i >= 0 {
		return row.Values[i]
	}
	return nil
}

func (r relation) keyOf(row source.Row) (key string) {
	for _, column := range r.shape.Key {
		key += fmt.Sprintf("%#v,", r.value(row, column.Name))
	}
	return key
}

// order compares two values of a column, with NULL lowest. b may be a bound's text.
func order(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(strconv.FormatBool(a != nil), strconv.FormatBool(b != nil))
	}
	if number, ok := a.(int64); ok {
		other, _ := strconv.ParseInt(fmt.Sprint(b), 10, 64)
		return cmp.Compare(number, other)
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

// all returns the query's rows, in the order of source.Relation.Rows.
func (r relation) all() (rows []source.Row) {
	defer r.servers.lock()()
	*r.reads = append(*r.reads, r.servers.version(r.query, r.deletedWhen))
	for _, values := range r.servers.results[r.query].Rows {
		row := source.Row{Values: values, Hash: int64(xxhash.Sum64(fmt.Appendf(nil, "%s %#v", r.shape.Salt, values)))}
		row.Deleted = r.value(row, r.deletedWhen) == true
		row.Unmet = r.unmet(row)
		row.Key = int32(xxhash.Sum64String(r.keyOf(row)))
		rows = append(rows, row)
	}
	first := cmp.Or(r.shape.LatestBy, r.shape.FirstBy)
	slices.SortFunc(rows, func(a, b source.Row) int {
		newestFirst := order(r.value(b, first), r.value(a, first))
		var passingFirst int
		if r.shape.LatestBy != "" {
			passingFirst = order(a.Unmet != "", b.Unmet != "")
		}
		return cmp.Or(cmp.Compare(a.Key, b.Key), newestFirst, order(a.Deleted, b.Deleted), passingFirst, cmp.Compare(a.Hash, b.Hash))
	})
	return rows
}

// in returns a scope's live rows.
func (r relation) in(scope run.Scope) []source.Row {
	return slices.DeleteFunc(r.everyIn(scope), func(row source.Row) bool { return row.Deleted })
}

func (r relation) everyIn(scope run.Scope) []source.Row {
	all, seen := r.all(), map[string]bool{}
	holds := func(bounds run.Range, row source.Row) bool {
		return r.holds(bounds, row) || (bounds.ByKey && slices.ContainsFunc(all, func(other source.Row) bool {
			return other.Key == row.Key && r.holds(bounds, other)
		}))
	}
	return slices.DeleteFunc(slices.Clone(all), func(row source.Row) bool {
		outdated := r.shape.LatestBy != "" && seen[r.keyOf(row)]
		seen[r.keyOf(row)] = true
		return outdated || slices.ContainsFunc(scope, func(bounds run.Range) bool { return !holds(bounds, row) })
	})
}

func (r relation) holds(bounds run.Range, row source.Row) bool {
	switch value := r.value(row, bounds.Column); {
	case slices.Contains(bounds.AndKeys, row.Key):
		return true
	case value == nil || bounds.Nulls == run.OnlyNulls:
		return value == nil && bounds.Nulls != ""
	case bounds.In != nil:
		return slices.Contains(bounds.In, fmt.Sprint(value))
	default:
		return slices.ContainsFunc(bounds.Spans(), func(span run.Span) bool {
			return (span.From == nil || order(value, *span.From) >= 0) && (span.To == nil || order(value, *span.To) < 0)
		})
	}
}

func (r relation) Count(_ context.Context, scope run.Scope) (int64, error) {
	return int64(len(r.in(scope))), nil
}

func (r relation) Buckets(_ context.Context, scope run.Scope, span bucket.Span, bits int) ([]bucket.Fingerprint, error) {
	buckets := make([]bucket.Fingerprint, 1<<bits)
	for _, row := range r.in(scope) {
		if row.Key >= span.First && row.Key <= span.Last {
			buckets[bucket.Of(row.Key, bits)].Add(bucket.One(summedHash(row)))
		}
	}
	return buckets, nil
}

func (r relation) BucketsFrom(
	ctx context.Context, scope run.Scope, column sqltype.Column, bits int,
) (buckets []bucket.Fingerprint, lowest *string, err error) {
	for _, row := range r.in(scope) {
		if value := r.value(row, column.Name); value != nil && (lowest == nil || order(value, *lowest) < 0) {
			lowest = new(fmt.Sprint(value))
		}
	}
	buckets, err = r.Buckets(ctx, scope, bucket.Everything, bits)
	return buckets, lowest, err
}

// Prunes is true of any column that has a value, as a twin has no files to read in vain.
func (r relation) Prunes(_ context.Context, scope run.Scope, column sqltype.Column, _ int64) (bool, error) {
	return slices.ContainsFunc(r.in(scope), func(row source.Row) bool { return r.value(row, column.Name) != nil }), nil
}

func (r relation) Deleted(_ context.Context, scope run.Scope, bits int) (buckets []int, _ error) {
	for _, row := range r.everyIn(scope) {
		if row.Deleted {
			buckets = append(buckets, bucket.Of(row.Key, bits))
		}
	}
	return slices.Compact(buckets), nil
}

// Slices makes one slice of each value.
func (r relation) Slices(_ context.Context, scope run.Scope, column sqltype.Column, _ int64, hashes bool, each func(source.Slice)) error {
	sums := map[any]bucket.Fingerprint{}
	var values []any
	for _, row := range r.in(scope) {
		value := r.value(row, column.Name)
		sum, seen := sums[value]
		row.Hash = summedHash(row)
		if !hashes {
			row.Hash = 0
		}
		if !seen && value != nil {
			values = append(values, value)
		}
		sum.Add(bucket.One(row.Hash))
		sums[value] = sum
	}
	slices.SortFunc(values, order)
	for _, value := range values {
		each(source.Slice{First: new(fmt.Sprint(value)), Fingerprint: sums[value]})
	}
	if nulls, some := sums[nil]; some {
		each(source.Slice{Fingerprint: nulls})
	}
	return nil
}

func (r relation) KeySpansValues(_ context.Context, scope run.Scope, column sqltype.Column) (bool, error) {
	values := map[string]any{}
	for _, row := range r.everyIn(scope) {
		if row.Deleted && r.shape.FirstBy == "" {
			continue
		}
		value := r.value(row, column.Name)
		if other, seen := values[r.keyOf(row)]; seen && other != value {
			return true, nil
		}
		values[r.keyOf(row)] = value
	}
	return false, nil
}

func (r relation) HasNulls(_ context.Context, column sqltype.Column) (bool, error) {
	return slices.ContainsFunc(r.all(), func(row source.Row) bool { return r.value(row, column.Name) == nil }), nil
}

func (r relation) Max(_ context.Context, scope run.Scope, column sqltype.Column) (highest *string, _ error) {
	r.shape.LatestBy = ""
	for _, row := range r.everyIn(scope) {
		if value := r.value(row, column.Name); value != nil && row.Unmet == "" && (highest == nil || order(value, *highest) > 0) {
			highest = new(fmt.Sprint(value))
		}
	}
	return highest, nil
}

func (r relation) Bound(_ context.Context, column sqltype.Column, typed string) (*string, error) {
	if _, err := strconv.ParseInt(typed, 10, 64); err != nil && column.Type.Kind != sqltype.Varchar {
		return nil, job.Mistakef("page_by", "%q is not a value of %s", typed, column.Name)
	}
	return &typed, nil
}

func (r relation) Key(_ context.Context, typed []*string) (key source.Key, err error) {
	key.Row.Values = make([]any, len(r.shape.Columns))
	for i, column := range r.shape.Key {
		switch value := &key.Row.Values[sqltype.Find(r.shape.Columns, column.Name)]; {
		case typed[i] == nil:
		case column.Type.Kind == sqltype.Varchar:
			*value = *typed[i]
		default:
			if *value, err = strconv.ParseInt(*typed[i], 10, 64); err != nil {
				return key, job.Mistakef("", "--key: %v", err)
			}
		}
	}
	key.Row.Key = int32(xxhash.Sum64String(r.keyOf(key.Row)))
	return key, nil
}

func (r relation) Rows(ctx context.Context, s source.Selection, each func(source.Row) error) error {
	each = source.Bury(r.shape, s.WithDeleted, each)
	for _, row := range r.everyIn(s.Scope) {
		if !inSet(s.Buckets, row.Key) || (s.After != nil && row.Key <= *s.After) || (s.Key != nil && r.keyOf(row) != r.keyOf(s.Key.Row)) {
			continue
		}
		if s.KeysOnly {
			row.Hash, row.Values = 0, slices.Clone(row.Values)
			for i, column := range r.shape.Columns {
				if sqltype.Find(r.shape.Key, column.Name) < 0 {
					row.Values[i] = nil
				}
			}
		}
		if err := cmp.Or(context.Cause(ctx), each(row)); err != nil {
			return err
		}
	}
	return nil
}

func inSet(set bucket.Set, key int32) bool {
	return slices.ContainsFunc(slices.Collect(set.Spans()), func(span bucket.Span) bool { return key >= span.First && key <= span.Last })
}

func (r relation) Sample(_ context.Context, rows int, each func(source.Row) error) error {
	all := r.in(nil)
	for _, row := range all[:min(rows, len(all))] {
		if err := each(row); err != nil {
			return err
		}
	}
	return nil
}

func (r relation) Distinct(_ context.Context, scope run.Scope, columns []int, each func([]any) error) error {
	return distinct(r.passingIn(scope), columns, each)
}

func (r relation) DistinctDeleted(_ context.Context, columns []int, each func([]any) error) error {
	return distinct(slices.DeleteFunc(r.everyIn(nil), func(row source.Row) bool { return !row.Deleted }), columns, each)
}

func distinct(rows []source.Row, columns []int, each func([]any) error) error {
	seen := map[string]bool{}
	for _, row := range rows {
		values := make([]any, len(row.Values))
		for _, i := range columns {
			values[i] = row.Values[i]
		}
		if text := fmt.Sprintf("%#v", values); !seen[text] {
			seen[text] = true
			if err := each(values); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r relation) Sums(_ context.Context, scope run.Scope, columns []int, each func([]any, bucket.Fingerprint)) error {
	groups, sums := map[string][]any{}, map[string]bucket.Fingerprint{}
	for _, row := range r.in(scope) {
		values := make([]any, len(row.Values))
		for _, i := range columns {
			values[i] = row.Values[i]
		}
		text := fmt.Sprintf("%#v", values)
		groups[text] = values
		sums[text] = bucket.Sum([]bucket.Fingerprint{sums[text], bucket.One(summedHash(row))})
	}
	for text, values := range groups {
		each(values, sums[text])
	}
	return nil
}

func (r relation) Close() {}
