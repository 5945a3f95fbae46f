package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// ErrUnrounded means that a query has no version because it reads the clock to the moment.
var ErrUnrounded = errors.New("the query changes with the clock")

var (
	// volatileFunctions are Trino's built-in functions, other than the clock's, whose results vary. They are listed
	// here because SHOW FUNCTIONS takes seconds.
	volatileFunctions = []string{"rand", "random", "shuffle", "uuid", "current_groups"}
	clockWords        = []string{"current_timestamp", "current_time", "localtimestamp", "localtime"}
	// roundings keep their result for a while as the clock runs. So does a cast to a date.
	roundings = []string{"date_trunc", "date", "last_day_of_month", "year", "quarter", "month", "week", "day", "day_of_week", "hour"}
	// timeFunctions are the others that an expression of the clock alone may call.
	timeFunctions = []string{"now", "date_add", "at_timezone", "cast"}
)

// requireSteady fails if the SQL may give other rows each time, whatever the clock says.
func (ts terms) requireSteady() (err error) {
	ts.walk(func(level terms, i int) {
		switch t := level[i]; {
		case level.calls(i, volatileFunctions...):
			err = fmt.Errorf("the query calls %s(), which may answer otherwise each time", strings.Join(t.name, "."))
		case t.is("tablesample"):
			err = errors.New("the query takes a random sample")
		case t.is("deterministic") && level.at(i-1).is("not"):
			err = errors.New("the query calls a function that is NOT DETERMINISTIC")
		}
	})
	return err
}

// has reports whether a term at any depth passes a test.
func (ts terms) has(test func(term) bool) (found bool) {
	ts.walk(func(level terms, i int) { found = found || test(level[i]) })
	return found
}

// isHiddenColumn is true of a column such as "$path".
func (t term) isHiddenColumn() bool {
	return t.name != nil && strings.HasPrefix(t.name[len(t.name)-1], "$")
}

// clockReadings returns the expressions by which the SQL reads the clock. It fails if one is not rounded.
func (ts terms) clockReadings() (expressions []string, err error) {
	for i := 0; i < len(ts); i++ {
		switch t := ts[i]; {
		case t.is("current_date"):
			expressions = append(expressions, t.text)
		case t.is(clockWords...) || ts.calls(i, "now"):
			return nil, fmt.Errorf("%w, for it does not round %s", ErrUnrounded, t.text)
		case ts.roundsClock(i):
			i++
			expressions = append(expressions, t.text+ts[i].text)
		default:
			inner, err := t.inside.clockReadings()
			if err != nil {
				return nil, err
			}
			expressions = append(expressions, inner...)
		}
	}
	return expressions, nil
}

// roundsClock reports whether the term at i is a call that rounds a time, and depends on the clock alone.
func (ts terms) roundsClock(i int) bool {
	arguments := ts.at(i + 1).inside
	castsToDate := ts.calls(i, "cast") && arguments.at(len(arguments)-1).is("date")
	if !castsToDate && !ts.calls(i, roundings...) {
		return false
	}
	var readsClock, readsMore bool
	arguments.walk(func(level terms, i int) {
		readsClock = readsClock || level[i].is(clockWords...) || level.calls(i, "now")
		readsMore = readsMore || !level.isConstant(i)
	})
	return readsClock && !readsMore
}

// isConstant reports whether the term at i is one that an expression of the clock alone may have. Words such as
// day and zone may also name columns, so their neighbours decide.
func (ts terms) isConstant(i int) bool {
	isText := func(i int) bool { return strings.HasPrefix(ts.at(i).text, "'") }
	isZone := func(i int) bool { return ts.at(i).is("at") && ts.at(i+1).is("time") && ts.at(i+2).is("zone") }
	switch t := ts[i]; {
	case t.name == nil, unicode.IsDigit(rune(t.text[0])), t.is(clockWords...), t.is("current_date", "as"):
		return true
	case ts.isCall(i):
		return t.is(roundings...) || t.is(timeFunctions...)
	}
	// A word beside a text is part of a literal, as in INTERVAL '1' DAY, and one after AS is a type.
	return isText(i-1) || isText(i+1) || ts.at(i-1).is("as") || isZone(i) || isZone(i-1)
}

// readClock returns the values, by Trino's clock, of the expressions by which some SQL reads it.
func (c *Client) readClock(ctx context.Context, sql terms) (values []any, err error) {
	expressions, err := sql.clockReadings()
	if len(expressions) == 0 {
		return nil, err
	}
	slices.Sort(expressions)
	selected := "SELECT CAST(" + strings.Join(slices.Compact(expressions), " AS varchar), CAST(") + " AS varchar)"
	err = c.query(ctx, selected, func(row []any) error {
		values = slices.Clone(row)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("Trino did not tell the time (%w)", err)
	}
	return values, nil
}
