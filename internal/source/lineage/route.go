package lineage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/source/versioned"
)

// Route is how to get from some of a scan's rows to the result's rows that they bear on.
type Route struct {
	Scan *Scan
	// Hops lead to the rows of other scans. There are none if the scan's own columns reach the result.
	Hops []Hop
}

// Hop leads to the rows that match.
type Hop struct {
	Pairs []Pair
	Next  *Route
}

// Reaches returns the scan's column that gives an output column its values. Where the route goes on, only a column that
// it hops by counts, as that one's values are at hand anyway.
func (r *Route) Reaches(output int) (Link, bool) {
	link, reaches := r.Scan.reaches[output]
	hopsBy := func(hop Hop) bool {
		return slices.ContainsFunc(hop.Pairs, func(pair Pair) bool { return pair.From == link.Column })
	}
	return link, reaches && (len(r.Hops) == 0 || slices.ContainsFunc(r.Hops, hopsBy))
}

// leadsTo reports whether the route reaches an output column, at its start or after each of its hops.
func (r *Route) leadsTo(output int) bool {
	if _, reaches := r.Reaches(output); reaches || len(r.Hops) == 0 {
		return reaches
	}
	return !slices.ContainsFunc(r.Hops, func(hop Hop) bool { return !hop.Next.leadsTo(output) })
}

// Links returns the scan's columns whose values the route needs, to give those of some output columns.
func (r *Route) Links(outputs []int) (columns []versioned.Column) {
	for _, hop := range r.Hops {
		for _, pair := range hop.Pairs {
			columns = append(columns, pair.From)
		}
	}
	for _, output := range outputs {
		if link, reaches := r.Reaches(output); reaches {
			columns = append(columns, link.Column)
		}
	}
	return Distinct(columns)
}

// Distinct returns each of some values once, in the order of their first places.
func Distinct[T comparable](all []T) (distinct []T) {
	for _, one := range all {
		if !slices.Contains(distinct, one) {
			distinct = append(distinct, one)
		}
	}
	return distinct
}

// Walk visits the route and all that its hops lead to.
func (r *Route) Walk(visit func(*Route)) {
	visit(r)
	for _, hop := range r.Hops {
		hop.Next.Walk(visit)
	}
}

// Trace is a route for each of some scans, and the output columns that all of them reach.
type Trace struct {
	Routes []*Route
	// Outputs are the columns' positions. Each alone bounds the result's rows that can have changed.
	Outputs []int
}

// Trace finds the best routes for all the scans of some tables. The first keys of so many output columns are the
// result's key. Routes that reach more of those are better, as they lead to fewer rows.
func (g *Graph) Trace(tables []string, columns, keys int) (Trace, error) {
	var scans []*Scan
	for _, table := range tables {
		before := len(scans)
		for _, scan := range g.Scans {
			if scan.Table == table {
				scans = append(scans, scan)
			}
		}
		if len(scans) == before {
			return Trace{}, fmt.Errorf("Trino's plans disagree on whether the query reads %s", table)
		}
	}
	var best Trace
	routed := map[*Scan]bool{}
	for output := range columns {
		routes := g.routesTo(output)
		trace := Trace{}
		for _, scan := range scans {
			if route := routes[scan]; route != nil {
				routed[scan] = true
				trace.Routes = append(trace.Routes, route)
			}
		}
		if len(trace.Routes) < len(scans) {
			continue
		}
		trace.Outputs = trace.reachedAmong(columns)
		if best.Outputs == nil || trace.isBetter(best, keys) {
			best = trace
		}
	}
	if best.Outputs != nil {
		return best, nil
	}
	for _, scan := range scans {
		if !routed[scan] {
			return Trace{}, &Untraced{Table: scan.Table, Obstacle: scan.obstacle, Only: scan.only}
		}
	}
	return Trace{}, &Untraced{Table: strings.Join(tables, " and ")}
}

// Untraced is the error for a table whose rows may bear on any of the result's.
type Untraced struct {
	Table string
	// Obstacle is what its rows pass through, such as "a window". It is empty if nothing in particular is the cause.
	Obstacle string
	// Only, unless it is nil, names the partition columns that were all that it could be traced by.
	Only []string
}

func (u *Untraced) Error() string {
	if u.Only != nil {
		return fmt.Sprintf("the changes of %s are known only by partition, and %s leads to no column that the index can search",
			u.Table, strings.Join(u.Only, " or "))
	}
	if u.Obstacle != "" {
		return fmt.Sprintf("the rows of %s pass through %s, so one of them may change any document", u.Table, u.Obstacle)
	}
	return fmt.Sprintf("no column leads from the rows of %s to their documents", u.Table)
}

// routesTo returns the shortest route to an output column for each scan that has one.
//
// A hop leads only to scans that are nearer to the result. So the changes of the scans can be taken one after another,
// the nearest first, and each hop need look only at its table as that is now.
func (g *Graph) routesTo(output int) map[*Scan]*Route {
	routes := map[*Scan]*Route{}
	for _, scan := range g.Scans {
		if _, reaches := scan.reaches[output]; reaches {
			routes[scan] = &Route{Scan: scan}
		}
	}
	for {
		found := map[*Scan]*Route{}
		for _, scan := range g.Scans {
			if route := scan.routeBy(routes); route != nil && routes[scan] == nil {
				found[scan] = route
			}
		}
		if len(found) == 0 {
			return routes
		}
		maps.Copy(routes, found)
	}
}

// routeBy returns a route by the first of the scan's joins that leads only to scans with routes, or nil.
func (s *Scan) routeBy(routes map[*Scan]*Route) *Route {
	for _, matches := range s.joins {
		route := &Route{Scan: s}
		for _, m := range matches {
			if next := routes[m.scan]; next != nil {
				route.Hops = append(route.Hops, Hop{Pairs: m.pairs, Next: next})
			}
		}
		if len(route.Hops) == len(matches) {
			return route
		}
	}
	return nil
}

// reachedAmong returns those of so many output columns that every route leads to.
func (t Trace) reachedAmong(columns int) (outputs []int) {
	for output := range columns {
		if !slices.ContainsFunc(t.Routes, func(r *Route) bool { return !r.leadsTo(output) }) {
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// IsOnTheWay reports whether some route reaches an output column before its last hop. Such a column has fewer values
// than those beyond, as a customer has one number and many orders.
func (t Trace) IsOnTheWay(output int) (found bool) {
	t.walk(func(r *Route) {
		_, reaches := r.Reaches(output)
		found = found || (reaches && len(r.Hops) > 0)
	})
	return found
}

func (t Trace) walk(visit func(*Route)) {
	for _, route := range t.Routes {
		route.Walk(visit)
	}
}

func (t Trace) isBetter(other Trace, keys int) bool {
	if mine, theirs := t.keysAmong(keys), other.keysAmong(keys); mine != theirs {
		return mine > theirs
	}
	return t.hops() < other.hops()
}

func (t Trace) keysAmong(keys int) int {
	reached, _ := slices.BinarySearch(t.Outputs, keys)
	return reached
}

func (t Trace) hops() (count int) {
	t.walk(func(r *Route) { count += len(r.Hops) })
	return count
}
