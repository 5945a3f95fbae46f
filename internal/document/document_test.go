package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

func of(kind sqltype.Kind) sqltype.Type { return sqltype.Type{Kind: kind} }

func columnsOf(types ...sqltype.Type) (columns []sqltype.Column) {
	for i, t := range types {
		columns = append(columns, sqltype.Column{Name: string(rune('a' + i)), Type: t})
	}
	return columns
}

func encoder(t require.TestingT, j job.Job, types ...sqltype.Type) *Encoder {
	if j.Key == nil {
		j.Key = job.Names{"a"}
	}
	e, err := NewEncoder(j, columnsOf(types...), Style{})
	require.NoError(t, err)
	return e
}

func encode(t require.TestingT, e *Encoder, values ...any) *Document {
	_, d, err := e.Append(nil, 1, 2, values)
	require.NoError(t, err)
	return &d
}

func seeded(t *testing.T, property func(*rapid.T)) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, property)
}

// Indices hold these. A change to any of them needs a new format version and a migration.
func TestTheStoredFormatIsUnchanged(t *testing.T) {
	e := encoder(t, job.Job{}, of(sqltype.BigInt), of(sqltype.Varchar))
	_, d, err := e.Append(nil, -118837018, JoinHash(784318433, -140319189), []any{int64(1), "x"})
	require.NoError(t, err)
	require.Equal(t, "-Oqw5gT2INB7j3B-XHBvuw", string(d.ID))
	require.Equal(t, `{"a":1,"b":"x","trino2es":{"key":-118837018,"high":784318433,"low":-140319189}}`, string(d.Body))
	require.Equal(t, "1\n\"a\" bigint,\"b\" varchar\n{\"key\":[\"a\"]}", e.Salt())
	require.Equal(t, "0::YWxpY2U", token(0, []byte("alice"), nil, false))
}

func TestValues(t *testing.T) {
	text, stamp := of(sqltype.Varchar), of(sqltype.Timestamp)
	for _, c := range []struct {
		zone  string
		t     sqltype.Type
		value any
		want  string
	}{
		{"", of(sqltype.Real), float64(float32(0.1)), `0.1`},
		{"", of(sqltype.Double), 1e21, `1e+21`},
		{"", of(sqltype.Double), math.Inf(-1), `null`},
		{"", of(sqltype.Decimal), "12345678901234567890.1200", `12345678901234567890.1200`},
		{"", of(sqltype.Varbinary), []byte{0xFF, 0}, `"/wA="`},
		{"", stamp, "2024-03-10 02:30:00.000", `"2024-03-10T02:30:00Z"`},
		{"", stamp, "2024-03-10 02:30:10.123456789999", `"2024-03-10T02:30:10.123456789Z"`},
		{"America/New_York", stamp, "2024-03-10 02:30:00", `"2024-03-10T07:30:00Z"`},
		{"America/New_York", of(sqltype.TimestampTZ), "2024-03-10 02:30:00", `"2024-03-10T02:30:00Z"`},
		{"", sqltype.Type{Kind: sqltype.Map, Key: new(of(sqltype.Integer)), Element: &text}, []any{[]any{int64(2), nil}, []any{int64(1), "\n"}}, `{"1":"\n","2":null}`},
	} {
		d := encode(t, encoder(t, job.Job{TimeZone: c.zone}, c.t), c.value)
		require.Equal(t, `{"a":`+c.want+`}`, string(d.Row()))
	}
}

func TestTimestampsInUTCTakeTheSameFormOnBothPaths(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-6e10, 2e11).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")).UTC()
		text := at.Format(time.DateTime + rapid.SampledFrom([]string{"", ".0", ".000", ".000000", ".000000000"}).Draw(t, "digits"))
		fast, parsed := writer{}, writer{}
		fast.timestamp(text, time.UTC)
		parsed.timestamp(text, time.FixedZone("", 0))
		require.Equal(t, string(parsed.buf), string(fast.buf))
	})
}

func TestTextComesBackAsItWent(t *testing.T) {
	e := encoder(t, job.Job{}, of(sqltype.Varchar))
	seeded(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Just(`"trino2es":{"key":7}`)).Draw(t, "text")
		d := encode(t, e, text)
		require.NotContains(t, string(d.Body), "\n")
		var row map[string]string
		require.NoError(t, json.Unmarshal(d.Row(), &row))
		require.Equal(t, map[string]string{"a": text}, row)
	})
}

func TestStampsComeBackAsTheyWent(t *testing.T) {
	seeded(t, func(t *rapid.T) {
		want := Stamp{rapid.Int32().Draw(t, "key"), rapid.Int64().Draw(t, "hash"), rapid.Int64().Draw(t, "lookups")}
		got, ok := ReadStamp(append(appendStamp([]byte("{"), want, []string{"x"}, "a \"job\""), '}'))
		require.True(t, ok)
		require.Equal(t, Signed{want, `a "job"`}, got)
	})
}

