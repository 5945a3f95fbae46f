package importer

import (
	"regexp"
	"slices"
	"strings"
)

var (
	sqlToken  = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|(?:'[^']*')+|(?:"[^"]*")+|:?[\pL\w]+|[<>!]=|<>|\S`)
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	lineTail  = regexp.MustCompile(`[ \t]+\n`)

	// reserved are Trino's reserved words.
	reserved = strings.Fields(`alter and as between by case cast constraint create cross cube current_catalog current_date
		current_path current_role current_schema current_time current_timestamp current_user deallocate delete describe
		distinct drop else end escape except execute exists extract false for from full group grouping having in inner
		insert intersect into is join json_array json_exists json_object json_query json_table json_value left like
		listagg localtime localtimestamp natural normalize not null on or order outer prepare recursive right rollup
		select skip table then trim true uescape union unnest using values when where with`)
)

func quoteName(name string) string {
	if plainName.MatchString(name) && !slices.Contains(reserved, strings.ToLower(name)) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// token is a word, a quoted text or a sign of a statement. Comments are not tokens.
type token struct {
	text       string
	start, end int
	// depth counts the brackets around it. A bracket is not inside itself.
	depth int
}

func tokenize(sql string) (tokens []token) {
	depth := 0
	for _, span := range sqlToken.FindAllStringIndex(sql, -1) {
		t := token{sql[span[0]:span[1]], span[0], span[1], depth}
		switch {
		case strings.HasPrefix(t.text, "--") || strings.HasPrefix(t.text, "/*"):
			continue
		case t.is("(", "["):
			depth++
		case t.is(")", "]"):
			depth--
			t.depth = depth
		}
		tokens = append(tokens, t)
	}
	return tokens
}

func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, t.text) })
}

// name returns the identifier that the token is, or nothing.
func (t token) name() string {
	if len(t.text) > 2 && t.text[0] == '"' {
		return strings.ReplaceAll(t.text[1:len(t.text)-1], `""`, `"`)
	}
	if quoteName(t.text) == t.text {
		return t.text
	}
	return ""
}

// columnOf returns the last name of a, t.a or s.t.a, or nothing for any other expression.
func columnOf(tokens []token) string {
	for i, t := range tokens {
		if (i%2 == 0 && t.name() == "") || (i%2 == 1 && !t.is(".")) {
			return ""
		}
	}
	if len(tokens)%2 == 0 {
		return ""
	}
	return tokens[len(tokens)-1].name()
}

// selected is a column that a statement names.
type selected struct {
	name string
	// of is the expression that gives it.
	of []token
	// literal is its text in every row, if that is written in the statement.
	literal *string
}

// selectList reads a statement's columns. It is open if there may be others, as with *.
func selectList(sql string) (columns []selected, open bool) {
	tokens := tokenize(sql)
	first := slices.IndexFunc(tokens, func(t token) bool { return t.depth == 0 && t.is("select") })
	isUnion := func(t token) bool { return t.depth == 0 && t.is("union", "except", "intersect") }
	if first < 0 || slices.ContainsFunc(tokens[:first], isUnion) {
		return nil, true
	}
	single := !slices.ContainsFunc(tokens, isUnion)
	if tokens = tokens[first+1:]; len(tokens) > 0 && tokens[0].is("distinct", "all") {
		tokens = tokens[1:]
	}
	start := 0
	for i, t := range append(tokens, token{text: "where"}) {
		ends := t.is("where", "group", "having", "order", "union", "except", "intersect") || (t.is("from") && i > 0 && !tokens[i-1].is("distinct"))
		if t.depth != 0 || (!ends && !t.is(",")) {
			continue
		}
		column := selectItem(tokens[start:i])
		if !single {
			column = selected{name: column.name}
		}
		if start = i + 1; column.name == "" {
			open = true
		} else {
			columns = append(columns, column)
		}
		if ends {
			break
		}
	}
	if len(columns) > maxFields {
		return nil, true
	}
	return columns, open || len(columns) == 0
}

// selectItem gives no name where it cannot be sure of one.
func selectItem(item []token) selected {
	if name := columnOf(item); name != "" || len(item) < 2 {
		return selected{name: name, of: item}
	}
	expression, alias := item[:len(item)-1], item[len(item)-1]
	last := expression[len(expression)-1]
	if last.is("as") {
		expression = expression[:len(expression)-1]
	}
	column := selected{name: alias.name(), of: expression}
	if len(expression) == 1 && len(expression[0].text) > 1 && expression[0].text[0] == '\'' {
		text := expression[0].text
		column.literal = new(strings.ReplaceAll(text[1:len(text)-1], "''", "'"))
	}
	if !last.is("as", ")", "end") && columnOf(expression) == "" && column.literal == nil {
		return selected{}
	}
	return column
}

// tidy removes the indentation that a statement had in its file. Quoted text stays as it is.
func tidy(sql string) string {
	sql = strings.TrimSpace(sql)
	var texts, gaps []string
	end, margin := 0, len(sql)
	for _, span := range sqlToken.FindAllStringIndex(sql, -1) {
		gap := strings.ReplaceAll(lineTail.ReplaceAllString(sql[end:span[0]], "\n"), "\t", "  ")
		if at := strings.LastIndexByte(gap, '\n'); at >= 0 {
			margin = min(margin, len(gap)-at-1)
		}
		texts, gaps, end = append(texts, strings.TrimRight(sql[span[0]:span[1]], " \t")), append(gaps, gap), span[1]
	}
	var out strings.Builder
	for i, gap := range gaps {
		if strings.Contains(gap, "\n") {
			gap = gap[:len(gap)-margin]
		}
		out.WriteString(gap + texts[i])
	}
	return out.String()
}
