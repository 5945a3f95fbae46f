//go:build !short

package source

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"trino2es/internal/job"
	"trino2es/internal/source/statement"
)

// requirePackedAsPlain reads a query both ways. Its key is its first column.
func requirePackedAsPlain(t *testing.T, query string, rows int) {
	t.Helper()
	r := open(t, job.Job{Query: query, TimeZone: "Europe/Berlin"})
	if len(newPack(r.shape.Columns, r.shape.Key)) == 0 {
		t.Fatal("no column is packed")
	}
	plain, packed := readRows(t, r, Selection{}), readRows(t, r, Selection{Rows: packRows})
	if len(plain) != rows {
		t.Fatalf("read %d rows, want %d", len(plain), rows)
	}
	if diff := cmp.Diff(plain, packed, cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("(-plain +packed):\n%.2000s", diff)
	}
}

func TestEveryTypeIsPackedWithNullsAnywhere(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	selected := []string{"id"}
	for i, c := range everyType {
		selected = append(selected, fmt.Sprintf("IF(bitwise_and(id, %d) > 0, %s) AS field%d", 1<<random.IntN(6), c.sql, i))
	}
	requirePackedAsPlain(t, "SELECT "+strings.Join(selected, ", ")+" FROM UNNEST(sequence(0, 63)) t(id)", 64)
}

func TestAnyTextIsPacked(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"", "a", "\x00", `"`, "é", "名", "😀", "\uFFFD", strings.Repeat("b", 255)}
	texts := make([]string, 300)
	for i := range texts {
		var text string
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		texts[i] = hex.EncodeToString([]byte(text))
	}
	requirePackedAsPlain(t, "SELECT id, from_utf8(from_hex(hex)) AS text, 'after' AS next FROM UNNEST(split('"+strings.Join(texts, ",")+"', ',')) WITH ORDINALITY t(hex, id)", len(texts))
}

func TestAnyDateIsPacked(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	// The epoch, the Gregorian reform, and the ends of the years 0 and 9999.
	days := []string{"-1", "0", "-141428", "-141427", "-719529", "-719528", "2932896", "2932897", "-2147483648", "2147483647"}
	for range 300 {
		days = append(days, fmt.Sprint(int32(random.Uint32())>>random.IntN(20)))
	}
	requirePackedAsPlain(t, "SELECT id, date_add('day', CAST(days AS bigint), DATE '1970-01-01') AS day FROM UNNEST(split('"+strings.Join(days, ",")+"', ',')) WITH ORDINALITY t(days, id)", len(days))
}

// Such text comes only from files, as no function of Trino's makes it. Java replaces it like this.
func TestTextThatIsNotUTF8IsMended(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"caf\xe9": "caf�", "\xe9\xe8a": "��a", "名"[:2]: "�", "😀"[:3] + "é": "�é", "\x80\x80": "��"} {
		if got := statement.ValidUTF8(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestColumnsPastThePacksLimitStayLoose(t *testing.T) {
	t.Parallel()
	selected := []string{"id"}
	for i := range maxPacked + 2 {
		selected = append(selected, fmt.Sprintf("from_unixtime(nullif(id, %d) + %[1]d) AS p%[1]d", i))
	}
	requirePackedAsPlain(t, "SELECT "+strings.Join(selected, ", ")+" FROM UNNEST(sequence(0, 39)) t(id)", 40)
}

func TestARowTooLargeToPackIsRead(t *testing.T) {
	t.Parallel()
	requirePackedAsPlain(t, "SELECT id, rpad('a', id * 300000, 'b') AS p, rpad('c', id * 300000, 'd') AS q FROM UNNEST(sequence(1, 3)) t(id)", 3)
}
