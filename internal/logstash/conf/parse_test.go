package conf

import (
	"errors"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const sample = `# 同步订单
input { jdbc { "statement" => 'SELECT "a" # no comment
  FROM t' size => -1.5 tags => [a1, "b\"c", [1]] parameters => { 7 => x "y" => {} } codec => json { charset => "UTF-8" } } }
filter {
  if !([a][b] =~ /x\/y/) and "t" not in [tags] or ![c] { drop {} }
  else if [n] >= 3 xor [k] in ["p", "q"] nand size([l]) { iffy {} }
  else { }
}
input { stdin {} } # the end, with no new line`

func TestParseReadsTheWholeGrammar(t *testing.T) {
	c, err := Parse("a.conf", sample)
	require.NoError(t, err)
	require.Equal(t, `input { "jdbc" { "statement" => 'SELECT "a" # no comment`+"\n"+`  FROM t' "size" => -1.5 "tags" => [ "a1" , "b\"c" , [ 1 ] ] `+
		`"parameters" => { "7" => "x" "y" => { } } "codec" => "json" { "charset" => "UTF-8" } } "stdin" { } } `+
		`filter { if ! ( [a][b] =~ /x\/y/ ) and "t" not in [tags] or ! [c] { "drop" { } } `+
		`else if [n] >= 3 xor [k] in [ "p" , "q" ] nand size ( [l] ) { "iffy" { } } else { } } output { }`, strings.Join(tokensOf(c), " "))
	require.Equal(t, Position{"a.conf", 3, 11}, c.Inputs[0].Plugin.Settings[1].At)
	require.Equal(t, Position{"a.conf", 6, 3}, c.Filters[0].Cases[1].At)
}

func TestErrorsGiveLineColumnAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"input {\n  jdbc { 密码 => 1 } }":                 "2:10: expected a setting",
		"input { a { b => \"订单\", c => 1 } }":           "1:22: expected a setting or }; a value with punctuation in it needs quotes; commas go only",
		"input { a { b = 1 } }":                         "1:15: expected =>",
		"input { a { b => [1, ] } }":                    "1:20: no comma goes after the last item",
		"input { a { b => [1 2] } }":                    "1:21: expected a comma or ]",
		"input { a { b => { c => 1\n c => 2 } } }":      "2:2: this key is in the hash already, on line 1",
		"input { a { b => \"C:\\dir\\\" } }":            "1:18: this \" is never closed",
		"input { a { b => “x” } }":                      "1:18: expected a value; write straight quotes",
		"input { a { b => ${X} } }":                     "1:18: expected a value; put ${...} in quotes",
		"input {\u00a0a { } }":                          "1:8: expected a plugin, if or }; take out the invisible character U+00A0",
		"input {\n a { }\n":                             "1:7: this { is never closed",
		"input { } }":                                   "1:11: this } closes nothing",
		"inputs { }":                                    "1:1: expected input, filter or output",
		"filter { if type == \"a\" { } }":               "1:13: expected a [field]",
		"filter { if () { } }":                          "1:13: these parentheses hold no condition",
		"filter { if [a] { } elsif [b] { } }":           "1:21: expected a plugin; only else",
		"output { es { password => hunter2$hunter3 } }": "1:34: expected a setting",
	} {
		_, err := Parse("f", text)
		require.ErrorContains(t, err, "f:"+want, text)
		require.NotContains(t, err.Error(), "hunter")
	}
}

func TestAbsurdNestingIsRefused(t *testing.T) {
	for _, text := range []string{
		"input { a { b => " + strings.Repeat("[", 500_000),
		"input { a { b => " + strings.Repeat("{c=>", 200_000),
		"input { a { b => " + strings.Repeat("c{d=>", 200_000),
		"filter { " + strings.Repeat("if [a] {", 100_000),
		"filter { if " + strings.Repeat("!(", 400_000),
		"filter { if " + strings.Repeat("f(", 400_000),
	} {
		_, err := Parse("f", text)
		require.ErrorContains(t, err, "nested deeper than the limit of 64")
	}
}

