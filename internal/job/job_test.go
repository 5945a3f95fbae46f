package job

import (
	"strings"
	"testing"
	"time"
)

func TestStatement(t *testing.T) {
	for query, want := range map[string]string{
		"select 1":                             "select 1",
		"-- it's (\nSELECT 1 ;; -- done\n":     "-- it's (\nSELECT 1",
		"/* ; */ (VALUES 1) /* ' */":           "/* ; */ (VALUES 1)",
		`WITH "a;"")" AS (SELECT ';''--') x ;`: `WITH "a;"")" AS (SELECT ';''--') x`,
		"TABLE 名前;":                            "TABLE 名前",
	} {
		if got, err := (Job{Query: query}).Statement(); err != nil || got != want {
			t.Errorf("%q: got %q (%v), want %q", query, got, err, want)
		}
	}
	for query, want := range map[string]string{
		" -- nothing\n;":          "is missing",
		"delete from t":           "begins with DELETE",
		"SELECT 1; DROP TABLE t":  "second statement",
		"SELECT 1) UNION (SELECT": "closes nothing",
		"SELECT 'a":               "' that is never closed",
		"SELECT 1 /* a":           "/* that is never closed",
		"SELECT 1 /*/":            "/* that is never closed",
	} {
		if _, err := (Job{Query: query}).Statement(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", query, err, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[Scalar]time.Duration{"": 0, "0": 0, "90s": 90 * time.Second, "1H 30M": 90 * time.Minute, "1.5d": 36 * time.Hour} {
		if got, err := text.Duration(); err != nil || got != want {
			t.Errorf("%q: got %v (%v), want %v", text, got, err, want)
		}
	}
	for _, text := range []Scalar{"5", "-1s", "d", "1w", "1h1d", "200000d"} {
		if got, err := text.Duration(); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestDeleteLimit(t *testing.T) {
	for limit, want := range map[Scalar]int64{"": 199, "0": 0, "5000": 5000, "0.5 %": 9, "100%": 1999} {
		if got := (Job{MaxDeletes: limit}).DeleteLimit(1999); got != want {
			t.Errorf("%q of 1999 is %d, want %d", limit, got, want)
		}
	}
}

func TestALoadTakesRangesLaterThanARunThatCanSkipSome(t *testing.T) {
	for _, c := range []struct {
		job    Job
		isLoad bool
		most   int64
	}{
		{Job{}, false, 2_000_000},
		{Job{}, true, 16_000_000},
		{Job{PageRows: 10}, true, 10},
		{Job{PagesAtOnce: 8}, true, 100_000},
	} {
		limits := c.job.Limits()
		if limits.WorthRanges(c.most, c.isLoad) || !limits.WorthRanges(c.most+1, c.isLoad) {
			t.Errorf("%+v: ranges do not begin just past that many rows", c)
		}
	}
}

func TestScans(t *testing.T) {
	for _, c := range []struct {
		job  Job
		rows int64
		want int
	}{
		{Job{}, 0, 0}, {Job{}, 100_000, 1}, {Job{}, 100_001, 1}, {Job{}, 2_000_000, 1}, {Job{}, 2_000_001, 2},
		{Job{}, 4_000_001, 3}, {Job{}, 1e9, 4},
		{Job{PageRows: 10}, 1000, 4}, {Job{MaxScans: 8}, 1_500_000, 8}, {Job{MaxScans: 1}, 1e9, 1},
	} {
		if got := c.job.Limits().Scans(c.rows); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
