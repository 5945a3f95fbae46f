// Package conf parses Logstash's configuration language.
package conf

import "fmt"

// Position is a place in a file. Lines and columns count from 1, columns in characters.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is a file that cannot be read as a configuration. It quotes no value, as any may be a password.
type Error struct {
	At      Position
	Message string
}

func (e *Error) Error() string { return e.At.String() + ": " + e.Message }

// Config is a pipeline's sections. Those of one kind are joined in order, as Logstash joins them.
type Config struct {
	Inputs, Filters, Outputs []Node
}

// Node is a plugin, or else the cases of an if with its else ifs and its else.
type Node struct {
	Plugin *Plugin
	Cases  []Case
}

// Case is one arm of a conditional. An else has no Condition.
type Case struct {
	At        Position
	Condition *Expr
	Body      []Node
}

// Plugin is an input, a filter, an output or a codec. Its settings are as written, repeats included.
type Plugin struct {
	At       Position
	Name     string
	Settings []Entry
}

// Entry is a plugin's setting or a member of a hash.
type Entry struct {
	At    Position
	Name  string
	Value Value
}

// Kind is the sort of a Value.
type Kind int

// The kinds of value. The last three stand only in conditions.
const (
	String Kind = iota // quoted or bare
	Number
	Array
	Hash
	Codec // a plugin as a value: Text is its name and Entries are its settings
	Field
	Regexp
	Call // Text is the method and Items are its arguments
)

// Value is what stands after => or beside an operator.
type Value struct {
	Kind Kind
	// Text has no quotes or slashes around it. Backslashes stay, as Logstash leaves them by default.
	Text    string
	Items   []Value
	Entries []Entry
}

// Expr is a condition. It has Terms joined by Operators (and, or, xor, nand), or one or two
// Operands. Two have one of ==, !=, <, >, <=, >=, =~, !~, in and "not in" between them.
type Expr struct {
	Negated   bool
	Terms     []Expr
	Operands  []Value
	Operators []string
}
