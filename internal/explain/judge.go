package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"trino2es/internal/document"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
)

// allowDeletes finds the advice in the words of a run that the delete guard stopped.
var allowDeletes = regexp.MustCompile(`(?s)so nothing was deleted.*--allow-deletes (\d+)`)

// reason is a cause, its sentence and its remedy.
type reason struct {
	cause Cause
	why   string
	next  [][]string
}

func (e *evidence) judge() *Report {
	state, r := e.verdict()
	r = e.heedAge(state, r)
	report := &Report{
		Job:    e.Job.Name,
		Key:    e.wanted.KeyJSON,
		State:  state,
		ID:     string(e.wanted.ID),
		Index:  cmp.Or(string(e.wanted.Index), e.Job.Index),
		Fields: e.fields,
		Cause:  r.cause,
		Why:    r.why,
		Next:   r.next,
	}
	if e.stored != nil {
		report.ID = e.stored.ID
		report.Index = cmp.Or(e.stored.Index, report.Index)
	}
	if e.ID != "" && e.ID != report.ID {
		report.Why = fmt.Sprintf("The id %s leads to this key, which also has the id %s. %s", e.ID, report.ID, report.Why)
	}
	return report
}

func (e *evidence) verdict() (State, reason) {
	switch {
	case e.marked && e.stored == nil:
		return Absent, reason{Marked, "deleted_when marks the row, and the index has no document for it.", nil}
	case !e.hasRow && e.stored == nil:
		return Absent, reason{"", e.noRow() + ", and the index has no document for it.", nil}
	case !e.hasRow:
		return Extra, e.whyNotDeleted()
	case e.unmet:
		return Rejected, e.whyUnmet()
	case e.wanted.Refusal != "":
		why := "The row cannot be written: " + e.wanted.Refusal + ". Correct the row or the job first."
		return Rejected, reason{Refused, why, e.commands("run")}
	case e.several && e.refused == nil && e.agrees() && slices.ContainsFunc(e.letters, isOfRival):
		const why = "Several rows have this key. The index has one, and the others are rejected. " +
			"Make the key unique, or pick a row with latest_by."
		return Rejected, reason{Duplicate, why, e.commands("rejects list")}
	case e.agrees():
		return InSync, e.whyInSync()
	case e.refused != nil:
		why := fmt.Sprintf("The row was rejected at %s: %s. Correct the row, the query or the mapping first.",
			timestamp(e.refused.Time), e.refused.Reason)
		return Rejected, reason{Refused, why, e.commands("rejects retry")}
	case e.stored == nil:
		return Missing, e.whyMissing()
	case len(e.fields) == 0 && !e.hasMoved():
		return Extra, e.whyCopies()
	}
	return e.whyDifferent()
}

func (e *evidence) noRow() string {
	if e.wanted.KeyJSON == nil {
		return "The query gives no row with this id"
	}
	return "The query gives no row with this key"
}

// isOfRival reports whether a dead letter may belong to another row of the key than the one that has the document.
func isOfRival(letter rejects.DeadLetter) bool { return letter.IsDuplicate() || letter.IsUnmet() }

func (e *evidence) whyUnmet() reason {
	document := "It has no document."
	if e.stored != nil {
		document = "The document that it had stays."
	}
	why := fmt.Sprintf("The row is rejected: %s. %s Once the row or the expectation is mended, the next run takes it in.",
		e.wanted.Refusal, document)
	return reason{Refused, why, e.commands("run")}
}

func (e *evidence) whyInSync() reason {
	if len(e.unfound) == 0 {
		return reason{"", "The document is what the row makes." + e.absentVectors(), nil}
	}
	l := e.unfound[0]
	why := fmt.Sprintf("The document is what the row makes, but it waits on a lookup: the topic %s has no entry for the row's %s, "+
		"so there is no %s. The first run after an entry arrives adds it.", l.Topic, l.Column, l.Into)
	return reason{Lookup, why, [][]string{{"trino2es", "table", "status", l.Topic}}}
}

func (e *evidence) whyMissing() reason {
	if runs := e.Runs; e.plan.Index.Piped && runs != nil && runs.Success != nil && runs.Success.Dropped > 0 {
		const why = "The row has no document. The ingest pipeline dropped rows in the last run; " +
			"if it is still missing after another, it is one of them."
		return reason{Pipeline, why, e.commands("run")}
	}
	return e.whyUnread("The row has no document.")
}

func (e *evidence) whyCopies() reason {
	const why = "The row's document is right, but the key has another, under an earlier id, routing value or index. " +
		"A run that compares every row removes one under the same id; another id takes delete_missing."
	return reason{Kept, why, e.commands("backfill")}
}

