// Package lineage proves, from Trino's plan of a query, which of the result's rows a change to a table can reach.
//
// The query is planned under a tracer for each of some output columns: a condition on that column whose meaning Trino
// cannot see into. Wherever Trino moves a tracer, it could move any condition on the column. So if a table's rows meet
// a tracer on one of their own columns, the rows with some values there bear only on the result's rows with those values.
//
// Rows that meet no tracer may meet a join. They then bear only on the rows that match them on its other side, and
// those are traced in turn. Any node that this package does not know ends the proof.
package lineage

import (
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/job"
)

// Node is one of a plan, as EXPLAIN (TYPE LOGICAL, FORMAT JSON) gives it.
type Node struct {
	Name       string            `json:"name"`
	Descriptor map[string]string `json:"descriptor"`
	Outputs    []Symbol          `json:"outputs"`
	Details    []string          `json:"details"`
	Estimates  []struct {
		// Rows is a number, or the text NaN.
		Rows jsontext.Value `json:"outputRowCount"`
	} `json:"estimates"`
	Children []*Node `json:"children"`
}

// Symbol is one of a node's columns.
type Symbol struct {
	Type string `json:"type"`
	// Trino 434 calls Name Symbol.
	Name   string `json:"name"`
	Symbol string `json:"symbol"`
}

func (s Symbol) name() string { return normalize(s.Name + s.Symbol) }

// Walk visits the node and all below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}

// IsScan reports whether the node reads a table. It may filter and project too.
func (n *Node) IsScan() bool {
	_, reads := n.Descriptor["table"]
	return reads
}

// output returns one of the node's symbols, and reports whether it has it.
func (n *Node) output(name string) (Symbol, bool) {
	i := slices.IndexFunc(n.Outputs, func(s Symbol) bool { return s.name() == name })
	if i < 0 {
		return Symbol{}, false
	}
	return n.Outputs[i], true
}

// outputsOfType returns the names of the node's symbols that have a type.
func (n *Node) outputsOfType(typeName string) (names []string) {
	for _, s := range n.Outputs {
		if s.Type == typeName {
			names = append(names, s.name())
		}
	}
	return names
}

// assignments returns the expression of each symbol that the node computes.
func (n *Node) assignments() map[string]string {
	assigned := map[string]string{}
	for _, detail := range n.Details {
		if symbol, expression, assigns := strings.Cut(detail, " := "); assigns {
			assigned[normalize(symbol)] = normalize(expression)
		}
	}
	return assigned
}

// list returns a descriptor's entry that is written [a, b].
func (n *Node) list(entry string) []string {
	return split(strings.TrimSuffix(strings.TrimPrefix(normalize(n.Descriptor[entry]), "["), "]"), ",")
}

// equality is one of a join's criteria: a symbol of each side.
type equality [2]string

func (n *Node) criteria() (all []equality) {
	for _, conjunct := range conjuncts(normalize(n.Descriptor["criteria"])) {
		if sides := split(conjunct, "="); len(sides) == 2 {
			all = append(all, equality{sides[0], sides[1]})
		}
	}
	return all
}

// isUnion reports whether the node gathers several others. The plan does not say which of their symbols become which
// of its own.
func (n *Node) isUnion() bool {
	return len(n.Children) > 1 && (n.Name == "Union" || strings.HasSuffix(n.Name, "Exchange"))
}

// estimatedRows is zero where Trino has no statistics.
func (n *Node) estimatedRows() float64 {
	if len(n.Estimates) == 0 {
		return 0
	}
	rows, _ := strconv.ParseFloat(string(n.Estimates[0].Rows), 64)
	return rows
}

// normalize takes away the quotes that some versions of Trino put around symbols.
func normalize(expression string) string {
	var out strings.Builder
	done := 0
	for at, token := range job.Tokens(expression) {
		if plainSymbol.MatchString(token) {
			out.WriteString(expression[done:at] + strings.Trim(token, `"`))
			done = at + len(token)
		}
	}
	return strings.TrimSpace(out.String() + expression[done:])
}

var plainSymbol = regexp.MustCompile(`^"\w+"$`)

// split cuts an expression at a word or a sign, where that is in no brackets.
func split(expression, separator string) (parts []string) {
	depth, start := 0, 0
	for at, token := range job.Tokens(expression) {
		switch {
		case token == "(" || token == "[":
			depth++
		case token == ")" || token == "]":
			depth--
		case depth == 0 && token == separator:
			parts = append(parts, strings.TrimSpace(expression[start:at]))
			start = at + len(token)
		}
	}
	return append(parts, strings.TrimSpace(expression[start:]))
}

// unwrap returns what is in an expression's outer parentheses, and reports whether it is all in one pair of them.
func unwrap(expression string) (string, bool) {
	depth := 0
	for at, token := range job.Tokens(expression) {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			if at == 0 || at != len(expression)-1 {
				break
			}
			return expression[1:at], true
		}
	}
	return expression, false
}

// conjuncts returns the conditions that must all hold for one to.
func conjuncts(condition string) (all []string) {
	if inner, wrapped := unwrap(condition); wrapped {
		return conjuncts(inner)
	}
	parts := split(condition, "AND")
	if len(parts) == 1 || len(split(condition, "OR")) > 1 {
		return []string{condition}
	}
	for _, part := range parts {
		all = append(all, conjuncts(part)...)
	}
	return all
}
