package tree

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func read(text string) (any, error) {
	roots, err := ParseYAML(text)
	if err != nil {
		return nil, err
	}
	return Value(roots[0])
}

func TestAliasesAndMergesMeanWhatTheLibrarySays(t *testing.T) {
	for _, text := range []string{
		"{a: [1, 1.5, true, null, '1', 0x10, []], b: {}}",
		"{a: &a [1, &b x], b: [*a, *b]}",
		"{a: &a {x: 1, y: 2}, b: {x: 3, <<: *a}, c: {<<: *a, x: 4}}",
		"{a: &a {x: 1}, b: &b {<<: *a, y: 2}, c: {<<: [{y: 3}, *b, {x: 4, z: 5}]}}",
		"{a: &a {x: {p: 1}}, b: {<<: *a, x: {q: 2}}, c: {<<: *a, x: null}}",
		"{a: &name x, *name : 1, '<<': 2}",
	} {
		var want any
		require.NoError(t, yaml.Unmarshal([]byte(text), &want))
		got, err := read(text)
		require.NoError(t, err, text)
		wantJSON, _ := json.Marshal(want)
		gotJSON, _ := json.Marshal(got)
		require.JSONEq(t, string(wantJSON), string(gotJSON), text)
	}
}

func TestYAMLWithNoJSONFormIsRefusedAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\na: 2":         `"a" already defined at line 1`,
		"a: &a\n  <<: *a":    "&a contains itself",
		"a: &a 1\n<<: *a":    "<< must be followed by an object",
		"a: 1\n[b]: 2":       "where a name belongs",
		"a: 1\nb: !!int one": "not what its tag !!int says",
	} {
		_, err := read(text)
		refusal, ok := errors.AsType[*Error](err)
		require.True(t, ok, "%q: %v", text, err)
		require.Contains(t, refusal.Message, want)
		require.Equal(t, 2, refusal.Line, text)
	}
}

func TestBothSyntaxesGiveTheLineOfTheNearestValue(t *testing.T) {
	long := strings.Repeat("n", maxPathBytes)
	text := "{\"A\":\n{\"b.c\": [\n1,\n{\"d\":\n2}],\n\"" + long + "\": {\"e\": 3}}}"
	fromJSON := Lines{}
	require.NoError(t, CheckJSON([]byte(text), fromJSON))
	roots, err := ParseYAML(text)
	require.NoError(t, err)
	for _, lines := range []Lines{fromJSON, LinesOf(roots[0])} {
		for path, want := range map[string]int{"a": 1, "a.B.c": 2, "a.b.c.0": 3, "a.b.c.1.d": 4, "a.b.c.1.d.x": 4, "a." + long + ".e": 1, "x": 0, "": 0} {
			require.Equal(t, want, lines.Find(path), path)
		}
	}
}

func TestJSONThatIsCutOffOrGoesOnIsRefused(t *testing.T) {
	const whole = `{"a": [1, {"b": "c"}], "d": null}`
	require.NoError(t, CheckJSON(jsontext.Value(whole), nil))
	for size := 1; size < len(whole); size++ {
		require.ErrorContains(t, CheckJSON([]byte(whole[:size]), nil), "this is not JSON", whole[:size])
	}
	require.ErrorContains(t, CheckJSON([]byte(whole+"{}"), nil), "a second value")
}
