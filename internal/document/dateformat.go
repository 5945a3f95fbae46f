package document

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	epochMillis = "epoch_millis"
	epochSecond = "epoch_second"
	// isoText is as much of ISO 8601 as a column's usual text needs, and what people put in a varchar.
	isoText = `[-+]?\d{1,9}(-\d\d?(-\d\d?)?)?(T.*)?`
	// Lengths of the parts of a date, where a dateFormat's step is one of them.
	day, month, year = 24 * time.Hour, 31 * 24 * time.Hour, 366 * 24 * time.Hour
)

// isoFormats read every date and timestamp as documents usually have it.
var isoFormats = []string{"date_optional_time", "date_optional_time_nanos", "iso8601", "dateOptionalTime", "rfc3339_lenient"}

// namedFormats gives the patterns of the servers' other formats that hold a date.
var namedFormats = map[string]string{
	"year": "yyyy", "year_month": "yyyy-MM", "year_month_day": "yyyy-MM-dd", "date": "yyyy-MM-dd", "basic_date": "yyyyMMdd",
	"date_hour": "yyyy-MM-dd'T'HH", "date_hour_minute": "yyyy-MM-dd'T'HH:mm", "date_hour_minute_second": "yyyy-MM-dd'T'HH:mm:ss",
	"date_hour_minute_second_millis": "yyyy-MM-dd'T'HH:mm:ss.SSS", "date_hour_minute_second_fraction": "yyyy-MM-dd'T'HH:mm:ss.SSS",
	"date_time": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "date_time_no_millis": "yyyy-MM-dd'T'HH:mm:ssXXX",
	"basic_date_time": "yyyyMMdd'T'HHmmss.SSSX", "basic_date_time_no_millis": "yyyyMMdd'T'HHmmssX",
}

// dateFormat is one of the alternatives in a date field's format. It writes instants in UTC, which
// is how the servers read a time with no zone.
type dateFormat struct {
	name string
	// parts write its text. There are none if it is a number.
	parts []datePart
	// step is the finest difference between instants that it keeps. Zero means that it cannot be written.
	step time.Duration
	// reads matches the text that the server takes, and some that it does not. Nil is unknown.
	reads *regexp.Regexp
	// reordered means that its units do not run from the year down, as those of ISO 8601 do.
	reordered bool
}

// readsUsual reports whether the server takes a value's usual text, and for the same instant.
func (f *dateFormat) readsUsual(text string) bool {
	return f.reads != nil && !f.reordered && f.reads.MatchString(text)
}

// misreads reports whether the server may take a value's usual text for another instant. YYYY is the year of a
// week, and with it the server passes over the month and the day.
func (f *dateFormat) misreads(text string) bool {
	if pattern, byWeeks := strings.CutPrefix(f.name, "YYYY"); byWeeks {
		likeIt := parseDateFormat("yyyy"+pattern, true)
		return likeIt.reads != nil && likeIt.reads.MatchString(text)
	}
	return f.reordered && f.reads != nil && f.reads.MatchString(text)
}

// datePart is a run of one letter in a Java pattern, or text that stands for itself.
type datePart struct {
	// layout is Go's for the part. Without one, write makes it.
	layout string
	write  func(dst []byte, t time.Time) []byte
	reads  string
	step   time.Duration
}

func literalPart(text, reads string) datePart {
	return datePart{write: func(dst []byte, _ time.Time) []byte { return append(dst, text...) }, reads: reads}
}

func appendYear(dst []byte, t time.Time) []byte {
	if t.Year() > 9999 {
		dst = append(dst, '+')
	}
	return t.AppendFormat(dst, "2006")
}

func appendHour(dst []byte, t time.Time) []byte { return strconv.AppendInt(dst, int64(t.Hour()), 10) }

const anyOffset = `(Z|[-+][\d:]+)`

// dateLetters are the runs of pattern letters that can be written. Those that would lose the century, or depend
// on the server's calendar of weeks, are left out.
var dateLetters = map[string]datePart{
	"yyyy": {write: appendYear, reads: `[-+]?\d{4,}`, step: year},
	"uuuu": {write: appendYear, reads: `[-+]?\d{4,}`, step: year},
	"MM":   {layout: "01", reads: `\d\d`, step: month},
	"M":    {layout: "1", reads: `\d\d?`, step: month},
	"MMM":  {layout: "Jan", reads: `\pL+`, step: month},
	"dd":   {layout: "02", reads: `\d\d`, step: day},
	"d":    {layout: "2", reads: `\d\d?`, step: day},
	"EEE":  {layout: "Mon", reads: `\pL+`},
	"E":    {layout: "Mon", reads: `\pL+`},

	"HH": {layout: "15", reads: `\d\d`, step: time.Hour},
	"H":  {write: appendHour, reads: `\d\d?`, step: time.Hour},
	"hh": {layout: "03", reads: `\d\d`, step: time.Hour},
	"h":  {layout: "3", reads: `\d\d?`, step: time.Hour},
	"a":  {layout: "PM", reads: `\pL+`},
	"mm": {layout: "04", reads: `\d\d`, step: time.Minute},
	"m":  {layout: "4", reads: `\d\d?`, step: time.Minute},
	"ss": {layout: "05", reads: `\d\d`, step: time.Second},
	"s":  {layout: "5", reads: `\d\d?`, step: time.Second},

	"X":     literalPart("Z", anyOffset),
	"XX":    literalPart("Z", anyOffset),
	"XXX":   literalPart("Z", anyOffset),
	"x":     literalPart("+00", `[-+]\d+`),
	"xx":    literalPart("+0000", `[-+]\d{4}`),
	"xxx":   literalPart("+00:00", `[-+]\d\d:\d\d`),
	"Z":     literalPart("+0000", `[-+]\d{4}`),
	"ZZ":    literalPart("+0000", `[-+]\d{4}`),
	"ZZZ":   literalPart("+0000", `[-+]\d{4}`),
	"ZZZZZ": literalPart("Z", anyOffset),
	"z":     literalPart("UTC", `.+`),
	"zzz":   literalPart("UTC", `.+`),
	"VV":    literalPart("UTC", `.+`),
}

