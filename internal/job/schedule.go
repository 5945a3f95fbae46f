package job

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"trino2es/internal/sqltype"
)

// Timetable is when a job runs: at a fixed interval, or whenever any of its calendars matches.
type Timetable struct {
	Every     time.Duration
	Calendars []Calendar
	// Zone is the IANA name of the calendars' time zone. Empty is UTC.
	Zone string
}

// maxScheduleBytes is enough to list every value of all seven fields.
const maxScheduleBytes = 2000

var shorthands = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// IsScheduled reports whether the job has a schedule.
func (j Job) IsScheduled() bool { return strings.TrimSpace(j.Schedule) != "" }

func validateSchedule(j Job) error {
	if !j.IsScheduled() {
		return nil
	}
	if _, err := sqltype.LoadZone(j.TimeZone); err != nil {
		j.TimeZone = "" // validateReading reports the bad zone
	}
	_, err := j.Timetable()
	return err
}

// Timetable reads the job's schedule. Its errors are *Mistake.
func (j Job) Timetable() (Timetable, error) {
	if !j.IsScheduled() {
		return Timetable{}, Mistakef("schedule", `is missing; add one, such as schedule: "*/5 * * * *"`)
	}
	if len(j.Schedule) > maxScheduleBytes {
		return Timetable{}, Mistakef("schedule", "is %d bytes long; the limit is %d", len(j.Schedule), maxScheduleBytes)
	}
	t, err := parseSchedule(strings.Fields(j.Schedule), j.TimeZone)
	if err != nil {
		return t, Mistakef("schedule", "%v", err)
	}
	return t, nil
}

func parseSchedule(words []string, zone string) (Timetable, error) {
	prefix, name, hasPrefix := strings.Cut(words[0], "=")
	namesZone := strings.EqualFold(prefix, "CRON_TZ") || strings.EqualFold(prefix, "TZ")
	if hasPrefix && namesZone {
		zone = name
		words = words[1:]
	}
	location, err := sqltype.LoadZone(zone)
	if err != nil {
		return Timetable{}, err
	}
	text := strings.ToLower(strings.Join(words, " "))
	if interval, ok := strings.CutPrefix(text, "@every"); ok {
		every, err := Scalar(interval).Duration()
		if err != nil || every < time.Second || every%time.Second != 0 {
			return Timetable{}, fmt.Errorf("@every needs a whole number of seconds, such as @every 30s or @every 1h30m, not %q",
				strings.TrimSpace(interval))
		}
		return Timetable{Every: every}, nil
	}
	if cron, ok := shorthands[text]; ok {
		text = cron
	}
	var t Timetable
	if t.Calendars, err = parseCron(strings.Fields(text)); err != nil {
		return t, err
	}
	if len(t.Calendars) > 1 || !t.Calendars[0].isAlikeIn(location) {
		t.Zone, err = zoneName(location)
	}
	return t, err
}

// isAlikeIn reports whether a calendar matches the same moments in a zone as in UTC. It is then better left
// in UTC: in a zone, Temporal can pause for an hour on the night that the clocks go back.
func (c Calendar) isAlikeIn(zone *time.Location) bool {
	for field := hourField; field <= yearField; field++ {
		if len(c[field]) < len(cronFields[field].all()) {
			return false
		}
	}
	for _, month := range []time.Month{time.January, time.July} {
		_, offset := time.Date(2026, month, 1, 0, 0, 0, 0, zone).Zone()
		for _, minute := range c[minuteField] {
			if !slices.Contains(c[minuteField], (minute+offset/60%60+60)%60) {
				return false
			}
		}
	}
	return true
}

// zoneName names a fixed offset as Temporal can load it.
func zoneName(zone *time.Location) (string, error) {
	name := zone.String()
	if zone == time.UTC {
		return "", nil
	}
	if !strings.ContainsAny(name[:1], "+-") {
		return name, nil
	}
	_, offset := time.Unix(0, 0).In(zone).Zone()
	name = fmt.Sprintf("Etc/GMT%+d", -offset/3600) // these names carry the opposite sign
	if _, err := time.LoadLocation(name); err != nil || offset%3600 != 0 {
		return "", fmt.Errorf("cannot follow the offset %s; put a zone's name in front, such as CRON_TZ=Asia/Kolkata", zone)
	}
	return name, nil
}

// ShortestGap returns a time that never holds two of the timetable's runs, clock changes aside.
func (t Timetable) ShortestGap() time.Duration {
	if t.Every > 0 {
		return t.Every
	}
	// Calendars of one timetable differ only in their days.
	for field, unit := range []time.Duration{time.Second, time.Minute, time.Hour} {
		values := t.Calendars[0][field]
		if len(values) == 1 {
			continue
		}
		gap := values[0] + cronFields[field].max + 1 - values[len(values)-1]
		for i := range len(values) - 1 {
			gap = min(gap, values[i+1]-values[i])
		}
		return time.Duration(gap) * unit
	}
	return 24 * time.Hour
}