func TestAFileMayReachEachLimitButNotPassIt(t *testing.T) {
	for _, c := range []struct {
		limit   int
		text    func(n int) string
		refusal string
	}{
		{1 << 20, func(n int) string { return strings.Repeat("#", n) }, "larger than the limit of 1048576 bytes"},
		{10_000, func(n int) string { return "filter { a {" + strings.Repeat(" b => 1", n-1) + " } }" }, "more plugins and settings than the limit of 10000"},
		{10_000, func(n int) string { return "filter {" + strings.Repeat(" a {}", n) + " }" }, "more plugins and settings than the limit of 10000"},
		{64, func(n int) string {
			return "filter { a { b => " + strings.Repeat("[", n-2) + strings.Repeat("]", n-2) + " } }"
		}, "nested deeper than the limit of 64 levels"},
	} {
		_, err := Parse("f", c.text(c.limit))
		require.NoError(t, err, c.refusal)
		_, err = Parse("f", c.text(c.limit+1))
		require.ErrorContains(t, err, c.refusal)
	}
}

func withoutPositions(c Config) Config {
	erasePositions(reflect.ValueOf(&c))
	return c
}

func erasePositions(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[Position]():
		v.SetZero()
	case v.Kind() == reflect.Pointer && !v.IsNil():
		erasePositions(v.Elem())
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			erasePositions(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			erasePositions(v.Field(i))
		}
	}
}

func TestAnyLayoutOfAConfigReadsBack(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "5"))
	gap := rapid.SampledFrom([]string{" ", "\t", "\n", "\r\n", "  # 注释 \"{\r\n"})
	rapid.Check(t, func(t *rapid.T) {
		want := Config{drawNodes(t, 0), drawNodes(t, 2), drawNodes(t, 1)}
		var text strings.Builder
		for _, token := range tokensOf(want) {
			text.WriteString(gap.Draw(t, "gap") + token)
		}
		got, err := Parse("f", text.String())
		require.NoError(t, err)
		require.Equal(t, want, withoutPositions(got))
	})
}

// FuzzParse checks that an error points into the text, and that what parses survives being printed.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(`output { if [a] { x { y => 'z\'' } } }`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse("f", text)
		if refusal, ok := errors.AsType[*Error](err); ok {
			lines := strings.Split(text, "\n")
			require.LessOrEqual(t, refusal.At.Line, len(lines))
			require.LessOrEqual(t, refusal.At.Column, len(lines[max(refusal.At.Line-1, 0)])+1)
			return
		}
		require.NoError(t, err)
		second, err := Parse("f", strings.Join(tokensOf(first), "\n"))
		require.NoError(t, err)
		require.Equal(t, withoutPositions(first), withoutPositions(second))
	})
}

var (
	texts = rapid.StringMatching(`([a-z 订#{}=>,'\n$%\[]|\\"|\\n){0,6}`)
	few   = rapid.IntRange(0, 2)
)

func drawNodes(t *rapid.T, depth int) (nodes []Node) {
	for range few.Draw(t, "nodes") {
		if depth == 0 || rapid.Bool().Draw(t, "plugin") {
			nodes = append(nodes, Node{Plugin: &Plugin{Name: texts.Draw(t, "name"), Settings: drawEntries(t, 2)}})
			continue
		}
		var cases []Case
		for range 1 + few.Draw(t, "cases") {
			cases = append(cases, Case{Condition: new(drawCondition(t, 2)), Body: drawNodes(t, depth-1)})
		}
		if rapid.Bool().Draw(t, "else") {
			cases = append(cases, Case{Body: drawNodes(t, depth-1)})
		}
		nodes = append(nodes, Node{Cases: cases})
	}
	return nodes
}

func drawEntries(t *rapid.T, depth int) (entries []Entry) {
	for i := range few.Draw(t, "entries") {
		entries = append(entries, Entry{Name: fmt.Sprint(texts.Draw(t, "key"), i), Value: drawValue(t, depth)})
	}
	return entries
}

func drawValue(t *rapid.T, depth int) Value {
	kinds := []Kind{String, Number, Array, Hash, Codec}
	if depth == 0 {
		kinds = kinds[:2]
	}
	v := Value{Kind: rapid.SampledFrom(kinds).Draw(t, "kind")}
	switch v.Kind {
	case String:
		v.Text = texts.Draw(t, "text")
	case Number:
		v.Text = rapid.StringMatching(`-?[0-9]{1,3}(\.[0-9]?)?`).Draw(t, "number")
	case Array:
		for range few.Draw(t, "items") {
			v.Items = append(v.Items, drawValue(t, depth-1))
		}
	case Codec:
		v.Text, v.Entries = texts.Draw(t, "codec"), drawEntries(t, depth-1)
	default:
		v.Entries = drawEntries(t, depth-1)
	}
	return v
}

