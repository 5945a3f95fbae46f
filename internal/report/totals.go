// Package report adds up what a run's steps return into its result, and words what people must be told of it.
// It is pure, as workflows call it.
package report

import (
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Totals is what a run has done so far. It is carried across continue-as-new, so its JSON is a stored format.
type Totals struct {
	Result run.Result `json:"result"`
	// Effect is what the run's writes have done to the index.
	Effect run.Effect `json:"effect,omitzero"`
	// Left counts the extras that must stay, and Refused means that the guard has said so.
	Left    int64 `json:"left,omitzero"`
	Refused bool  `json:"refused,omitzero"`
	// Undeleted counts those that stay because their indices take no writes.
	Undeleted int64 `json:"undeleted,omitzero"`
	// WrittenBefore counts the rows that the run wrote before it found that it must compare everything.
	WrittenBefore int64 `json:"written_before,omitzero"`
}

// Stop is the error of a run that has reached one of its own limits.
type Stop struct {
	Cause string
	// Next says what to do about it.
	Next string
}

func (s *Stop) Error() string { return s.Cause }

// AddPlan takes in a run's plan. An idle run's holds its whole result.
func (t *Totals) AddPlan(plan run.Plan) {
	result := &t.Result
	result.Comparison = plan.Read.Comparison()
	result.Rebuild = plan.Rebuild
	result.Flaws = plan.Flaws
	t.startFreshness(plan)
	t.NameServers(plan.Servers)
	t.Warn(plan.Warnings...)
	if plan.Read.Rows == run.NoRows {
		unmet := plan.Read.Unmet
		result.Add(run.Counts{Rows: unmet, Rejected: unmet, Unmet: unmet})
		t.AddClosing(plan, run.Closing{Untouched: plan.Read.Unread, Foreign: plan.Index.Foreign, Left: plan.Delete.LeftBefore, Owed: unmet})
	}
}

// NameServers puts the servers that the run uses in its result.
func (t *Totals) NameServers(servers run.ServerSet) {
	t.Result.Servers = servers.Summary()
	t.Result.ClusterUUID = servers.Of(run.Elasticsearch).ID
}

// AddSurvey takes in the rows and the pages that a survey found.
func (t *Totals) AddSurvey(survey run.Survey) {
	t.Result.Add(run.Counts{Rows: survey.Unchanged, Unchanged: survey.Unchanged})
	t.Result.Pages += len(survey.Pages) + survey.Skipped
	t.Result.PagesSkipped += survey.Skipped
	t.Result.RowsRead += survey.RowsRead
	t.Warn(survey.Warnings...)
}

// AddPage takes in what a page did, however it ended.
func (t *Totals) AddPage(page run.Page, counts run.Counts, effect run.Effect) {
	t.Effect.Add(effect)
	if page.MayDelete == 0 {
		t.Result.Add(counts)
		return
	}
	// The page's rows were counted when it was first read.
	t.Result.Deleted += counts.Deleted
	t.Result.Embedded += counts.Embedded
	t.Result.Outdated += counts.Outdated - page.MayDelete
}

// CheckRejected returns a *Stop if one more page's counts take the run past max_rejected.
func (t *Totals) CheckRejected(plan run.Plan, more run.Counts) error {
	all := t.Result.Counts
	all.Samples = slices.Clone(all.Samples)
	all.Add(more)
	if all.Refused() <= plan.MaxRejected() {
		return nil
	}
	cause := fmt.Sprintf("more rows were rejected than the %s that max_rejected allows", run.Number(plan.MaxRejected()))
	if i := slices.IndexFunc(all.Samples, func(s run.Sample) bool { return s.Sort == run.SampleRejected }); i >= 0 {
		cause += "; the first: " + all.Samples[i].Reason
	}
	next := fmt.Sprintf("See them with `%s`, put that right, then run: %s", Command("rejects list", plan.Job), Command("resume", plan.Job))
	return &Stop{Cause: cause, Next: next}
}

// StartOver forgets the counts of a run that goes through its pages again, by a wider plan.
func (t *Totals) StartOver(plan run.Plan) {
	t.WrittenBefore = t.Result.Written
	t.Result.Counts = run.Counts{Embedded: t.Result.Embedded}
	t.Result.Comparison = plan.Read.Comparison()
	t.Result.Pages = 0
	t.Result.PagesSkipped = 0
}

// EndPages is called once all pages are done. After StartOver, they found the rows that were written before unchanged.
func (t *Totals) EndPages() {
	written := min(t.WrittenBefore, t.Result.Unchanged)
	t.Result.Written += written
	t.Result.Unchanged -= written
	t.WrittenBefore = 0
}

// Counts returns what the steps after the pages need to know of them.
func (t *Totals) Counts() run.Counts {
	counts := t.Result.Counts
	counts.Extra = t.Left
	counts.Samples = nil
	return counts
}

// AddClosing takes in what the last step found.
func (t *Totals) AddClosing(plan run.Plan, closing run.Closing) {
	result := &t.Result
	result.Cursor = plan.Next.Cursor
	result.Foreign = closing.Foreign
	result.Owed = closing.Owed
	result.RowsRead += closing.RowsRead
	result.Flaws = append(result.Flaws, closing.Flaws...)
	result.Add(run.Counts{Rows: closing.Untouched, Unchanged: closing.Untouched})
	t.Warn(closing.Warnings...)
	t.reportLeft(plan, closing.Left)
	t.reportBehind(plan)
	switch {
	case !plan.Write.ComparesBodies:
	case !plan.Writes() && result.Unclaimed > 0: // until a repair stamps them, rows' own documents are among the foreign ones
		result.Extra += max(closing.Foreign-result.Unclaimed, 0)
	default:
		result.Extra += closing.Foreign
		t.keep(run.SampleExtra, closing.ForeignSamples)
	}
	t.warnOfCounts()
	t.endFreshness(plan)
}

func (t *Totals) warnOfCounts() {
	result := t.Result
	warnOf := func(count int64, format string) {
		if count > 0 {
			t.Warn(fmt.Sprintf(format, run.Number(count)))
		}
	}
	warnOf(result.Duplicates, "rows that share a key or an id with another: %s; "+
		"their pages differ in every run until the key is unique, or latest_by picks one")
	warnOf(result.Unmet, "rows that fail an expectation: %s; the documents that they had stay until they are mended")
	refused := result.Refused() - result.Duplicates - result.Unmet
	warnOf(refused, "rows that were refused: %s; their pages differ in every run until they go in")
	warnOf(result.Owed-result.Refused(), "rows that an earlier run rejected, and that this one did not read: %s")
	warnOf(result.Superseded, "rows that a newer row of their key has replaced: %s; latest_by says so, and spares reading them")
	if result.Embedded > 0 {
		warnOf(result.Dropped, "rows that the pipeline dropped: %s; their texts are embedded whenever they are read, "+
			"so leave them out in the query")
	}
	warnOf(result.NonFinite, "NaN or infinite values written as null: %s")
	warnOf(result.Foreign, "documents that trino2es did not write, and never deletes: %s")
}

// Warn adds the warnings that the result does not have yet.
func (t *Totals) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(t.Result.Warnings, warning) {
			t.Result.Warnings = append(t.Result.Warnings, warning)
		}
	}
}

func (t *Totals) keep(sort string, ids []string) {
	for _, id := range ids {
		t.Result.Keep(run.Sample{Sort: sort, ID: id})
	}
}

// Command returns a command to type for a job. Of the characters in a valid name, only a space means anything to a shell.
func Command(name string, j job.Job) string {
	if strings.Contains(j.Name, " ") {
		return "trino2es " + name + " '" + j.Name + "'"
	}
	return "trino2es " + name + " " + j.Name
}
