//go:build !short

package source

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

func TestBucketsAndSetsAgreeWithGo(t *testing.T) {
	t.Parallel()
	r := open(t, job.Job{Query: "SELECT custkey, name FROM tpch.tiny.customer"})
	all := readRows(t, r, Selection{})
	if len(all) != 1500 || !slices.IsSortedFunc(all, func(a, b Row) int { return cmp.Compare(a.Key, b.Key) }) {
		t.Fatalf("read %d rows, want 1500 in key-hash order", len(all))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, bits := range []int{8, bucket.MaxBits} {
		span := bucket.Span{First: all[100].Key, Last: all[1400].Key}
		want := make([]bucket.Fingerprint, 1<<bits)
		for _, row := range all[100:1401] {
			want[bucket.Of(row.Key, bits)].Add(fingerprintOf(row))
		}
		if got, err := r.Buckets(t.Context(), nil, span, bits); err != nil || !slices.Equal(got, want) {
			t.Errorf("the fingerprints of %d bits differ from the rows' (%v)", bits, err)
		}

		set, chosen := bucket.Set{Bits: bits}, map[int]bool{}
		for b := 3; b < 1<<bits; b++ {
			if chosen[b] = random.IntN(3) == 0; chosen[b] {
				set.Add(b)
			}
		}
		after := all[random.IntN(200)].Key
		wanted := slices.DeleteFunc(slices.Clone(all), func(row Row) bool { return !chosen[bucket.Of(row.Key, bits)] || row.Key <= after })
		if got := readRows(t, r, Selection{Buckets: set, After: &after}); fingerprintOf(got...) != fingerprintOf(wanted...) {
			t.Errorf("a set of %d bits gave %d rows, want %d", bits, len(got), len(wanted))
		}
	}

	var shared []Row
	for i := range 3 {
		shared = append(shared, readRows(t, r, Selection{Buckets: bucket.Share(i, 3)})...)
	}
	if fingerprintOf(shared...) != fingerprintOf(all...) {
		t.Errorf("three shares gave %d rows, want all %d", len(shared), len(all))
	}
	if got := readRows(t, r, Selection{Buckets: bucket.Set{Bits: 8}}); len(got) > 0 {
		t.Errorf("an empty set gave %d rows", len(got))
	}
}

// The ranges between slices must hold just the slices' rows: a row in none would never be synced.
func TestSlicesBecomeRanges(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"integer":         "CAST(n * n - 5000 AS integer)",
		"huge bigint":     "IF(n = 1, -9223372036854775807, 9223372036854775807 - n * 100000)",
		"decimal":         "CAST(n AS decimal(30,10)) / 7",
		"double":          "n / 7E0",
		"date":            "date_add('year', (n - 100) * 100, DATE '1970-01-01')",
		"timestamp":       "date_add('millisecond', n * 60001, TIMESTAMP '2024-03-31 01:00:00.000000001')",
		"zoned timestamp": "at_timezone(date_add('minute', n, TIMESTAMP '2024-10-26 23:45:00.000001 UTC'), 'Europe/Berlin')",
		"varchar":         `ARRAY['', ' ', 'it''s', '\', U&'\FFFD', U&'\+01F600', rpad('x', 70, 'x') || CAST(n AS varchar)][n % 7 + 1]`,
		"bounded varchar": "CAST(CAST(n % 4 AS varchar) AS varchar(1))",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := open(t, job.Job{TimeZone: "Europe/Berlin",
				Query: "SELECT n, IF(n % 50 <> 0, " + value + `) AS "v ""x" FROM UNNEST(sequence(1, 200)) t(n)`})
			column := r.shape.Columns[1]
			var cut []Slice
			if err := r.Slices(t.Context(), nil, column, 50, true, func(s Slice) { cut = append(cut, s) }); err != nil {
				t.Fatal(err)
			}
			if len(cut) < 4 || len(cut) > 20 || cut[len(cut)-1].First != nil {
				t.Fatalf("want a few slices with NULL last, got %+v", cut)
			}
			// Three ranges, parted at the second slice and at the last but one.
			last := len(cut) - 2
			for _, part := range []struct {
				run.Range
				slices []Slice
			}{
				{run.Range{To: cut[1].First}, cut[:1]},
				{run.Range{From: cut[1].First, To: cut[last].First}, cut[1:last]},
				{run.Range{From: cut[last].First, Nulls: run.AndNulls}, cut[last:]},
			} {
				var want bucket.Fingerprint
				for _, s := range part.slices {
					want.Add(s.Fingerprint)
				}
				part.Column = column.Name
				if got := fingerprintOf(readRows(t, r, Selection{Scope: run.Scope{part.Range}})...); got != want {
					t.Errorf("%s holds %v, want %v", part.Range, got, want)
				}
			}
		})
	}
}

