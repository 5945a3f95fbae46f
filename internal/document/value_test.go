package document

import (
	"encoding/json/v2"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/sqltype"
)

var (
	zoneless = sqltype.Type{Kind: sqltype.Timestamp}
	zoned    = sqltype.Type{Kind: sqltype.TimestampTZ}
)

func writerIn(t require.TestingT, name string) *writer {
	zone, err := sqltype.LoadZone(name)
	require.NoError(t, err)
	return &writer{zone: zone}
}

func TestInstantsAtTheEndsOfTheCalendar(t *testing.T) {
	for _, c := range []struct {
		zone        string
		t           sqltype.Type
		value, want string
	}{
		{"UTC", zoneless, "9999-12-31 23:59:59.999", "9999-12-31T23:59:59.999Z"},
		{"America/New_York", zoneless, "9999-12-31 18:59:59", "9999-12-31T23:59:59Z"},
		{"America/New_York", zoneless, "9999-12-31 19:00:00", "9999-12-31T19:00:00-05:00"},
		{"America/New_York", zoneless, "9999-12-31 23:59:59", "9999-12-31T23:59:59-05:00"},
		{"America/St_Johns", zoneless, "9999-12-31 23:59:59.999999999999", "9999-12-31T23:59:59.999999999-03:30"},
		// The job's zone is not in the row hash of these, so it must not show in their documents.
		{"America/Los_Angeles", zoned, "+10000-01-01 04:59:59.500", "9999-12-31T23:59:59.5-05:00"},
		{"Asia/Tokyo", zoned, "+10000-01-01 00:00:00", "9999-12-31T23:00:00-01:00"},
		{"UTC", zoned, "+10000-01-01 13:59:59", "9999-12-31T23:59:59-14:00"},
		{"UTC", zoned, "+10000-01-01 14:00:00", "10000-01-01T14:00:00Z"},
		{"UTC", zoned, "+10000-06-01 00:00:00", "10000-06-01T00:00:00Z"},
		// Shanghai's clocks were then 8:05:43 ahead.
		{"Asia/Shanghai", zoneless, "0001-01-01 00:00:00", "0000-12-31T15:54:17Z"},
		{"UTC", zoned, "0000-12-31 10:00:00.000", "0000-12-31T10:00:00Z"},
	} {
		w := writerIn(t, c.zone)
		w.value(&c.t, c.value)
		require.Equal(t, `"`+c.want+`"`, string(w.buf), "%s in %s", c.value, c.zone)
	}
}

func TestTheLastHoursOf9999AreTimesInDocumentsButStayInUTCInNames(t *testing.T) {
	const last = "9999-12-31 23:59:59"
	row := sqltype.Type{Kind: sqltype.Row, Fields: []sqltype.Column{{Name: "at", Type: zoneless}}}
	nested := sqltype.Type{Kind: sqltype.Map, Key: &zoneless, Element: &sqltype.Type{Kind: sqltype.Array, Element: &row}}
	value := []any{[]any{last, []any{[]any{last}}}}

	w := writerIn(t, "America/New_York")
	w.text(&zoneless, last)
	require.Equal(t, "10000-01-01T04:59:59Z", string(w.buf))
	w.buf = nil
	w.text(&nested, value)
	require.Equal(t, `{"10000-01-01T04:59:59Z":[{"at":"10000-01-01T04:59:59Z"}]}`, string(w.buf))
	w.buf = nil
	w.value(&nested, value)
	require.Equal(t, `{"10000-01-01T04:59:59Z":[{"at":"9999-12-31T23:59:59-05:00"}]}`, string(w.buf))
}

func TestAnyClockOfTheYears1To9999IsWrittenAsItsInstantInRFC3339(t *testing.T) {
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC).Unix()
	const day = 24 * 60 * 60
	seconds := rapid.OneOf(rapid.Int64Range(first, first+day), rapid.Int64Range(first, last), rapid.Int64Range(last-day, last))
	zones := rapid.SampledFrom([]string{
		"UTC", "+14:00", "-14:00", "-00:01", "America/New_York", "America/Santiago", "Pacific/Marquesas", "Asia/Manila", "America/Juneau", "Asia/Kolkata",
	})
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			w := writerIn(t, zones.Draw(t, "zone"))
			clock := time.Unix(seconds.Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).UTC()
			want := sqltype.InZone(clock, w.zone)
			const layout = time.DateTime + ".000000000"
			inUTC := want.Format(layout)
			if want.Year() > 9999 {
				inUTC = "+" + inUTC // as Trino writes it
			}
			for columnType, value := range map[*sqltype.Type]string{&zoneless: clock.Format(layout), &zoned: inUTC} {
				w.buf = nil
				w.value(columnType, value)
				var got time.Time // which takes nothing but RFC 3339
				require.NoError(t, json.Unmarshal(w.buf, &got))
				require.True(t, got.Equal(want), "%s was written as %s", want, w.buf)
				if want.Year() <= 9999 {
					require.Equal(t, `"`+want.Format(time.RFC3339Nano)+`"`, string(w.buf))
				}
			}
		}
	})
}
