package run

import "time"

// Freshness is how far one index is known to equal its job's query. What was once known of an index stays true of
// it, so any copy may be used: an old one errs only towards the past.
type Freshness struct {
	// AsOf is an instant before which the index lacks no change. It is zero if none is known.
	AsOf time.Time `json:"as_of,omitzero"`
	// IndexUUID is the index that AsOf holds for. It is empty for a run that did not get to see the live index.
	IndexUUID string `json:"index_uuid,omitzero"`
}

// Then returns what is known after a later look at the live index. If that is another index, as after a rollback,
// what was known of the first counts for nothing.
func (f Freshness) Then(later Freshness) Freshness {
	knewMore := later.IndexUUID == f.IndexUUID && f.AsOf.After(later.AsOf)
	if later.IndexUUID == "" || knewMore {
		return f
	}
	return later
}

// Prior is what a run is handed by whoever starts it.
type Prior struct {
	// Freshness is what the job's last run reported. The index's record may be behind it, as idle runs write nothing.
	Freshness
	// RowsRead are those of the tick that found that the run was needed.
	RowsRead int64 `json:"rows_read,omitzero"`
}

// RollbackPlan is the generations of a rollback, and what is known of the one that it goes back to.
type RollbackPlan struct {
	Generations
	Known Freshness `json:"known,omitzero"`
}

// Recalled is what an index remembers of a job, for when Temporal has forgotten its runs.
type Recalled struct {
	Freshness
	Succeeded time.Time
	// Rejected counts the job's dead letters.
	Rejected int64
}
