package decide

import (
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Closed is one of a job's indices that is closed, and what its rows say of it.
type Closed struct {
	Name string
	// Compared means that the fields below are set. They are in any run that reads a row.
	Compared bool
	// Rows counts those that name it. Agrees means that they sum up to what a run saw in it while it was open.
	Rows   int64
	Agrees bool
	// HasMarked means that rows which deleted_when marks name it. They are not among Rows.
	HasMarked bool
}

// isRight reports whether the index is known to be what its rows make it.
func (c Closed) isRight(j job.Job, missing run.Missing) bool {
	if c.Rows == 0 && !c.HasMarked && missing == run.KeepMissing {
		return true
	}
	mayBeStale := len(j.Lookups) > 0 && c.Rows > 0 // no hash of a row shows a changed entry
	return c.Agrees && !mayBeStale
}

// Unseen counts the rows that are known to have their documents in closed indices.
func (f Facts) Unseen(j job.Job) (rows int64) {
	for _, closed := range f.Closed {
		if closed.Compared && closed.isRight(j, Missing(j, f.Record.Exclusive)) {
			rows += closed.Rows
		}
	}
	return rows
}

// aged adds to what was observed which indices are behind. One stays so until a run has compared every row.
func aged(plan run.Plan, facts Facts) run.Aged {
	all := facts.Index.Aged
	all.Unseen = facts.Unseen(plan.Job)
	var behind []string
	for _, name := range facts.Record.Behind {
		// Only a run that writes looks for the documents that a closed index's rows have left elsewhere.
		cannotTell := all.Ages[name] == run.Closed && !plan.Writes()
		if plan.Read.Rows != run.AllRows || cannotTell {
			behind = append(behind, name)
		}
	}
	for _, closed := range facts.Closed {
		if closed.Compared && !closed.isRight(plan.Job, plan.Delete.Missing) {
			behind = append(behind, closed.Name)
		}
	}
	all.Behind = run.Union(behind)
	isOpen := func(name string) bool { return all.Ages[name] != run.Closed }
	wereAged := run.Union(facts.Record.Closed, facts.Record.Behind)
	all.MayDouble = plan.Job.LatestBy == "" && slices.ContainsFunc(wereAged, isOpen)
	return all
}

// doubtOfAges finds that an index can now be given what earlier runs could not give it, or could not look for.
func doubtOfAges(j job.Job, facts Facts) string {
	ages := facts.Index.Aged.Ages
	for _, name := range facts.Record.Closed {
		if ages[name] != run.Closed {
			return name + " is no longer closed"
		}
	}
	for _, name := range facts.Record.Behind {
		if ages[name] == "" {
			return name + " missed changes while it took no writes"
		}
	}
	for _, closed := range facts.Closed {
		if len(j.Lookups) > 0 && !slices.Contains(facts.Record.Closed, closed.Name) {
			return closed.Name + " has been closed, and its documents no longer say what they looked up"
		}
	}
	return ""
}

// agedWarnings tells of the closed indices, which searches stumble over. A dry run tells of the other aged ones too.
func agedWarnings(plan run.Plan, facts Facts) (warnings []string) {
	if closed := facts.Closed; len(closed) > 0 {
		warnings = append(warnings, fmt.Sprintf("closed indices: %d, such as %s; they are compared by their last known sums, and "+
			"a search of an alias that they have needs ignore_unavailable", len(closed), closed[0].Name))
	}
	blocked := maps.Clone(facts.Index.Aged.Ages)
	maps.DeleteFunc(blocked, func(_ string, age run.Age) bool { return age == run.Closed })
	if len(blocked) > 0 && plan.DryRun && !plan.PreviewOnly {
		warnings = append(warnings, fmt.Sprintf("indices that take no writes: %d, such as %s; changes to their rows wait",
			len(blocked), slices.Min(slices.Collect(maps.Keys(blocked)))))
	}
	return warnings
}
