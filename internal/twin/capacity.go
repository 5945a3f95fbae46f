package twin

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Exceeding knows the capacities that the twin's mappings can have: those of numbers in columns of their own.
func (r relation) Exceeding(_ context.Context, scope run.Scope, capacities []sqltype.Capacity, groupBy []int, each func(int, []any)) error {
	seen := map[string]bool{}
	for _, row := range r.passingIn(scope) {
		group := make([]any, len(row.Values))
		for _, i := range groupBy {
			group[i] = row.Values[i]
		}
		for i, c := range capacities {
			exceeded, err := exceeds(c, row.Values[sqltype.Find(r.shape.Columns, c.Column.Name)])
			if err != nil {
				return err
			}
			if found := fmt.Sprintf("%d %#v", i, group); exceeded && !seen[found] {
				seen[found] = true
				each(i, group)
			}
		}
	}
	return nil
}

func exceeds(c sqltype.Capacity, value any) (bool, error) {
	number, notNumber := strconv.ParseFloat(fmt.Sprint(value), 64)
	switch {
	case len(c.Within) > 0 || c.Column.Type.Kind.IsNested():
	case c.Holds == sqltype.Nothing:
		return value != nil, nil
	case value == nil || math.IsNaN(number) || math.IsInf(number, 0):
		return false, nil
	case c.Holds == sqltype.WholeNumbers && c.Column.Type.Kind == sqltype.Varchar:
		return notNumber == nil && strconv.FormatFloat(number, 'f', 0, 64) != value, nil
	case c.Holds == sqltype.WholeNumbers:
		return number != math.Floor(number), nil
	case c.Holds == sqltype.Magnitudes:
		return number >= c.Limit || number < -c.Limit, nil
	case c.Holds == sqltype.Floats:
		isShort := strconv.FormatFloat(number, 'g', -1, 32) == strconv.FormatFloat(number, 'g', -1, 64)
		return float64(float32(number)) != number && !isShort, nil
	}
	return false, fmt.Errorf("the twin cannot test the capacity %s", c)
}