func TestNoValuesToSlice(t *testing.T) {
	t.Parallel()
	r := open(t, job.Job{Query: "SELECT n, CAST(NULL AS date) d FROM UNNEST(sequence(1, 5)) t(n)"})
	for scope, want := range map[run.Nulls][]Slice{run.OnlyNulls: {{Fingerprint: bucket.Fingerprint{Rows: 5}}}, "": nil} {
		var got []Slice
		err := r.Slices(t.Context(), run.Scope{{Column: "d", Nulls: scope}}, r.shape.Columns[1], 2, false, func(s Slice) { got = append(got, s) })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v (%v), want %v", got, err, want)
		}
	}
	if highest, err := r.Max(t.Context(), nil, r.shape.Columns[1]); highest != nil || err != nil {
		t.Errorf("the highest of no values is %v (%v)", highest, err)
	}
}

func TestMaxIsABound(t *testing.T) {
	t.Parallel()
	r := open(t, job.Job{TimeZone: "Asia/Tokyo", Query: "SELECT from_unixtime(n, 'America/Lima') t FROM UNNEST(sequence(1, 5)) t(n)"})
	highest, err := r.Max(t.Context(), nil, r.shape.Columns[0])
	if err != nil || *highest != "1970-01-01 00:00:05.000" {
		t.Fatalf("got %v, %v", highest, err)
	}
	if rows := count(t, r, run.Range{Column: "t", From: highest}); rows != 1 {
		t.Errorf("%d rows are at or past the highest value", rows)
	}
}

func TestBound(t *testing.T) {
	t.Parallel()
	r := open(t, job.Job{TimeZone: "Asia/Tokyo",
		Query: "SELECT 1 i, current_date d, localtimestamp(0) naive, current_timestamp(0) zoned, 'a' s"})
	for _, c := range []struct {
		column      int
		typed, want string
	}{
		{0, "-5", "-5"},
		{0, "1'; --", ""},
		{1, "2020-1-2", "2020-01-02"},
		{1, "02/01/2020", ""},
		{2, "2020-01-02", "2020-01-02 00:00:00"},
		{2, "2020-01-02T03:04:05", "2020-01-02 03:04:05"},
		{2, "2020-01-02T03:04:05Z", "2020-01-02 12:04:05"},
		{2, "2020-01-02 03:04:05 +08:00", "2020-01-02 04:04:05"},
		{3, "2020-01-02", "2020-01-01 15:00:00"},
		{3, "2020-01-02T03:04:05Z", "2020-01-02 03:04:05"},
		{3, "2020-01-02T03:04:05+01:00", "2020-01-02 02:04:05"},
		{4, "it's long", "it's long"},
	} {
		got, err := r.Bound(t.Context(), r.shape.Columns[c.column], c.typed)
		if _, refused := errors.AsType[*job.Mistake](err); refused && c.want == "" {
			continue
		}
		if err != nil || *got != c.want {
			t.Errorf("%q as %s: got %q (%v), want %q", c.typed, r.shape.Columns[c.column].Type, *cmp.Or(got, new("")), err, c.want)
		}
	}
}

func TestKeySpansValues(t *testing.T) {
	t.Parallel()
	r := open(t, job.Job{Query: "SELECT * FROM (VALUES (1, 'a', 'x'), (1, 'a', NULL), (2, 'b', 'y')) t(id, same, differs)"})
	for i, want := range []bool{false, false, true} {
		if got, err := r.KeySpansValues(t.Context(), nil, r.shape.Columns[i]); err != nil || got != want {
			t.Errorf("%s: got %v (%v), want %v", r.shape.Columns[i].Name, got, err, want)
		}
	}
}

func TestAPageThatIsTooMuchForOneSortIsReadInHalves(t *testing.T) {
	t.Parallel()
	whole := open(t, job.Job{Query: "SELECT custkey, name FROM tpch.tiny.customer"})
	var starved, queries atomic.Int32
	starve := func(r *http.Request) {
		if r.Method == http.MethodPost && queries.Add(1) <= starved.Load() {
			r.Header.Add("X-Trino-Session", "query_max_memory_per_node=1B")
		}
	}
	r := connect(t, proxyTrino(t, starve, nil), whole.client.job).Relation(whole.shape)

	starved.Store(1)
	page := Selection{Buckets: bucket.Share(1, 3), Rows: packRows}
	require.Equal(t, readRows(t, whole, page), readRows(t, r, page))
	require.EqualValues(t, 3, queries.Swap(0))

	starved.Store(2)
	require.Equal(t, readRows(t, whole, page), readRows(t, r, page))
	require.EqualValues(t, 5, queries.Swap(0), "the first half is read in quarters")

	starved.Store(3)
	require.ErrorContains(t, r.Rows(t.Context(), page, func(Row) error { return nil }), "make pages smaller")
}

func TestKeysThatAreTooManyForOneQueryAreCheckedInHalves(t *testing.T) {
	t.Parallel()
	whole := open(t, job.Job{Query: "SELECT least(custkey, 1499) AS id, custkey FROM tpch.tiny.customer"})
	var queries atomic.Int32
	conn := intercept(t, func(r *http.Request) {
		if r.Method == http.MethodPost && queries.Add(1) <= 2 {
			r.Header.Add("X-Trino-Session", "query_max_memory_per_node=1B")
		}
	}, nil)
	r := connect(t, conn, whole.client.job).Relation(whole.shape)
	found, err := r.KeySpansValues(t.Context(), nil, whole.shape.Columns[1])
	require.NoError(t, err)
	require.True(t, found)
	require.Greater(t, queries.Load(), int32(2))
}
