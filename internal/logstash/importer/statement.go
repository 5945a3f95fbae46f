package importer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	sqlToken  = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|(?:'[^']*')+|(?:"[^"]*")+|:?[\pL\w]+|[<>!]=|<>|\S`)
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	lineTail  = regexp.MustCompile(`[ \t]+\n`)

	intervalUnits = strings.Fields("year month day hour minute second")
	// resultTypes has the functions whose results need other SQL than text and whole numbers do.
	resultTypes = map[string]string{
		"to_unixtime": doubleType, "array": arrayType, "array_agg": arrayType, "array_distinct": arrayType, "array_sort": arrayType,
		"split": arrayType, "regexp_split": arrayType, "regexp_extract_all": arrayType, "transform": arrayType, "filter": arrayType,
	}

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
	// typ is its type, if the statement shows that.
	typ string
}

// selectItems splits a statement's first select list. single is false if a UNION or the like follows.
func selectItems(sql string) (items [][]token, single bool) {
	tokens := tokenize(sql)
	first := slices.IndexFunc(tokens, func(t token) bool { return t.depth == 0 && t.is("select") })
	isUnion := func(t token) bool { return t.depth == 0 && t.is("union", "except", "intersect") }
	if first < 0 || slices.ContainsFunc(tokens[:first], isUnion) {
		return nil, false
	}
	single = !slices.ContainsFunc(tokens, isUnion)
	tokens = tokens[first+1:]
	if len(tokens) > 0 && tokens[0].is("distinct", "all") {
		tokens = tokens[1:]
	}
	start := 0
	for i, t := range append(tokens, token{text: "where"}) {
		// FROM in IS DISTINCT FROM, and GROUP in WITHIN GROUP, do not end the list.
		ends := t.is("where", "having", "order", "union", "except", "intersect") ||
			(i > 0 && ((t.is("from") && !tokens[i-1].is("distinct")) || (t.is("group") && !tokens[i-1].is("within"))))
		if t.depth != 0 || (!ends && !t.is(",")) {
			continue
		}
		items = append(items, tokens[start:i])
		start = i + 1
		if ends {
			break
		}
	}
	return items, single
}

// selectList reads a statement's columns. It is open if there may be others, as with *.
func selectList(sql string) (columns []selected, open bool) {
	items, single := selectItems(sql)
	for _, item := range items {
		column := selectItem(item)
		if !single {
			column = selected{name: column.name, typ: column.typ}
		}
		if column.name == "" {
			open = true
		} else {
			columns = append(columns, column)
		}
	}
	if len(columns) > maxFields {
		return nil, true
	}
	return columns, open || len(columns) == 0
}

// selectItem reads one item of a select list. A nameless item has only its expression.
// An item that may or may not have a name gives the zero value.
func selectItem(item []token) selected {
	n := len(item)
	if name := columnOf(unbracketed(item)); name != "" || n < 2 {
		return selected{name: name, of: item}
	}
	for i := 1; i < n-1; i++ {
		// These end a select list that has no FROM, or name the columns of a *.
		t, before := item[i], item[i-1]
		endsList := t.is("limit", "offset", "fetch") && endsExpression(before)
		isTableStar := t.is("*") && before.is(".")
		if t.depth == 0 && (endsList || isTableStar) {
			return selected{}
		}
	}
	expression, alias := item[:n-1], item[n-1]
	switch last := item[n-2]; {
	case last.is("."): // a * or a row's field
		return selected{name: alias.name(), of: item}
	case last.is("as") && n > 2:
		expression = item[:n-2]
	case columnOf(expression) != "" && alias.name() != "":
	case alias.name() == "" && !isWord(alias), alias.is("end", "null", "true", "false"), !endsExpression(last):
		return selected{of: item}
	case alias.name() == "", last.is("over", "at", "zone", "to", "nulls"), alias.is(intervalUnits...) && last.text[0] == '\'':
		return selected{}
	}
	column := selected{name: alias.name(), of: expression, typ: typeOf(expression)}
	if column.name == "" {
		return selected{}
	}
	if len(expression) == 1 && len(expression[0].text) > 1 && expression[0].text[0] == '\'' {
		text := expression[0].text
		column.literal = new(strings.ReplaceAll(text[1:len(text)-1], "''", "'"))
	}
	return column
}

// unbracketed takes (a) for a, as Trino does when it names a column.
func unbracketed(item []token) []token {
	for len(item) > 2 && item[0].is("(") && item[len(item)-1].is(")") {
		item = item[1 : len(item)-1]
	}
	return item
}

func isWord(t token) bool { r, _ := utf8.DecodeRuneInString(t.text); return unicode.IsLetter(r) }

// endsExpression reports whether an expression can stop after a token, so that a name after it is an alias.
func endsExpression(t token) bool {
	return t.name() != "" || t.is(")", "]", "end", "null", "true", "false") || t.text[0] == '\'' || unicode.IsDigit(rune(t.text[0])) ||
		strings.HasPrefix(strings.ToLower(t.text), "current_")
}

// typeOf returns the type of an expression that is one call of a function with a known result, or nothing.
func typeOf(expression []token) string {
	if len(expression) < 3 || !expression[1].is("(", "[") {
		return ""
	}
	outsideCall := func(t token) bool { return t.depth == expression[0].depth }
	if slices.ContainsFunc(expression[2:len(expression)-1], outsideCall) {
		return ""
	}
	return resultTypes[strings.ToLower(expression[0].text)]
}

// tidy removes the indentation that a statement had in its file. Quoted text stays as it is.
func tidy(sql string) string {
	sql = strings.TrimSpace(sql)
	var texts, gaps []string
	end := 0
	margin := len(sql)
	for _, span := range sqlToken.FindAllStringIndex(sql, -1) {
		gap := strings.ReplaceAll(lineTail.ReplaceAllString(sql[end:span[0]], "\n"), "\t", "  ")
		if at := strings.LastIndexByte(gap, '\n'); at >= 0 {
			margin = min(margin, len(gap)-at-1)
		}
		texts = append(texts, strings.TrimRight(sql[span[0]:span[1]], " \t"))
		gaps = append(gaps, gap)
		end = span[1]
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
