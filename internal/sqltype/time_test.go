package sqltype

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	for value, want := range map[string]time.Time{
		"2020-02-29":                       time.Date(2020, 2, 29, 0, 0, 0, 0, time.UTC),
		"0000-02-29 00:00:01":              time.Date(0, 2, 29, 0, 0, 1, 0, time.UTC),
		"-0044-03-15 12:00:00.5":           time.Date(-44, 3, 15, 12, 0, 0, 5e8, time.UTC),
		"+12345-01-02":                     time.Date(12345, 1, 2, 0, 0, 0, 0, time.UTC),
		"1969-12-31 23:59:59.999999999999": time.Date(1969, 12, 31, 23, 59, 59, 999999999, time.UTC),
	} {
		if got, err := ParseTime(value); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v (%v), want %v", value, got, err, want)
		}
	}
	for _, value := range []string{"", "-", "2020", "1900-02-29", "2020-13-01", "2020-01-01 24:00:00", "2020-01-01 00:00:00 UTC", "x-01-01"} {
		if got, err := ParseTime(value); err == nil {
			t.Errorf("%q was read as %v", value, got)
		}
	}
}

func TestParseTimeReadsWhatWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		want := time.Unix(random.Int64N(1e12)-5e11, random.Int64N(1e9)).UTC()
		if got, err := ParseTime(want.Format("2006-01-02 15:04:05.000000000")); err != nil || !got.Equal(want) {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	}
}

func TestInZone(t *testing.T) {
	for _, c := range []struct{ zone, wall, want string }{
		{"", "2024-03-31 02:30:00", "2024-03-31 02:30:00"},
		{"-03:30", "2024-01-01 00:00:00", "2024-01-01 03:30:00"},
		{"Europe/Berlin", "2024-03-31 02:30:00", "2024-03-31 01:30:00"}, // skipped
		{"Europe/Berlin", "2024-03-31 03:00:00", "2024-03-31 01:00:00"},
		{"Europe/Berlin", "2024-10-27 02:30:00", "2024-10-27 00:30:00"}, // repeated
		{"Europe/Berlin", "2024-10-27 03:00:00", "2024-10-27 02:00:00"},
		{"Pacific/Apia", "2011-12-30 12:00:00", "2011-12-30 22:00:00"}, // a whole day skipped
	} {
		zone, err := LoadZone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		wall, _ := ParseTime(c.wall)
		if got := InZone(wall, zone).Format(time.DateTime); got != c.want {
			t.Errorf("%s in %s is %s, want %s", c.wall, c.zone, got, c.want)
		}
	}
}

func TestInZoneFindsTheFirstInstantWithThatClock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Kiritimati"} {
		zone, _ := LoadZone(name)
		for range 5000 {
			instant := time.Unix(random.Int64N(2e9), 0)
			if _, change := instant.In(zone).ZoneBounds(); !change.IsZero() {
				instant = change.Add(time.Duration(random.IntN(6*3600)-3*3600) * time.Second)
			}
			clock := instant.In(zone).Format(time.DateTime)
			wall, _ := ParseTime(clock)
			if got := InZone(wall, zone); got.After(instant) || got.In(zone).Format(time.DateTime) != clock {
				t.Fatalf("%s in %s is %v, want %v or earlier", clock, name, got, instant.UTC())
			}
		}
	}
}

func TestAnOffsetMayBeFourteenHours(t *testing.T) {
	for name, want := range map[string]int{"+14:00": 14 * 3600, "-14:00": -14 * 3600} {
		zone, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		if _, got := time.Unix(0, 0).In(zone).Zone(); got != want {
			t.Errorf("%s is %d seconds from UTC, want %d", name, got, want)
		}
	}
}

func TestLoadZoneRefuses(t *testing.T) {
	for _, name := range []string{"Local", "localtime", "Berlin", "+8", "+14:01", "-14:01"} {
		if zone, err := LoadZone(name); err == nil {
			t.Errorf("%q was read as %v", name, zone)
		}
	}
}
