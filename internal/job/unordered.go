package job

import (
	"fmt"
	"slices"
	"strings"
)

// orderedAggregates give a value that depends on the order in which rows reach them.
var orderedAggregates = []string{"array_agg", "multimap_agg"}

// orderlessFunctions give the same value in whatever order an array's items are.
var orderlessFunctions = []string{"array_sort", "cardinality", "contains", "array_max", "array_min", "map_from_entries", "map"}

// call is an open parenthesis of a query.
type call struct {
	// function is the word before it, in lower case.
	function string
	at       int
	ordered  bool
}

// QueryWarnings points out aggregates whose order is left to chance, so that unchanged rows seem changed.
func (j Job) QueryWarnings() (warnings []string) {
	var open []call
	var last string
	// closed is an aggregate that has just ended with no order, which a window may still give it.
	var closed *call
	depth := 0
	warnIfUnordered := func() {
		if closed != nil && len(warnings) == 0 {
			warnings = append(warnings, fmt.Sprintf("%s on line %d of the query has no ORDER BY, so its order can differ in each run, "+
				"and rows are rewritten though they have not changed; write %[1]s(x ORDER BY x)",
				closed.function, strings.Count(j.Query[:closed.at], "\n")+1))
		}
		closed = nil
	}
	for at, token := range sqlTokens(j.Query) {
		if token == "/*" {
			break
		}
		if isComment(token) {
			continue
		}
		token = strings.ToLower(token)
		if closed != nil && len(open) == depth {
			switch {
			case last == "over" && token != "(": // a named window
				closed = nil
			case token != "filter" && token != "over" && token != "(":
				warnIfUnordered()
			}
		}
		switch {
		case token == "(":
			open = append(open, call{function: last, at: at})
		case token == "by" && last == "order" && len(open) > 0:
			open[len(open)-1].ordered = true
		case token == ")" && len(open) > 0:
			ended := open[len(open)-1]
			open = open[:len(open)-1]
			if ended.function == "over" && ended.ordered && len(open) == depth {
				closed = nil
			}
			lacksOrder := slices.Contains(orderedAggregates, ended.function) && !ended.ordered
			if lacksOrder && !slices.ContainsFunc(open, call.ignoresOrder) {
				warnIfUnordered()
				closed = &ended
				depth = len(open)
			}
		}
		last = token
	}
	warnIfUnordered()
	return warnings
}

func (c call) ignoresOrder() bool {
	return slices.Contains(orderlessFunctions, c.function)
}