func (e *evidence) whyDifferent() (State, reason) {
	stored, ours := document.ReadStamp(e.stored.Source)
	switch {
	case e.hasMoved():
		return Stale, e.whyUnread("The row belongs under another id, routing value or index than its document has.")
	case !ours:
		return Stale, e.whyUnread("The document was written by something else, and the row has yet to replace it.")
	case stored.Hash != e.wanted.Hash:
		return Stale, e.whyUnread("The row or the job has changed since the document was written.")
	case stored.Lookups != e.wanted.Lookups:
		r := e.whyNotRun("The row is unchanged, but an entry that it looks up has changed since the document was written.")
		return Stale, reason{Lookup, r.why, r.next}
	case e.plan.Index.Piped:
		const why = "The document was made from the row as it is now. " +
			"The fields that differ are the ingest pipeline's work, or an edit by hand."
		return InSync, reason{Pipeline, why, nil}
	}
	const why = "The document was made from the row as it is now, and then edited by something else. " +
		"A sync goes by hashes, and does not see that."
	return Stale, reason{Edited, why, e.commands("verify --repair")}
}

// whyUnread explains a row that a run would write if it read it.
func (e *evidence) whyUnread(fact string) reason {
	if e.unread {
		why := fmt.Sprintf("%s It is behind the cursor: a sync reads only %s, so it waits for the next full comparison. "+
			"Rows that arrive or change this late need a longer lookback.", fact, e.plan.Read.Scope[0])
		return reason{BehindCursor, why, e.commands("backfill")}
	}
	if len(e.letters) > 0 && !e.several {
		fact += " An earlier form of the row was rejected, and the next run tries again."
	}
	return e.whyNotRun(fact)
}

func (e *evidence) whyNotDeleted() reason {
	fact := e.noRow() + ", but the index has a document."
	if e.marked {
		fact = "deleted_when marks the row, but the index still has its document."
	}
	if _, ours := document.ReadStamp(e.stored.Source); !ours && !e.marked {
		return reason{Foreign, fact + " trino2es did not write it, and so never deletes it. Delete it by hand if it should go.", nil}
	}
	if !e.marked && e.plan.Delete.Missing == run.ReportMissing {
		return reason{Kept, fact + " The index may hold history, so it is kept until the job says delete_missing: true.", nil}
	}
	if !e.marked && e.plan.Delete.Missing == run.KeepMissing {
		return reason{Kept, fact + " With delete_missing: false a document outlives its row; set it to true if it should go.", nil}
	}
	if r, held := e.guard(fact); held {
		return r
	}
	if e.unread {
		why := fmt.Sprintf("%s A sync reads only %s, and so does not see this.", fact, e.plan.Read.Scope[0])
		return reason{BehindCursor, why, e.commands("backfill")}
	}
	return e.whyNotRun(fact)
}

// guard reports whether the last run held back its deletes because there were too many. A job with a cursor may
// go on after that, so the flaws of a completed run are searched too.
func (e *evidence) guard(fact string) (reason, bool) {
	if e.Runs == nil {
		return reason{}, false
	}
	words, command := e.Runs.Failure, "resume"
	if words == "" && e.Runs.Success != nil {
		words, command = strings.Join(e.Runs.Success.Flaws, "\n"), "backfill"
	}
	advice := allowDeletes.FindStringSubmatch(words)
	if advice == nil {
		return reason{}, false
	}
	why := fmt.Sprintf("%s The delete guard holds it: the last run had %s documents to delete, which max_deletes does not allow. "+
		"See that the source is right first.", fact, advice[1])
	return reason{DeleteGuard, why, e.commands("backfill --dry-run", command+" --allow-deletes "+advice[1])}, true
}

// whyNotRun explains a difference that the next run to succeed puts right.
func (e *evidence) whyNotRun(fact string) reason {
	runs := e.Runs
	if runs == nil {
		return reason{NotRun, fact + " The next run puts it right; Temporal could not be asked when that is.", e.commands("run")}
	}
	if runs.Succeeded.IsZero() {
		fact += " The job has no success on record."
	} else {
		fact += " The job last succeeded at " + timestamp(runs.Succeeded) + "."
	}
	switch {
	case runs.Failure != "":
		return reason{Failing, fact + " Its last run failed: " + runs.Failure, e.commands("history", "resume")}
	case runs.Running:
		return reason{Running, fact + " A run is under way; if it began before the change, the next one is needed.", e.commands("status")}
	case runs.Paused != "":
		unpause := []string{"temporal", "schedule", "toggle", "--schedule-id", runs.Paused, "--unpause"}
		return reason{Paused, fact + " Its schedule is paused.", [][]string{unpause}}
	case len(runs.Problems) > 0:
		return reason{NotRun, fact + " It is not running: " + strings.Join(runs.Problems, "; ") + ".", e.commands("status")}
	case runs.Next.IsZero():
		return reason{NotRun, fact + " It has not run since, and has no schedule.", e.commands("run")}
	}
	return reason{NotRun, fact + " It has not run since; the next tick is at " + timestamp(runs.Next) + ".", e.commands("run")}
}

// commands puts the job between each command's name and its flags.
func (e *evidence) commands(lines ...string) (all [][]string) {
	for _, line := range lines {
		words := strings.Fields(line)
		at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })
		if at < 0 {
			at = len(words)
		}
		all = append(all, slices.Concat([]string{"trino2es"}, words[:at], []string{e.Given}, words[at:], e.Flags))
	}
	return all
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
