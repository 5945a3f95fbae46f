package logstash

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// zones has one name for each set of offsets in wide use today, the most populous first.
var zones = strings.Fields(`UTC Asia/Shanghai Asia/Kolkata Europe/Berlin America/New_York America/Los_Angeles
	America/Chicago Europe/London Asia/Tokyo America/Sao_Paulo Europe/Moscow Asia/Jakarta America/Denver
	Europe/Athens Africa/Lagos Africa/Johannesburg Asia/Dubai Asia/Karachi Asia/Dhaka Australia/Sydney
	America/Mexico_City America/Bogota America/Caracas America/Phoenix America/Halifax America/Santiago
	Africa/Cairo Africa/Casablanca Asia/Jerusalem Asia/Tehran Asia/Kabul Asia/Kathmandu Asia/Yangon
	Australia/Brisbane Australia/Adelaide Australia/Darwin Pacific/Auckland Pacific/Honolulu America/Anchorage
	America/St_Johns America/Noronha Atlantic/Azores Atlantic/Cape_Verde Pacific/Noumea Pacific/Fiji
	Pacific/Tongatapu Pacific/Kiritimati Pacific/Pago_Pago`)

// Alternative is the same id as another Logstash process would have made it.
type Alternative struct {
	*IDs
	// Change is the settings that differ, as a job writes them.
	Change string
}

// Alternatives lists the zones, versions and JDKs under which the id's columns could have
// printed otherwise. Those with the fewest changes come first.
func (ids *IDs) Alternatives() []Alternative {
	var kinds []sqltype.Kind
	for i, column := range ids.columns {
		if ids.used[i] {
			kinds = append(kinds, column.Type.Kind)
		}
	}
	now := ids.options
	all := []job.LogstashRuntime{ids.options}
	if slices.Contains(kinds, sqltype.Date) || slices.Contains(kinds, sqltype.Timestamp) {
		all = varied(all, zones, func(r *job.LogstashRuntime, zone string) { r.JVMTimeZone = zone })
	}
	if slices.Contains(kinds, sqltype.Timestamp) {
		setZone := func(r *job.LogstashRuntime, zone string) { r.JDBCDefaultTimezone = zone }
		all = append(all, varied([]job.LogstashRuntime{now}, zones, setZone)...)
	}
	if slices.ContainsFunc(kinds, sqltype.Kind.IsTemporal) {
		all = varied(all, []job.Scalar{"8.4", "8.3.2", "7.17"}, func(r *job.LogstashRuntime, version job.Scalar) { r.Version = version })
	}
	if slices.Contains(kinds, sqltype.Double) || slices.Contains(kinds, sqltype.Real) {
		all = append(all, varied([]job.LogstashRuntime{now}, []int{17, 21}, func(r *job.LogstashRuntime, jdk int) { r.JDK = jdk })...)
	}
	slices.SortStableFunc(all, func(a, b job.LogstashRuntime) int { return len(changes(now, a)) - len(changes(now, b)) })

	var alternatives []Alternative
	for _, options := range all {
		other := *ids
		change := strings.Join(changes(now, options), ", ")
		var err error
		if other.runtime, err = newRuntime(options, ""); err == nil && change != "" {
			alternatives = append(alternatives, Alternative{&other, change})
		}
	}
	return alternatives
}

// varied returns the given runtimes, and each of them with each value set.
func varied[T any](runtimes []job.LogstashRuntime, values []T, set func(*job.LogstashRuntime, T)) []job.LogstashRuntime {
	all := slices.Clone(runtimes)
	for _, r := range runtimes {
		for _, value := range values {
			set(&r, value)
			all = append(all, r)
		}
	}
	return all
}

func changes(from, to job.LogstashRuntime) (settings []string) {
	for _, setting := range [][3]string{
		{"jvm_time_zone", cmp.Or(from.JVMTimeZone, "UTC"), cmp.Or(to.JVMTimeZone, "UTC")},
		{"jdbc_default_timezone", from.JDBCDefaultTimezone, to.JDBCDefaultTimezone},
		{"version", string(cmp.Or(from.Version, "8.4")), string(cmp.Or(to.Version, "8.4"))},
		{"jdk", fmt.Sprint(cmp.Or(from.JDK, 17)), fmt.Sprint(cmp.Or(to.JDK, 17))},
	} {
		if setting[1] != setting[2] {
			settings = append(settings, setting[0]+": "+setting[2])
		}
	}
	return settings
}