func drawCondition(t *rapid.T, depth int) Expr {
	term := func() Expr {
		field := Value{Kind: Field, Text: rapid.StringMatching(`(\[[a-z@][a-z 订]{0,3}\]){1,2}`).Draw(t, "field")}
		switch form := few.Draw(t, "form"); {
		case form == 0:
			return Expr{Negated: rapid.Bool().Draw(t, "not"), Operands: []Value{field}}
		case form == 1 && depth > 0:
			return Expr{Negated: rapid.Bool().Draw(t, "not"), Terms: []Expr{drawCondition(t, depth-1)}}
		}
		operator := rapid.SampledFrom([]string{"==", "!=", "<", ">", "<=", ">=", "=~", "!~", "in", "not in"}).Draw(t, "operator")
		other := drawValue(t, 0)
		if strings.HasSuffix(operator, "~") {
			other.Kind = Regexp
		}
		return Expr{Operands: []Value{field, other}, Operators: []string{operator}}
	}
	chain := Expr{Terms: []Expr{term()}}
	for range few.Draw(t, "terms") {
		chain.Terms = append(chain.Terms, term())
		chain.Operators = append(chain.Operators, rapid.SampledFrom([]string{"and", "or", "xor", "nand"}).Draw(t, "joiner"))
	}
	if len(chain.Terms) == 1 {
		return chain.Terms[0]
	}
	return chain
}

func tokensOf(c Config) []string {
	return slices.Concat([]string{"input"}, blockTokens(c.Inputs), []string{"filter"}, blockTokens(c.Filters), []string{"output"}, blockTokens(c.Outputs))
}

func blockTokens(nodes []Node) []string {
	tokens := []string{"{"}
	for _, node := range nodes {
		if node.Plugin != nil {
			tokens = append(tokens, valueTokens(Value{Kind: Codec, Text: node.Plugin.Name, Entries: node.Plugin.Settings})...)
		}
		for i, c := range node.Cases {
			if i > 0 {
				tokens = append(tokens, "else")
			}
			if c.Condition != nil {
				tokens = append(append(tokens, "if"), exprTokens(*c.Condition)...)
			}
			tokens = append(tokens, blockTokens(c.Body)...)
		}
	}
	return append(tokens, "}")
}

func exprTokens(e Expr) (tokens []string) {
	var sides [][]string
	for _, term := range e.Terms {
		sides = append(sides, exprTokens(term))
	}
	for _, operand := range e.Operands {
		sides = append(sides, valueTokens(operand))
	}
	if e.Negated {
		tokens = []string{"!"}
	}
	if len(e.Terms) == 1 {
		return slices.Concat(tokens, []string{"("}, sides[0], []string{")"})
	}
	tokens = append(tokens, sides[0]...)
	for i, operator := range e.Operators {
		tokens = append(append(tokens, operator), sides[i+1]...)
	}
	return tokens
}

func valueTokens(v Value) []string {
	var items []string
	for i, item := range v.Items {
		if i > 0 {
			items = append(items, ",")
		}
		items = append(items, valueTokens(item)...)
	}
	for _, entry := range v.Entries {
		items = append(append(items, quote(entry.Name), "=>"), valueTokens(entry.Value)...)
	}
	switch v.Kind {
	case String:
		return []string{quote(v.Text)}
	case Regexp:
		return []string{"/" + v.Text + "/"}
	case Array:
		return slices.Concat([]string{"["}, items, []string{"]"})
	case Hash:
		return slices.Concat([]string{"{"}, items, []string{"}"})
	case Codec:
		return slices.Concat([]string{quote(v.Text), "{"}, items, []string{"}"})
	case Call:
		return slices.Concat([]string{v.Text, "("}, items, []string{")"})
	}
	return []string{v.Text}
}

func quote(text string) string {
	if strings.Contains(strings.ReplaceAll(text, `\"`, ""), `"`) {
		return "'" + text + "'"
	}
	return `"` + text + `"`
}
