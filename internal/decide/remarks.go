package decide

import (
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/run"
)

// remarks returns what a run must tell people of the facts. A flaw makes it exit with 3, and a warning does not.
func remarks(plan run.Plan, facts Facts) (warnings, flaws []string) {
	warnings = slices.Concat(facts.Warnings, agedWarnings(plan, facts))
	if plan.Write.ComparesBodies && facts.Encoding.Synthetic {
		warnings = append(warnings, "the index has a synthetic _source, which is not what was sent to it, "+
			"so documents are compared by their hashes, and an edit by hand is not found")
	}
	// A real run has its dead letters to show this.
	if refusals := facts.Refusals; len(refusals) > 0 && !plan.Writes() {
		first := slices.Min(slices.Collect(maps.Keys(refusals)))
		warnings = append(warnings,
			fmt.Sprintf("indices that the job cannot have: %d; a row is rejected if %s", len(refusals), refusals[first]))
	}
	if clones := facts.Clones; len(clones) > 0 {
		found := fmt.Sprintf("copies of the job's indices in which searches find rows a second time: %d, such as %s",
			len(clones), clones[0])
		switch {
		case plan.Writes():
			warnings = append(warnings, found+"; they are hidden now, and nothing was deleted")
		case plan.Write.ComparesBodies: // a verify that does not repair leaves them, so it must not pass
			flaws = append(flaws, found+"; the next run hides them")
		default:
			warnings = append(warnings, found+"; the next run hides them")
		}
	}
	// No run keeps these right. They may be history that someone means to keep, so the alias is not taken off them.
	if abandoned := facts.Abandoned; len(abandoned) > 0 && !plan.KeepsMissing() {
		flaws = append(flaws, fmt.Sprintf("the alias %s also finds indices that the job no longer writes: %d, such as %s; "+
			"take the alias off them or delete them, or set delete_missing: false if they are meant to stay",
			plan.Job.Alias, len(abandoned), abandoned[0]))
	}
	return warnings, slices.Concat(flaws, facts.Flaws, facts.Losses)
}
