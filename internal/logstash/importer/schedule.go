package importer

import (
	"cmp"
	"regexp"
	"strings"

	"trino2es/internal/sqltype"
)

var (
	bareStep = regexp.MustCompile(`(^|[ ,])/`)
	// ordinalDay matches the last day of a month and the nth weekday, which Temporal's calendars lack.
	ordinalDay = regexp.MustCompile(`(?i)[#%]|\bL\b|last|(^|[ ,])-\d`)
)

// readSchedule translates Logstash's schedule. A cron of six fields has seconds in front there,
// so a seventh is added to keep it from being read as one that ends with a year.
func (s *settings) readSchedule() {
	if every := s.text("period", "interval"); every != "" {
		s.base.Schedule = "@every " + every
		return
	}
	at := s.at("schedule")
	words := strings.Fields(s.text("schedule"))
	if len(words) == 0 {
		s.notef(at, "there is no schedule, so Logstash ran this once; start the job with `trino2es run`, or give it a schedule")
		return
	}
	zone := cmp.Or(s.importer.options.JVMTimeZone, "UTC")
	if last := len(words) - 1; last >= 5 || (last == 1 && words[0][0] == '@') {
		if _, err := sqltype.LoadZone(words[last]); err == nil {
			zone, words = words[last], words[:last]
		}
	}
	if len(words) == 6 {
		words = append(words, "*")
	}
	cron := bareStep.ReplaceAllString(strings.Replace(strings.Join(words, " "), "@noon", "0 12 * * *", 1), "$1*/")
	if ordinalDay.MatchString(cron) {
		s.blockf(at, "a schedule cannot name the last day of a month or its nth weekday; write plain days, such as 28-31")
	}
	if zone != cmp.Or(s.base.TimeZone, "UTC") {
		cron = "CRON_TZ=" + zone + " " + cron
	}
	s.base.Schedule = cron
	if _, err := s.base.Timetable(); err != nil && !ordinalDay.MatchString(cron) {
		s.blockf(at, "%v", err)
	}
}
