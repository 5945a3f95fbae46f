package lineage

import (
	"cmp"
	"maps"
	"slices"

	"trino2es/internal/source/versioned"
)

// Graph says how the rows of each of a plan's scans bear on its result.
type Graph struct {
	Scans  []*Scan
	byNode map[*Node]*Scan
}

// Scan is one read of a table.
type Scan struct {
	versioned.Scan
	// Rows is how many Trino expects it to read, or zero.
	Rows float64
	// Grouped means that its rows are aggregated or ranked, which costs far more than to read them.
	Grouped bool

	// reaches gives, by an output column's position, the table's column whose values that one has.
	reaches map[int]Link
	// joins are the ways to further scans.
	joins []join
	// obstacle names the last thing that stopped a column on its way up the plan.
	obstacle string
	// only, unless it is nil, names the columns that its routes are restricted to.
	only []string
}

// join says that a scan's rows bear only on the rows that match them in some other scans. There are several of those
// where the other side is a union.
type join []match

// match is the columns in which the rows of two scans must be equal.
type match struct {
	scan  *Scan
	pairs []Pair
}

// Pair is a column of one table, and the column of another that it is joined to.
type Pair struct{ From, To versioned.Column }

// Read makes the graph of a plan that has tracers. parse reads a scan's table and details.
func Read(plan *Node, parse func(table string, details []string) (versioned.Scan, error)) (*Graph, error) {
	g := &Graph{byNode: map[*Node]*Scan{}}
	parents := map[*Node]*Node{}
	var nodes []*Node
	plan.Walk(func(n *Node) {
		for _, child := range n.Children {
			parents[child] = n
		}
		if n.IsScan() {
			nodes = append(nodes, n)
		}
	})
	for _, n := range nodes {
		parsed, err := parse(n.Descriptor["table"], n.Details)
		if err != nil {
			return nil, err
		}
		g.byNode[n] = &Scan{Scan: parsed, Rows: n.estimatedRows(), reaches: map[int]Link{}}
		g.Scans = append(g.Scans, g.byNode[n])
	}
	for _, n := range nodes {
		g.climb(n, parents)
	}
	return g, nil
}

// carried are the expressions that have a scan's values at some node. If some of the table's rows change, then the
// node's rows change only where each of these has one of the changed rows' values.
type carried map[string]Link

// find returns the column that an expression has.
func (c carried) find(expression string) (Link, bool) {
	if link, found := c[expression]; found {
		return link, true
	}
	operand, kind := uncast(expression)
	if kind == "" {
		return Link{}, false
	}
	link, found := c.find(operand)
	if !found {
		return Link{}, false
	}
	return link.castTo(kind)
}

// keep returns those that are among some symbols.
func (c carried) keep(symbols []string) carried {
	kept := maps.Clone(c)
	maps.DeleteFunc(kept, func(symbol string, _ Link) bool { return !slices.Contains(symbols, symbol) })
	return kept
}

// climb follows a scan's columns up the plan, and notes the tracers and the joins that they meet.
func (g *Graph) climb(start *Node, parents map[*Node]*Node) {
	scan, columns := g.byNode[start], carried{}
	for symbol, column := range scan.Symbols {
		if CanTrace(column.Type()) {
			columns[symbol] = Link{Column: column}
		}
	}
	columns = scan.filterAndProject(start, columns)
	for child, n := start, parents[start]; n != nil; child, n = n, parents[n] {
		scan.Grouped = scan.Grouped || slices.Contains(grouping, n.Name)
		if len(columns) == 0 {
			continue
		}
		passed := g.pass(scan, n, child, columns)
		if len(passed) < len(columns) {
			scan.obstacle = cmp.Or(obstacles[n.Name], scan.obstacle)
		}
		columns = passed
	}
}

var grouping = []string{"Aggregate", "Window", "TopNRanking", "RowNumber"}

// obstacles has users' words for the nodes that may end a proof.
var obstacles = map[string]string{
	"Aggregate": "an aggregate", "GroupId": "an aggregate", "MarkDistinct": "an aggregate",
	"Window": "a window", "TopNRanking": "a window", "RowNumber": "a window",
	"Limit": "a LIMIT", "LimitPartial": "a LIMIT", "TopN": "a LIMIT", "TopNPartial": "a LIMIT",
	"DistinctLimit": "a LIMIT", "DistinctLimitPartial": "a LIMIT",
}

