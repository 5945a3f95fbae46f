package report

import (
	"cmp"
	"fmt"

	"trino2es/internal/run"
)

// reportBehind says which indices wait to be written, and what would let the next run do that.
func (t *Totals) reportBehind(plan run.Plan) {
	result, ages := &t.Result, plan.Index.Aged.Ages
	result.NoteBehind(plan.Index.Aged.Behind...)
	result.Extra += t.Undeleted
	if len(result.Behind) == 0 {
		return
	}
	name := result.Behind[0]
	age := cmp.Or(ages[name], run.Blocked) // it may have been blocked during the run
	state := "has missed changes"
	if age == run.Closed {
		state = "is not known to equal its rows"
	}
	t.flaw(fmt.Sprintf("indices that take no writes, and are behind: %d. %s is %s and %s; %s, and the next run brings it up to date. "+
		"If it is to stay as it is, leave its rows out of the query and set delete_missing: false",
		len(result.Behind), name, age, state, age.Remedy(name)))
}
