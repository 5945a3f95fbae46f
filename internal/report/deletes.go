package report

import (
	"fmt"

	"trino2es/internal/decide"
	"trino2es/internal/run"
)

// AddVerdict takes in the extras that a run found, and the guard's verdict on them. It returns a *Stop if that ends
// the run.
func (t *Totals) AddVerdict(plan run.Plan, extras run.Extras, verdict decide.Verdict) error {
	isVerify := plan.Write.ComparesBodies
	t.Left = verdict.Left
	t.Undeleted = extras.Aged
	t.Result.NoteBehind(extras.Behind...)
	if isVerify {
		t.Result.Extra += extras.Count + extras.Copies
	}
	if isVerify || verdict.Left > 0 {
		t.keep(run.SampleExtra, extras.Samples)
	}
	switch {
	case isVerify && !plan.Writes():
		t.Result.Extra -= extras.Foreign // they stay, so the last step counts them
	case !plan.Writes():
		t.previewDeletes(plan, verdict)
	case verdict.Fails:
		return &Stop{Cause: verdict.Refusal, Next: wayPastTheGuard(plan, verdict, "resume")}
	case verdict.Refusal != "":
		t.Refused = true
		t.flaw(verdict.Refusal + ". " + wayPastTheGuard(plan, verdict, "backfill"))
	}
	return nil
}

func (t *Totals) previewDeletes(plan run.Plan, verdict decide.Verdict) {
	doomed := max(verdict.Sweep.Count, verdict.Needed) + verdict.Sweep.Copies
	if doomed == 0 {
		return
	}
	t.Result.Deleted = doomed
	if plan.Delete.Rowless == run.Delete { // what the guard would keep is among those
		t.Left = 0
	}
	t.keep(run.SampleDelete, verdict.Sweep.Samples)
	if verdict.Refusal != "" {
		t.Warn("a real run would fail: " + verdict.Refusal)
	}
}

func wayPastTheGuard(plan run.Plan, verdict decide.Verdict, command string) string {
	allow := fmt.Sprintf("the source is right, run: %s --allow-deletes %d", Command(command, plan.Job), verdict.Needed)
	someHaveNoRow := verdict.Needed > verdict.Sweep.Marked+verdict.Dropped
	if plan.Delete.Missing == run.DeleteMissing && someHaveNoRow {
		return "If documents should outlive their rows, as in a moving window, set delete_missing: false. If they should go and " + allow
	}
	return "If " + allow
}

// AddSweep takes in how many of some extras a sweep deleted, however it ended.
func (t *Totals) AddSweep(extras run.Extras, deleted int64) {
	t.Result.Deleted += deleted
	t.Effect.Net -= max(deleted, extras.Total())
	// If the sweep found other documents than were counted, the sums will not add up, and no checksum is stored.
	t.Effect.Sums.Remove(extras.Doomed)
}

// reportLeft counts the documents that stay though they should not, and says what would remove them. left are ours;
// the result has the foreign ones already.
func (t *Totals) reportLeft(plan run.Plan, left int64) {
	isUndecided := plan.Delete.Missing == run.ReportMissing
	// A dry run has not replaced the foreign documents that do have rows, unless there was nothing to replace.
	knowsForeign := plan.Writes() || plan.Read.Rows == run.NoRows
	var foreign int64
	if isUndecided && knowsForeign {
		foreign = t.Result.Foreign
	}
	if !plan.Write.ComparesBodies {
		t.Result.Extra = left + foreign
	}
	switch {
	case left+foreign == 0:
	case isUndecided:
		t.flaw(undecidedFlaw(left+foreign, foreign))
	case !t.Refused:
		t.flaw(fmt.Sprintf("documents that are still to be deleted: %s; run: %s", run.Number(left), Command("backfill", plan.Job)))
	}
}

// undecidedFlaw is what to say of documents with no row, when the job has not said what becomes of them.
// foreign is how many of them trino2es did not write.
func undecidedFlaw(documents, foreign int64) string {
	flaw := fmt.Sprintf("documents that have no row: %s. They are kept, as the index may hold history or another writer's data. "+
		"Say in the job what they are: delete_missing: false keeps them, and true deletes them", run.Number(documents))
	if foreign > 0 {
		flaw += fmt.Sprintf(", but for the %s that trino2es did not write", run.Number(foreign))
	}
	return flaw
}

func (t *Totals) flaw(text string) { t.Result.Flaws = append(t.Result.Flaws, text) }
