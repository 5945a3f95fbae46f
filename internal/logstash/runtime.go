package logstash

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// runtime is a job.LogstashRuntime with its zones loaded and its version understood.
type runtime struct {
	dateZone, timestampZone *time.Location
	// millisOnly is Logstash 7, which kept three digits of a second.
	millisOnly bool
	// bareSeconds says, for each style, whether a whole second was printed with no fraction.
	bareSeconds [2]bool
	// inspects means that arrays and maps were fingerprinted as Ruby's inspect prints them, which ended with Logstash 9.4.
	inspects  bool
	oldJDK    bool
	lowercase bool
}

func newRuntime(r job.LogstashRuntime, field string) (*runtime, error) {
	if err := r.Validate(field); err != nil {
		return nil, err
	}
	dateZone, _ := sqltype.LoadZone(r.JVMTimeZone)
	timestampZone, _ := sqltype.LoadZone(cmp.Or(r.JDBCDefaultTimezone, r.JVMTimeZone))
	seven := r.Before(8, 0, 0)
	return &runtime{
		dateZone:      dateZone,
		timestampZone: timestampZone,
		millisOnly:    seven,
		bareSeconds:   [2]bool{fingerprintStyle: !seven && r.Before(8, 3, 3), sprintfStyle: !seven && r.Before(8, 4, 0)},
		inspects:      r.Before(9, 4, 0),
		oldJDK:        r.JDK < 19,
		lowercase:     r.LowercaseColumnNames == nil || *r.LowercaseColumnNames,
	}, nil
}

// fieldName is what the jdbc input called a column.
func (r *runtime) fieldName(column string) string {
	if r.lowercase {
		return strings.ToLower(column)
	}
	return column
}

// instant reads a date or a timestamp as the jdbc input did.
func (r *runtime) instant(value string, kind sqltype.Kind) (time.Time, error) {
	wall, err := sqltype.ParseTime(value)
	zone := time.UTC
	switch kind {
	case sqltype.Date:
		zone = r.dateZone
	case sqltype.Timestamp:
		zone = r.timestampZone
	}
	if err != nil || zone == time.UTC {
		return wall, err
	}
	return sqltype.InZone(wall, zone), nil
}

// appendTime writes an instant with the fewest of 3, 6 or 9 digits that hold it.
func (r *runtime) appendTime(dst []byte, t time.Time, s style) []byte {
	t = t.UTC()
	if t.Year() > 9999 && !r.millisOnly {
		dst = append(dst, '+')
	}
	dst = t.AppendFormat(dst, "2006-01-02T15:04:05")
	nanos := t.Nanosecond()
	places := 9
	switch {
	case nanos == 0 && r.bareSeconds[s]:
		return append(dst, 'Z')
	case nanos%1e6 == 0 || r.millisOnly:
		places = 3
	case nanos%1e3 == 0:
		places = 6
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(1e9+nanos), 10)
	dst[point] = '.'
	return append(dst[:point+1+places], 'Z')
}