func TestKeysShareAnIDOnlyIfTheyAreEqual(t *testing.T) {
	text := of(sqltype.Varchar)
	e := encoder(t, job.Job{Key: job.Names{"a", "b", "c"}}, text, text, sqltype.Type{Kind: sqltype.Array, Element: &text})
	part := rapid.SampledFrom([]any{nil, "", "a", "aa", "a|", "|", "null", "ÿ", "\x00"})
	list := rapid.OneOf(rapid.Just[any](nil), rapid.Map(rapid.SliceOfN(part, 0, 2), func(s []any) any { return s }))
	keys := map[string]string{}
	seeded(t, func(t *rapid.T) {
		for range 20 {
			key := []any{part.Draw(t, "a"), part.Draw(t, "b"), list.Draw(t, "c")}
			d := encode(t, e, key...)
			if other, taken := keys[string(d.ID)]; taken {
				require.Equal(t, other, string(d.KeyJSON))
			}
			keys[string(d.ID)] = string(d.KeyJSON)
		}
	})
	require.Greater(t, len(keys), 200)
}

func TestIDsOutliveAChangeOfZoneOrDigits(t *testing.T) {
	key := job.Names{"a", "b"}
	before := encode(t, encoder(t, job.Job{Key: key}, of(sqltype.Timestamp), of(sqltype.Decimal)), "2024-01-01 10:00:00", "10.5")
	after := encode(t, encoder(t, job.Job{Key: key, TimeZone: "Asia/Tokyo"}, of(sqltype.Timestamp), of(sqltype.Decimal)), "2024-01-01 10:00:00.000", "10.50")
	require.Equal(t, before.ID, after.ID)
}

func TestTemplates(t *testing.T) {
	e := encoder(t, job.Job{ID: &job.ID{Template: "{{{A}}}-{b}"}}, of(sqltype.Varchar), of(sqltype.Date))
	require.Equal(t, "{x}-2020-07-09", string(encode(t, e, "x", "2020-07-09").ID))
	require.Len(t, e.IDs.Warnings(), 1, "b is no part of the key")
	require.Contains(t, encode(t, e, strings.Repeat("x", 500), "2020-07-09").Refusal, "513 bytes")

	for template, want := range map[string]string{"{a": "stray {", "plain": "names no column", "{z}": `no column "z"`} {
		_, err := NewEncoder(job.Job{Key: job.Names{"a"}, ID: &job.ID{Template: template}}, columnsOf(of(sqltype.Varchar)), Style{})
		require.ErrorContains(t, err, want)
	}
}

func TestDifferencesGoByValue(t *testing.T) {
	types := []sqltype.Type{of(sqltype.Varchar), of(sqltype.Decimal)}
	strict, merged := encoder(t, job.Job{}, types...), encoder(t, job.Job{Merge: true}, types...)
	d := encode(t, strict, "é", "12345678901234567890.10")
	require.Empty(t, strict.Differences(d, jsontext.Value(`{"b": 12345678901234567890.1, "a": "\u00e9"}`), false))
	rounded := jsontext.Value(`{"a":"é","b":1.2345678901234567e19,"z":1}`)
	require.Equal(t, []string{"b", "z"}, strict.Differences(d, rounded, false))
	require.Empty(t, merged.Differences(d, rounded, false))
	require.Equal(t, []string{"a", "b"}, merged.Differences(d, jsontext.Value(`{"b":"12345678901234567890.10"}`), false))
}

func TestATokenGoesStaleWithItsEntry(t *testing.T) {
	table := map[string]string{"a:b": ""}
	e := encoder(t, job.Job{Lookups: []job.Lookup{{Topic: "t", Column: "a", Into: "found"}}}, of(sqltype.Varchar))
	e.Lookups.Use(0, func(key []byte) ([]byte, bool, error) {
		value, found := table[string(key)]
		return []byte(value), found, nil
	})
	d := encode(t, e, "a:b")
	require.JSONEq(t, `{"a":"a:b","found":""}`, string(d.Row()))
	var stored struct {
		Stamp struct{ Uses []string } `json:"trino2es"`
	}
	require.NoError(t, json.Unmarshal(d.Body, &stored, json.MatchCaseInsensitiveNames(true)))
	for _, want := range []bool{false, true} {
		stale, err := e.Lookups.IsStale(stored.Stamp.Uses[0])
		require.NoError(t, err)
		require.Equal(t, want, stale)
		delete(table, "a:b")
	}
	require.NotEqual(t, d.Stamp, encode(t, e, "a:b").Stamp)
}

func BenchmarkAppend(b *testing.B) {
	text, long := of(sqltype.Varchar), of(sqltype.BigInt)
	types := []sqltype.Type{long, long, text, of(sqltype.Double), of(sqltype.Date), text, text, of(sqltype.Timestamp), text}
	values := []any{int64(5999975), int64(113398), "F", 63216.65, "1993-07-25", "1-URGENT", "Clerk#000000813", "2024-03-10 02:30:00.123", "about as long as the comment of a TPC-H order is"}
	for name, id := range map[string]*job.ID{"default": nil, "template": {Template: "order-{a}"}} {
		b.Run(fmt.Sprintf("id=%s", name), func(b *testing.B) {
			e := encoder(b, job.Job{ID: id}, types...)
			var buf []byte
			b.ReportAllocs()
			for b.Loop() {
				buf, _, _ = e.Append(buf[:0], -118837018, 1<<60, values)
			}
			b.SetBytes(int64(len(buf)))
		})
	}
}
