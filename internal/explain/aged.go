package explain

import (
	"fmt"
	"slices"

	"trino2es/internal/run"
	"trino2es/internal/target"
)

// mendedByARun are the causes that a run would mend. No run can while the index is closed or blocked.
var mendedByARun = []Cause{NotRun, Failing, Paused, Running, BehindCursor, Lookup, Edited, Pipeline}

// heedAge amends a verdict's reason if the key's index is aged, or if a closed one may hide its document.
func (e *evidence) heedAge(state State, r reason) reason {
	ages := e.plan.Index.Aged.Ages
	if closed := target.ClosedAmong(ages); state == Absent && len(closed) > 0 {
		r.why += fmt.Sprintf(" Closed indices, such as %s, were not searched.", closed[0])
	}
	name := string(e.wanted.Index)
	if ages[name] == "" && e.stored != nil {
		name = e.stored.Index
	}
	age := ages[name]
	switch {
	case age == "" || state.IsRight() || !slices.Contains(mendedByARun, r.cause):
		return r
	case age == run.Closed:
		why := fmt.Sprintf("The row's index %s is closed, so no search finds its document, and no run writes it. To change that, %s.",
			name, age.Remedy(name))
		return reason{Aged, why, e.commands("run")}
	}
	why := fmt.Sprintf("The index differs from the query for this key, and the change waits for %s, which is %s. To let it in, %s.",
		name, age, age.Remedy(name))
	return reason{Aged, why, e.commands("run")}
}