// pass returns the columns that come out of a node, given those that one of its children has.
func (g *Graph) pass(scan *Scan, n, child *Node, columns carried) carried {
	if n.isUnion() {
		return throughUnion(n, child, columns)
	}
	switch n.Name {
	case "Filter", "Project", "FilterProject":
		return scan.filterAndProject(n, columns)
	case "LocalExchange", "RemoteExchange", "AssignUniqueId", "CrossJoin", "CrossJoin Unnest", "LeftJoin Unnest", "InnerJoin Unnest":
		return columns
	case "Aggregate":
		return columns.keep(n.list("keys"))
	case "Window", "TopNRanking", "RowNumber":
		return columns.keep(n.list("partitionBy"))
	case "InnerJoin", "LeftJoin", "RightJoin", "FullJoin":
		return g.throughJoin(scan, n, slices.Index(n.Children, child), columns)
	case "SemiJoin": // a change to what it looks in may change any row, as NOT IN shows
		if child == n.Children[0] {
			return columns
		}
	}
	return nil
}

func (s *Scan) filterAndProject(n *Node, columns carried) carried {
	for output, operands := range tracersIn(n) {
		for _, operand := range operands {
			link, found := columns.find(operand)
			if _, known := s.reaches[output]; found && !known {
				s.reaches[output] = link
			}
		}
	}
	projected := carried{}
	assigned := n.assignments()
	for _, symbol := range n.Outputs {
		expression, isAssigned := assigned[symbol.name()]
		if _, isColumn := s.Symbols[symbol.name()]; !isAssigned || (n.IsScan() && isColumn) {
			expression = symbol.name()
		}
		if link, found := columns.find(expression); found {
			projected[symbol.name()] = link
		}
	}
	return projected
}

// throughUnion keeps a column only if no other symbol has its type, so that there is no doubt of which it becomes.
func throughUnion(union, child *Node, columns carried) carried {
	passed := carried{}
	for _, symbol := range child.Outputs {
		link, found := columns[symbol.name()]
		becomes := union.outputsOfType(symbol.Type)
		if found && len(becomes) == 1 && len(child.outputsOfType(symbol.Type)) == 1 {
			passed[becomes[0]] = link
		}
	}
	return passed
}

// throughJoin takes the columns of one side of a join, where 0 is the left.
func (g *Graph) throughJoin(scan *Scan, n *Node, side int, columns carried) carried {
	keepsUnmatched := [2]bool{n.Name == "LeftJoin" || n.Name == "FullJoin", n.Name == "RightJoin" || n.Name == "FullJoin"}
	other := 1 - side
	if !keepsUnmatched[side] {
		g.noteJoins(scan, n, side, columns)
	}
	// If the other side's unmatched rows are kept, a change here may give or take rows that have NULL for this side.
	passed := carried{}
	if !keepsUnmatched[other] {
		maps.Copy(passed, columns)
	}
	for _, criterion := range n.criteria() {
		link, found := columns[criterion[side]]
		if !found {
			continue
		}
		if !keepsUnmatched[side] {
			passed[criterion[other]] = link
		}
		passed["COALESCE("+criterion[0]+", "+criterion[1]+")"] = link
		passed["COALESCE("+criterion[1]+", "+criterion[0]+")"] = link
	}
	return passed
}

// noteJoins notes the scans on a join's other side that a scan's rows must match.
func (g *Graph) noteJoins(scan *Scan, n *Node, side int, columns carried) {
	var single []match
	for _, criterion := range n.criteria() {
		link, found := columns[criterion[side]]
		if !found || link.AsText {
			continue
		}
		origins, known := g.origins(n.Children[1-side], criterion[1-side])
		if !known || len(origins) == 0 {
			continue
		}
		var matches join
		for _, origin := range origins {
			matches = append(matches, match{scan: origin.scan, pairs: []Pair{{From: link.Column, To: origin.column}}})
		}
		// The criteria that lead to one scan are a composite link.
		at := slices.IndexFunc(single, func(m match) bool { return m.scan == origins[0].scan })
		switch {
		case len(matches) > 1:
			scan.joins = append(scan.joins, matches)
		case at >= 0:
			single[at].pairs = append(single[at].pairs, matches[0].pairs...)
		default:
			single = append(single, matches[0])
		}
	}
	for _, m := range single {
		scan.joins = append(scan.joins, join{m})
	}
}
