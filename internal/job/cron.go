package job

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Calendar holds the sorted values of second, minute, hour, day, month, weekday and year.
// A moment matches when all seven do, as in Temporal.
type Calendar [7][]int

const (
	secondField  = 0
	minuteField  = 1
	hourField    = 2
	dayField     = 3
	monthField   = 4
	weekdayField = 5
	yearField    = 6
)

type cronField struct {
	name     string
	min, max int
	words    []string // from min on
}

var cronFields = [7]cronField{
	{name: "second", max: 59},
	{name: "minute", max: 59},
	{name: "hour", max: 23},
	{name: "day of the month", min: 1, max: 31},
	{name: "month", min: 1, max: 12, words: strings.Fields(
		"january february march april may june july august september october november december")},
	{name: "day of the week", max: 6, words: strings.Fields("sunday monday tuesday wednesday thursday friday saturday")},
	{name: "year", min: 2000, max: 2100},
}

// parseCron returns two calendars when both kinds of day are given: cron runs on either.
func parseCron(words []string) ([]Calendar, error) {
	switch len(words) {
	case 5:
		words = slices.Concat([]string{"0"}, words, []string{"*"})
	case 6:
		return nil, errors.New("six fields could begin with seconds or end with a year; " +
			"write five, or seven with seconds first and * for the year (a zone goes in time_zone)")
	case 7:
	default:
		return nil, errors.New(`must be five cron fields such as "*/5 * * * *", an interval such as "@every 30s", ` +
			`or @hourly, @daily, @weekly, @monthly or @yearly`)
	}
	var c Calendar
	for i, field := range cronFields {
		var err error
		if c[i], err = field.parse(words[i]); err != nil {
			return nil, fmt.Errorf("%q will not do as the %s: %w", words[i], field.name, err)
		}
	}
	isAny := func(field int) bool { return slices.Contains([]string{"*", "?", "*/1"}, words[field]) }
	if !isAny(dayField) && !isAny(weekdayField) {
		byDay, byWeekday := c, c
		byDay[weekdayField] = cronFields[weekdayField].all()
		byWeekday[dayField] = cronFields[dayField].all()
		return []Calendar{byDay, byWeekday}, nil
	}
	hasFirstDay := func(month int) bool {
		return time.Date(2000, time.Month(month), c[dayField][0], 0, 0, 0, 0, time.UTC).Day() == c[dayField][0]
	}
	if !slices.ContainsFunc(c[monthField], hasFirstDay) {
		return nil, fmt.Errorf("would never run: none of its months has a day %d", c[dayField][0])
	}
	return []Calendar{c}, nil
}

func (f cronField) size() int { return f.max - f.min + 1 }

func (f cronField) all() []int { return f.span(f.min, f.max, 1) }

// span wraps past the field's end, so that fri-mon is four days and weekday 7 is Sunday.
func (f cronField) span(first, last, step int) []int {
	if last < first {
		last += f.size()
	}
	var values []int
	for v := first; v <= last; v += step {
		values = append(values, f.min+(v-f.min)%f.size())
	}
	return values
}

func (f cronField) parse(text string) ([]int, error) {
	var values []int
	for part := range strings.SplitSeq(text, ",") {
		bounds, stepText, stepped := strings.Cut(part, "/")
		step := 1
		if stepped {
			var err error
			if step, err = strconv.Atoi(stepText); err != nil || step < 1 || step > f.size() {
				return nil, fmt.Errorf("a step is from 1 to %d; for longer intervals use @every", f.size())
			}
		}
		first, last, err := f.bounds(bounds, stepped)
		if err != nil {
			return nil, err
		}
		values = append(values, f.span(first, last, step)...)
		slices.Sort(values)
		values = slices.Compact(values)
	}
	return values, nil
}

func (f cronField) bounds(text string, stepped bool) (first, last int, err error) {
	if text == "*" || text == "?" {
		return f.min, f.max, nil
	}
	from, to, ranged := strings.Cut(text, "-")
	if first, err = f.value(from); err != nil {
		return 0, 0, err
	}
	switch {
	case ranged:
		last, err = f.value(to)
		return first, last, err
	case stepped:
		return first, f.max, nil
	}
	return first, first, nil
}

func (f cronField) value(text string) (int, error) {
	isShortFor := func(word string) bool { return len(text) >= 3 && strings.HasPrefix(word, text) }
	if i := slices.IndexFunc(f.words, isShortFor); i >= 0 {
		return f.min + i, nil
	}
	most := f.max
	if f.name == cronFields[weekdayField].name {
		most++ // Sunday is also 7
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < f.min || n > most {
		return 0, fmt.Errorf("write values from %d to %d, with * , - and /", f.min, most)
	}
	return n, nil
}

// String writes the calendar as Temporal reads cron: five fields, or seven with seconds and year.
func (c Calendar) String() string {
	words := make([]string, len(c))
	for i, field := range cronFields {
		words[i] = field.format(c[i])
	}
	if words[secondField] == "0" && words[yearField] == "*" {
		words = words[secondField+1 : yearField]
	}
	return strings.Join(words, " ")
}

// format writes an empty list as *, because Temporal stores "any year" as an empty list.
func (f cronField) format(values []int) string {
	if len(values) == 0 || len(values) == f.size() {
		return "*"
	}
	if len(values) > 2 && values[1]-values[0] > 1 && slices.Equal(values, f.span(f.min, f.max, values[1]-values[0])) {
		return fmt.Sprintf("*/%d", values[1]-values[0])
	}
	var parts []string
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[0]+n {
			n++
		}
		part := strconv.Itoa(values[0])
		if n > 1 {
			part += "-" + strconv.Itoa(values[n-1])
		}
		parts = append(parts, part)
		values = values[n:]
	}
	return strings.Join(parts, ",")
}
