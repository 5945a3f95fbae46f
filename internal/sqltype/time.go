package sqltype

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must resolve on hosts that have no zone database
)

// maxOffsetSeconds is the furthest from UTC that Trino accepts.
const maxOffsetSeconds = 14 * 60 * 60

// ParseTime reads a date or timestamp value as a wall clock in UTC. Digits past the
// nanosecond are dropped. Years may be negative or have more than four digits.
func ParseTime(value string) (time.Time, error) {
	yearEnd := strings.IndexByte(value[min(1, len(value)):], '-') + 1
	year, err := strconv.Atoi(value[:yearEnd])
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not a date or a timestamp", value)
	}
	layout := time.DateOnly
	if strings.Contains(value, " ") {
		layout = time.DateTime
	}
	// The standard parser takes only four-digit years; 2000 admits every day of the calendar.
	t, err := time.Parse(layout, "2000"+value[yearEnd:])
	if err != nil || t.AddDate(year-2000, 0, 0).Day() != t.Day() {
		return time.Time{}, fmt.Errorf("%q is not a date or a timestamp", value)
	}
	return t.AddDate(year-2000, 0, 0), nil
}

// InZone returns the instant, in UTC, at which clocks in zone show wall. As in Java, a time
// that the clocks skip or repeat is read with the offset in force before the change.
func InZone(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-24*time.Hour)), offsetAt(wall.Add(24*time.Hour))
	if offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// BeforeYear10000 returns an instant in UTC if its year there is at most 9999, as RFC 3339 demands.
// A later one is moved to a zone in which it is still 9999: the given one, or else the nearest whole
// hour west of UTC. It stays in UTC if no place on earth is so far behind.
func BeforeYear10000(instant time.Time, zone *time.Location) time.Time {
	instant = instant.UTC()
	if instant.Year() <= 9999 {
		return instant
	}
	if local := instant.In(zone); local.Year() <= 9999 {
		return local
	}
	west := instant.In(time.FixedZone("", -(instant.Hour()+1)*60*60))
	isRealOffset := instant.Hour()*60*60 < maxOffsetSeconds
	if west.Year() <= 9999 && isRealOffset {
		return west
	}
	return instant
}

// LoadZone resolves a name such as Europe/Berlin or an offset such as +08:00. Empty is UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if offset, err := time.Parse("-07:00", name); err == nil {
		if _, seconds := offset.Zone(); max(seconds, -seconds) <= maxOffsetSeconds {
			return time.FixedZone(name, seconds), nil
		}
	}
	zone, err := time.LoadLocation(name)
	// The host's own zone would make documents depend on the worker that wrote them.
	if err != nil || zone == time.Local || name == "localtime" {
		return nil, fmt.Errorf("%q is not a time zone; write a name such as Europe/Berlin, or an offset such as +08:00", name)
	}
	return zone, nil
}
