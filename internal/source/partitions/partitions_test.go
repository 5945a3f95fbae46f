package partitions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/source/versioned"
)

// answer is a Trino that gives the same rows for any statement.
type answer [][]any

func (a answer) Query(_ context.Context, _ string, each func([]any) error) error {
	for _, row := range a {
		if err := each(row); err != nil {
			return err
		}
	}
	return nil
}

func (answer) Inspect(context.Context, string, func([]byte) error) error { return nil }

var (
	day    = versioned.Column{Name: "day", TypeName: "date"}
	number = versioned.Column{Name: "number", TypeName: "bigint"}
	region = versioned.Column{Name: "region", TypeName: "varchar"}
)

// files has a digest for each partition's values, of which there are up to two.
type files map[[2]any]int64

func (f files) list(t require.TestingT, columns ...versioned.Column) string {
	var rows answer
	for values, digest := range f {
		rows = append(rows, append([]any{digest, false, false}, values[:len(columns)]...))
	}
	listing, err := List(context.Background(), rows, "t", columns)
	require.NoError(t, err)
	require.LessOrEqual(t, len(listing), maxBytes)
	return listing
}

func holds(t require.TestingT, values versioned.Values, column versioned.Column, v any) bool {
	text, hasValue := v.(string)
	if !hasValue {
		return values.Null
	}
	isOrdered := func(a, b string) bool {
		low, err := parseValue(a, column.TypeName)
		require.NoError(t, err)
		high, err := parseValue(b, column.TypeName)
		require.NoError(t, err)
		return low.point.Compare(high.point) <= 0
	}
	isAround := func(span [2]string) bool { return isOrdered(span[0], text) && isOrdered(text, span[1]) }
	return slices.Contains(values.Listed, text) || slices.ContainsFunc(values.Spans, isAround)
}

func TestEveryPartitionThatDiffersIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.Map(rapid.IntRange(-20, 320), func(n int) any { return strconv.Itoa(n) })
		texts := rapid.Map(rapid.StringN(0, 3, -1), func(s string) any { return s })
		state := files{}
		for n := range rapid.SampledFrom([]int{0, 5, 300}).Draw(t, "size") {
			state[[2]any{strconv.Itoa(n), fmt.Sprint("r", n%90)}] = 1
		}
		states := []files{state}
		for range 2 {
			state = maps.Clone(state)
			for range rapid.IntRange(0, 3).Draw(t, "changes") {
				n, _ := strconv.Atoi(numbers.Draw(t, "old").(string))
				delete(state, [2]any{strconv.Itoa(n), fmt.Sprint("r", n%90)})
				null := rapid.Just[any](nil)
				values := [2]any{rapid.OneOf(numbers, null).Draw(t, "number"), rapid.OneOf(texts, null).Draw(t, "text")}
				state[values] = rapid.Int64Range(1, 2).Draw(t, "digest")
			}
			states = append(states, state)
		}

		differing, err := Differing(states[0].list(t, number, region), states[1].list(t, number, region), states[2].list(t, number, region))
		require.NoError(t, err)
		require.Equal(t, maps.Equal(states[0], states[1]) && maps.Equal(states[1], states[2]), differing == nil)
		for _, state := range states {
			for values := range state {
				if states[0][values] != states[1][values] || states[1][values] != states[2][values] {
					require.True(t, holds(t, differing["number"], number, values[0]), values)
					require.True(t, holds(t, differing["region"], region, values[1]), values)
				}
			}
		}
	})
}

func TestAListingOfManyPartitionsStaysSmallAndTellsTheLatestApart(t *testing.T) {
	const days = 100_000
	date := func(n int) string { return time.Date(1800, 1, 1+n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }
	state := files{}
	for n := range days {
		state[[2]any{date(n)}] = 1
	}
	before := state.list(t, day)
	state[[2]any{date(days)}] = 1
	state[[2]any{date(days - 30)}] = 2
	state[[2]any{date(500)}] = 2

	differing, err := Differing(before, state.list(t, day))
	require.NoError(t, err)
	require.Equal(t, []string{date(days - 30), date(days)}, differing["day"].Listed)
	require.Len(t, differing["day"].Spans, 1)
	require.True(t, holds(t, differing["day"], day, date(500)))
	require.Less(t, differing["day"].Spans[0][1], date(days/10))
}

func TestChangesThatNoColumnPlacesAreNotPassedOver(t *testing.T) {
	flag := versioned.Column{Name: "flag", TypeName: "boolean"}
	long := strings.Repeat("x", maxBytes)
	for name, listings := range map[string][]string{
		"no partitions":       {files{{}: 1}.list(t), files{{}: 2}.list(t)},
		"no order":            {files{{"1"}: 1}.list(t, flag), files{{"0"}: 1}.list(t, flag)},
		"a value is too long": {files{{"a"}: 1}.list(t, region), files{{long}: 1}.list(t, region)},
		"a value is no date":  {files{{"2024-01-01"}: 1}.list(t, day), files{{"soon"}: 1}.list(t, day)},
		"other columns":       {files{{"1"}: 1}.list(t, number), files{{"1"}: 2}.list(t, region)},
	} {
		_, err := Differing(listings...)
		require.ErrorIs(t, err, ErrUnpartitioned, name)
	}
	for _, stored := range []string{"", "12", `{"format":2}`, `{"format":1,"columns":[{"name":"day","type":"date","lows":["x"]}]}`} {
		_, err := Differing(stored, files{{"2024-01-01"}: 1}.list(t, day))
		require.ErrorIs(t, err, errUnreadable, stored)
	}
}

func TestAFileThatMayYetBeReplacedWithinItsSecondIsLookedAtAgain(t *testing.T) {
	differing := func(wholeSeconds bool) map[string]versioned.Values {
		list := func(isRecent bool) string {
			rows := answer{{int64(1), wholeSeconds, false, "1"}, {int64(1), true, isRecent, "2"}}
			listing, err := List(t.Context(), rows, "t", []versioned.Column{number})
			require.NoError(t, err)
			return listing
		}
		values, err := Differing(list(true), list(false))
		require.NoError(t, err)
		return values
	}
	require.Equal(t, []string{"2"}, differing(true)["number"].Listed)
	require.Nil(t, differing(false))
}
