package statement

import (
	"encoding/json/v2"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/sqltype"
)

func randomType(random *rand.Rand, depth int) *sqltype.Type {
	kinds := []sqltype.Kind{sqltype.Boolean, sqltype.BigInt, sqltype.Double, sqltype.Varbinary, sqltype.Varchar, sqltype.Array, sqltype.Map, sqltype.Row}
	if depth == 0 {
		kinds = kinds[:5]
	}
	t := &sqltype.Type{Kind: kinds[random.IntN(len(kinds))]}
	if t.Kind.IsNested() {
		t.Key, t.Element = randomType(random, 0), randomType(random, depth-1)
		t.Fields = []sqltype.Column{{Type: *t.Key}, {Type: *t.Element}}
	}
	return t
}

func randomValue(random *rand.Rand, t *sqltype.Type) any {
	if random.IntN(6) == 0 {
		return nil
	}
	members := []any{}
	switch t.Kind {
	case sqltype.Boolean:
		return random.IntN(2) == 0
	case sqltype.BigInt:
		return int64(random.Uint64()) >> random.IntN(64)
	case sqltype.Double:
		return math.Ldexp(random.NormFloat64(), random.IntN(600)-300)
	case sqltype.Varbinary:
		return []byte("\xff\xff\xfe\x00a")[:random.IntN(6)]
	case sqltype.Varchar:
		return strings.Repeat([]string{"a/", `"`, "\\", "\x00", "😀", "],["}[random.IntN(6)], random.IntN(3))
	case sqltype.Row:
		return append(members, randomValue(random, t.Key), randomValue(random, t.Element))
	}
	for range random.IntN(3) {
		member := randomValue(random, t.Element)
		if t.Kind == sqltype.Map {
			member = []any{randomValue(random, t.Key), member}
		}
		members = append(members, member)
	}
	return members
}

// decodeOne reads a row that has one value.
func decodeOne(t *sqltype.Type, text string) (value any, err error) {
	err = new(Row).readPage([]byte("["+text+"]"), nil, func(row *Row) error {
		value = row.Value(t)
		return row.End()
	})
	return value, err
}

func TestAnyValueIsDecodedAndNoCutOffOneIs(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 500 {
		of := randomType(random, 3)
		want := randomValue(random, of)
		text, err := json.Marshal([]any{want})
		require.NoError(t, err)
		for _, row := range []string{string(text), strings.ReplaceAll(string(text), "/", `\/`)} {
			got, err := decodeOne(of, row)
			require.NoError(t, err, row)
			require.Equal(t, want, got, row)
		}
		_, err = decodeOne(of, string(text[:1+random.IntN(len(text)-1)]))
		require.ErrorContains(t, err, "cannot be read", "a part of %s", text)
	}
}

func TestAValueOfAnotherTypeIsRefused(t *testing.T) {
	for kind, rows := range map[sqltype.Kind][]string{
		sqltype.Boolean:   {`[1]`, `["true"]`},
		sqltype.BigInt:    {`["1"]`, `[1.5]`, `[9223372036854775808]`, `[1,2]`, `[]`},
		sqltype.Double:    {`["many"]`, `[true]`},
		sqltype.Varbinary: {`["*"]`, `[7]`},
		sqltype.Varchar:   {`[7]`, `[{}]`},
		sqltype.Array:     {`["a"]`, `[[7]]`},
	} {
		for _, row := range rows {
			_, err := decodeOne(&sqltype.Type{Kind: kind, Element: &sqltype.Type{Kind: sqltype.Varchar}}, row)
			require.ErrorContains(t, err, "cannot be read", "%s as %s", row, kind)
		}
	}
}
