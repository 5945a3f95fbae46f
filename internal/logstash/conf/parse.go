package conf

import "fmt"

// The limits past which a configuration is refused.
const (
	MaxBytes = 1 << 20
	MaxDepth = 64
	// maxParts counts the plugins and the settings of a file.
	maxParts = 10_000
)

type parser struct {
	scanner
	parts int
}

// Parse reads the text of one file. Its errors are *Error.
func Parse(file, text string) (Config, error) {
	if len(text) > MaxBytes {
		return Config{}, &Error{Position{File: file}, fmt.Sprintf("is larger than the limit of %d bytes", MaxBytes)}
	}
	p := parser{scanner: scanner{rest: text, at: Position{file, 1, 1}}}
	var c Config
	for p.advance(0); p.rest != ""; {
		switch {
		case p.takeWord("input"):
			c.Inputs = append(c.Inputs, p.block()...)
		case p.takeWord("filter"):
			c.Filters = append(c.Filters, p.block()...)
		case p.takeWord("output"):
			c.Outputs = append(c.Outputs, p.block()...)
		case p.sees("}"):
			p.failAt(p.at, "this } closes nothing")
		default:
			p.expected("input, filter or output")
		}
	}
	if p.err != nil {
		return Config{}, p.err
	}
	return c, nil
}

// Start returns a file's text from its first token on. YAML has the same comments.
func Start(text string) string { return text[len(space.FindString(text)):] }

// BeginsPipeline reports whether a file begins with a section, such as input {.
func BeginsPipeline(text string) bool {
	s := scanner{rest: Start(text)}
	return (s.takeWord("input") || s.takeWord("filter") || s.takeWord("output")) && s.sees("{")
}

func (p *parser) block() (nodes []Node) {
	p.within("{", "}", func() {
		at := p.at
		switch {
		case p.takeWord("if"):
			nodes = append(nodes, Node{Cases: p.cases(at)})
		case p.takeWord("else") || p.takeWord("elsif") || p.takeWord("elif"):
			p.failAt(at, "expected a plugin; only else and else if go on from an if, straight after its }")
		default:
			nodes = append(nodes, Node{Plugin: &Plugin{at, p.name("a plugin, if or }"), p.settings()}})
		}
	})
	return nodes
}

func (p *parser) cases(at Position) (cases []Case) {
	for {
		cases = append(cases, Case{at, new(p.condition()), p.block()})
		at = p.at
		if !p.takeWord("else") {
			return cases
		}
		if !p.takeWord("if") {
			return append(cases, Case{At: at, Body: p.block()})
		}
	}
}

func (p *parser) name(what string) string {
	if p.seesQuote() {
		return p.quoted()
	}
	text := p.match(name)
	if text == "" {
		p.expected(what)
	}
	return text
}

func (p *parser) countPart() {
	p.parts++
	if p.parts > maxParts {
		p.failAt(p.at, "the file has more plugins and settings than the limit of %d", maxParts)
	}
}

func (p *parser) settings() (entries []Entry) {
	p.countPart()
	p.within("{", "}", func() {
		p.countPart()
		at := p.at
		entries = append(entries, Entry{at, p.name("a setting or }; a value with punctuation in it needs quotes"), p.assigned()})
	})
	return entries
}

func (p *parser) hash() (entries []Entry) {
	lines := map[string]int{}
	p.within("{", "}", func() {
		at := p.at
		key := p.match(number)
		if key == "" {
			key = p.name("a key or }")
		}
		if line, taken := lines[key]; taken {
			p.failAt(at, "this key is in the hash already, on line %d; Logstash refuses that too", line)
		}
		lines[key] = at.Line
		entries = append(entries, Entry{at, key, p.assigned()})
	})
	return entries
}

func (p *parser) assigned() Value {
	if !p.take("=>") {
		p.expected("=>")
	}
	return p.value()
}

func (p *parser) value() Value {
	switch {
	case p.sees("["):
		return Value{Kind: Array, Items: p.list("[", "]", p.value)}
	case p.sees("{"):
		return Value{Kind: Hash, Entries: p.hash()}
	case number.MatchString(p.rest):
		return Value{Kind: Number, Text: p.match(number)}
	case p.sees("${"):
		p.expected("a value; put ${...} in quotes")
	}
	text := p.name("a value")
	if p.sees("{") {
		return Value{Kind: Codec, Text: text, Entries: p.settings()}
	}
	return Value{Text: text}
}

func (p *parser) list(opening, closing string, item func() Value) (items []Value) {
	p.within(opening, closing, func() {
		if len(items) > 0 {
			comma := p.at
			if !p.take(",") {
				p.expected("a comma or " + closing)
			} else if p.sees(closing) {
				p.failAt(comma, "no comma goes after the last item")
			}
		}
		items = append(items, item())
	})
	return items
}

func (p *parser) condition() Expr {
	chain := Expr{Terms: []Expr{p.term()}}
	for word := p.match(logical); word != ""; word = p.match(logical) {
		chain.Operators = append(chain.Operators, word)
		chain.Terms = append(chain.Terms, p.term())
	}
	if len(chain.Terms) == 1 {
		return chain.Terms[0]
	}
	return chain
}

func (p *parser) term() Expr {
	e := Expr{Negated: p.take("!")}
	at := p.at
	if p.sees("(") {
		p.within("(", ")", func() {
			if len(e.Terms) > 0 {
				p.expected("an operator or )")
			}
			e.Terms = append(e.Terms, p.condition())
		})
		if len(e.Terms) == 0 {
			p.failAt(at, "these parentheses hold no condition")
		}
		return e
	}
	if e.Negated && !selector.MatchString(p.rest) {
		p.expected("a [field] or ( after !")
	}
	e.Operands = []Value{p.operand()}
	if e.Negated {
		return e
	}
	comparison := p.match(operator)
	if comparison == "" && p.takeWord("not") {
		comparison = "not in"
		if !p.takeWord("in") {
			p.expected("in after not")
		}
	}
	if comparison != "" {
		e.Operators = []string{comparison}
		e.Operands = append(e.Operands, p.operand())
	}
	return e
}

func (p *parser) operand() Value {
	switch {
	case p.seesQuote():
		return Value{Text: p.quoted()}
	case p.sees("/"):
		return Value{Kind: Regexp, Text: p.quoted()}
	case selector.MatchString(p.rest):
		return Value{Kind: Field, Text: p.match(selector)}
	case p.sees("[") || number.MatchString(p.rest):
		return p.value()
	}
	at := p.at
	method := p.match(bareWord)
	if method == "" || !p.sees("(") {
		p.failAt(at, "expected a [field], a string in quotes, a number, an array or a /pattern/")
	}
	return Value{Kind: Call, Text: method, Items: p.list("(", ")", p.operand)}
}
