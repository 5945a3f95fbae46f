package run

import "time"

// The values of Result.Status.
const (
	Completed = "completed"
	Failed    = "failed"
)

// Compared says which rows a run compared with the index.
type Compared string

// The values of Compared.
const (
	ComparedNothing    Compared = "nothing"
	ComparedKeys       Compared = "keys"
	ComparedRanges     Compared = "ranges"
	ComparedCursor     Compared = "cursor"
	ComparedEverything Compared = "everything"
)

// Comparison is which rows a run compared, and why those.
type Comparison struct {
	Compared Compared `json:"compared,omitzero"`
	Because  string   `json:"compared_because,omitzero"`
}

// Sentence says it for people.
func (c Comparison) Sentence() string {
	what := map[Compared]string{
		ComparedNothing:    "nothing",
		ComparedKeys:       "only what the changed rows lead to",
		ComparedRanges:     "some ranges",
		ComparedCursor:     "the rows past the cursor",
		ComparedEverything: "every row",
	}
	return "compared " + what[c.Compared] + ": " + c.Because
}

// Preview is what a rebuild does besides writing the rows again.
type Preview struct {
	// Changes are how the new index's definition differs from the live one's.
	Changes []string `json:"changes,omitzero"`
	// Losses are what is lost when the live index is replaced. If there are any, the rebuild needs
	// Request.ReplaceIndex.
	Losses []string `json:"losses,omitzero"`
}

// Result is how a run ended.
type Result struct {
	Job        string `json:"job"`
	Index      string `json:"index"`
	Kind       Kind   `json:"kind"`
	DryRun     bool   `json:"dry_run,omitzero"`
	Status     string `json:"status"`
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id,omitzero"`
	// Servers are those that the run used.
	Servers Servers `json:"servers,omitzero"`
	// ClusterUUID tells the search cluster under any address. It is empty if the cluster did not say.
	ClusterUUID string `json:"cluster_uuid,omitzero"`
	// Ranged means that --from or --to left rows out.
	Ranged bool `json:"ranged,omitzero"`
	Counts
	Comparison
	Freshness
	// RowsRead counts the rows that Trino read for the run, by its own count.
	RowsRead int64 `json:"rows_read"`
	// Owed counts the job's rejected rows that are out of the index, whether or not this run read them.
	Owed     int64        `json:"owed,omitzero"`
	Rebuild  *Preview     `json:"rebuild,omitzero"`
	Rollback *Generations `json:"rollback,omitzero"`
	// Pages counts the skipped ones too.
	Pages        int `json:"pages"`
	PagesSkipped int `json:"pages_skipped"`
	// Foreign counts the index's documents that trino2es did not write, and so never deletes.
	Foreign int64   `json:"foreign,omitzero"`
	Cursor  *string `json:"cursor,omitzero"`
	Seconds float64 `json:"seconds"`
	// Skipped says why the run did nothing: another was writing the index.
	Skipped  string   `json:"skipped,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
	// Flaws say what the run leaves wrong, and how to mend it.
	Flaws []string `json:"flaws,omitzero"`
	Error string   `json:"error,omitzero"`
}

// NeedsAttention reports whether a completed run leaves the index other than the query says.
func (r *Result) NeedsAttention() bool {
	unresolved := r.Extra - r.Deleted
	if r.DryRun {
		unresolved = r.Extra + r.Missing + r.Different
	}
	return r.Rejected+r.Owed > 0 || len(r.Flaws) > 0 || (r.Kind == Verify && unresolved > 0)
}

// LeftWrong says what a completed run leaves wrong, other than its rejected rows.
func (r *Result) LeftWrong() []string {
	// A verify counts other writers' documents as extra too, and gives no flaw for them.
	if left := r.Extra - r.Deleted; r.Kind == Verify && left > 0 && len(r.Flaws) == 0 {
		return []string{"documents that have no row: " + Number(left)}
	}
	return r.Flaws
}

// Progress is where a run stands.
type Progress struct {
	Job   string `json:"job"`
	Kind  Kind   `json:"kind"`
	Phase string `json:"phase"`
	// TotalRows is zero until the survey has counted them.
	TotalRows int64 `json:"total_rows"`
	// Counts cover finished pages and what the running ones have reported.
	Counts
	// SettledRows are those of Rows that are in no running page.
	SettledRows  int64     `json:"settled_rows"`
	Pages        int       `json:"pages"`
	PagesDone    int       `json:"pages_done"`
	PagesSkipped int       `json:"pages_skipped"`
	Started      time.Time `json:"started"`
	// SecondsLeft is an estimate. Zero is unknown.
	SecondsLeft int64 `json:"seconds_left,omitzero"`
}