func fractionPart(digits int) datePart {
	step := time.Second
	for range digits {
		step /= 10
	}
	return datePart{reads: fmt.Sprintf(`\d{%d}`, digits), step: step, write: func(dst []byte, t time.Time) []byte {
		return fmt.Appendf(dst, "%0*d", digits, t.Nanosecond()/int(step))
	}}
}

var (
	epochText = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	isoReads  = regexp.MustCompile(`^` + isoText + `$`)
	wordy     = regexp.MustCompile(`MMM|E|a`)
)

// parseDateFormat reads one alternative. english means that the field's locale has English names for months and days.
func parseDateFormat(name string, english bool) dateFormat {
	f := dateFormat{name: name}
	lenient := strings.TrimPrefix(name, "strict_")
	switch {
	case name == epochMillis:
		f.step = time.Millisecond
		f.reads = epochText
	case name == epochSecond:
		f.step = time.Second
		f.reads = epochText
	case slices.Contains(isoFormats, lenient):
		f.reads = isoReads
	case namedFormats[lenient] != "":
		f.parsePattern(namedFormats[lenient], true)
		// A named format is laxer than its pattern, in ways that differ between servers.
		f.reads = regexp.MustCompile(strings.NewReplacer(`\d\d`, `\d\d?`, `\d{3}`, `\d+`).Replace(f.reads.String()))
	default:
		f.parsePattern(strings.TrimPrefix(name, "8"), english) // the servers accept a leading 8, which marks a Java pattern
	}
	return f
}

func (f *dateFormat) parsePattern(pattern string, english bool) {
	var parts []datePart
	var reads, letters string
	for rest := pattern; rest != ""; {
		size := len(rest) - len(strings.TrimLeft(rest, rest[:1]))
		part, known := dateLetters[rest[:size]]
		switch c := rest[0]; {
		case c == '[' || c == ']': // an optional section is always written
			part = literalPart("", map[byte]string{'[': "(?:", ']': ")?"}[c])
			size = 1
		case c == '\'':
			quoted := quotedText.FindString(rest)
			if quoted == "" {
				return
			}
			text := strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'")
			if quoted == "''" {
				text = "'"
			}
			part = literalPart(text, regexp.QuoteMeta(text))
			size = len(quoted)
		case c == 'S' && size <= 9:
			part = fractionPart(size)
		case known:
			letters += rest[:size] + " "
		default:
			text := plainText.FindString(rest)
			if text == "" {
				return
			}
			part = literalPart(text, regexp.QuoteMeta(text))
			size = len(text)
		}
		parts = append(parts, part)
		reads += part.reads
		rest = rest[size:]
	}
	f.reads, _ = regexp.Compile(`^` + reads + `$`) // brackets that do not pair leave it unknown
	var steps []time.Duration
	for _, part := range slices.Backward(parts) {
		if part.step > 0 {
			steps = append(steps, part.step)
		}
	}
	f.reordered = !slices.IsSorted(steps)
	if f.reads != nil && strings.Contains(letters, "h") == strings.Contains(letters, "a") && (english || !wordy.MatchString(letters)) {
		f.parts = parts
		f.step = finestStep(steps)
	}
}

var (
	quotedText = regexp.MustCompile(`^'(?:[^']|'')*'`)
	plainText  = regexp.MustCompile(`^[^a-zA-Z'\[\]]+`)
)

// finestStep returns zero unless the steps run from the year down to some unit without a gap.
func finestStep(steps []time.Duration) (finest time.Duration) {
	slices.Sort(steps)
	slices.Reverse(steps)
	units := []time.Duration{year, month, day, time.Hour, time.Minute, time.Second}
	for i, step := range slices.Compact(steps) {
		if i < len(units) && step != units[i] {
			return 0
		}
		finest = step
	}
	return finest
}

// appendJSON writes an instant, which it rounds down to the format's step.
func (f *dateFormat) appendJSON(dst []byte, t time.Time) []byte {
	switch f.name {
	case epochMillis:
		return strconv.AppendInt(dst, t.UnixMilli(), 10)
	case epochSecond:
		return strconv.AppendInt(dst, t.Unix(), 10)
	}
	text := make([]byte, 0, 40)
	for _, part := range f.parts {
		if part.layout != "" {
			text = t.UTC().AppendFormat(text, part.layout)
		} else {
			text = part.write(text, t.UTC())
		}
	}
	return appendString(dst, text)
}

// formatsOf returns the alternatives in a date field's format.
func formatsOf(field Mapping) (formats []dateFormat) {
	format, ok := field["format"].(string)
	if !ok {
		format = "strict_date_optional_time||" + epochMillis
	}
	locale, _ := field["locale"].(string)
	english := slices.Contains([]string{"", "root", "en", "english", "en-us", "en_us"}, strings.ToLower(locale))
	for name := range strings.SplitSeq(format, "||") {
		formats = append(formats, parseDateFormat(name, english))
	}
	return formats
}
