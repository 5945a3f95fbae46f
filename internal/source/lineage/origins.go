package lineage

import (
	"strings"

	"trino2es/internal/source/versioned"
)

// origin is a column of a scan.
type origin struct {
	scan   *Scan
	column versioned.Column
}

// origins returns the columns that all of a symbol's values come from, and reports whether those are known.
func (g *Graph) origins(n *Node, symbol string) (all []origin, known bool) {
	if read, isColumn := g.column(n, symbol); isColumn {
		return []origin{read}, CanTrace(read.column.Type())
	}
	if expression, isAssigned := n.assignments()[symbol]; isAssigned {
		return g.originsOfExpression(n, expression)
	}
	if n.isUnion() {
		return g.originsInUnion(n, symbol)
	}
	for _, child := range n.Children {
		if _, has := child.output(symbol); has {
			return g.origins(child, symbol)
		}
	}
	return nil, false
}

// column returns the table's column behind one of a scan's symbols. It reports false for any other symbol or node.
func (g *Graph) column(n *Node, symbol string) (origin, bool) {
	scan := g.byNode[n]
	if scan == nil {
		return origin{}, false
	}
	column, isColumn := scan.Symbols[symbol]
	return origin{scan, column}, isColumn
}

// originsOfExpression is origins for what a node assigns. They are known only if it renames a symbol, or widens its type.
func (g *Graph) originsOfExpression(n *Node, expression string) (all []origin, known bool) {
	if !strings.HasSuffix(n.Name, "Project") {
		return nil, false
	}
	operand, kind := uncast(expression)
	if _, isColumn := g.column(n, operand); isColumn {
		all, known = g.origins(n, operand)
	}
	for _, child := range n.Children {
		if _, has := child.output(operand); has {
			all, known = g.origins(child, operand)
		}
	}
	for _, o := range all {
		link, keepsValues := Link{Column: o.column}.castTo(kind)
		if kind != "" && (!keepsValues || link.AsText) {
			return nil, false
		}
	}
	return all, known
}

// originsInUnion takes every symbol that may become one of a union's, which is each that has its type.
func (g *Graph) originsInUnion(union *Node, name string) (all []origin, known bool) {
	symbol, _ := union.output(name)
	for _, child := range union.Children {
		candidates := child.outputsOfType(symbol.Type)
		if len(candidates) == 0 {
			return nil, false
		}
		for _, candidate := range candidates {
			origins, known := g.origins(child, candidate)
			if !known {
				return nil, false
			}
			all = append(all, origins...)
		}
	}
	return all, true
}
