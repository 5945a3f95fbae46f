package run

import (
	"encoding/json"
	"errors"

	"trino2es/internal/bucket"
)

// ErrOlderPlan is what a worker says of a run that began before the last release.
var ErrOlderPlan = errors.New("the run was planned by a version of trino2es that is too old to go on from")

// UnmarshalJSON is ReadPlan for a plan that has its request in it.
func (p *Plan) UnmarshalJSON(data []byte) (err error) {
	*p, err = ReadPlan(data, nil)
	return err
}

// ReadPlan decodes a plan from workflow history, and migrates one of the last release, so that its run goes on.
// request, if set, is the one that was left out of the plan.
func ReadPlan(data []byte, request *Request) (Plan, error) {
	type fields Plan
	var read fields
	// A newer plan need only show its version.
	if err := json.Unmarshal(data, &read); err != nil && read.Version <= PlanVersion {
		return Plan{}, err
	}
	plan := Plan(read)
	if request != nil {
		plan.Request = *request
	}
	if plan.Version != 3 {
		return plan, nil
	}
	var old planV3
	if err := json.Unmarshal(data, &old); err != nil {
		return Plan{}, err
	}
	return old.migrate(plan), nil
}

// planV3 has the fields of version 3 that version 4 keeps elsewhere.
type planV3 struct {
	Naming
	Comparison
	Encoding
	Target         string             `json:"target"`
	TargetUUID     string             `json:"target_uuid"`
	Before         bucket.Fingerprint `json:"before"`
	Fields         map[string]string  `json:"fields"`
	Sharing        *Sharing           `json:"sharing"`
	Scope          Scope              `json:"scope"`
	NextCursor     *string            `json:"next_cursor"`
	Empty          bool               `json:"empty"`
	HasDeadLetters bool               `json:"has_letters"`
	Witnessed      bool               `json:"witnessed"`
	Intact         bool               `json:"intact"`
	InDoubt        bool               `json:"in_doubt"`
	Due            bool               `json:"due"`
	Piped          bool               `json:"piped"`
	ForeignCopies  bool               `json:"foreign_copies"`

	Source struct {
		Digest string            `json:"digest"`
		Tables map[string]string `json:"tables"`
	} `json:"source"`
	Idle *struct {
		Rows    int64 `json:"rows"`
		Foreign int64 `json:"foreign"`
	} `json:"idle"`
	Untouched *struct {
		Documents int64 `json:"documents"`
		Leftover  int64 `json:"leftover"`
	} `json:"untouched"`
}

// migrate fills in a plan that takes the steps which the release would have taken, as its history must replay.
func (old planV3) migrate(plan Plan) Plan {
	plan.Version = PlanVersion
	plan.Index = Index{
		Naming:         old.Naming,
		Name:           old.Target,
		UUID:           old.TargetUUID,
		Before:         old.Before,
		Empty:          old.Empty,
		Intact:         old.Intact,
		HasDeadLetters: old.HasDeadLetters,
		ForeignCopies:  old.ForeignCopies,
		Sharing:        old.Sharing,
		RangeFields:    old.Fields,
		Piped:          old.Piped,
	}
	if old.Idle != nil {
		plan.Index.Foreign = old.Idle.Foreign
	}
	plan.Read = old.reading(plan.Kind)
	plan.Write = old.writing(plan.Request)
	plan.Delete = old.deleting(plan)
	plan.Next = NextPosition{
		Version: Version{Result: old.Source.Digest, Tables: old.Source.Tables},
		Cursor:  old.NextCursor,
	}
	return plan
}

func (old planV3) reading(kind Kind) Reading {
	read := Reading{Rows: AllRows, Because: old.Because, Scope: old.Scope, FellBack: old.InDoubt}
	switch {
	case old.Idle != nil:
		read.Rows = NoRows
		read.Unread = old.Idle.Rows
	case old.Untouched != nil:
		read.Rows = TouchedRows
		read.Unread = old.Untouched.Documents
		read.Kept = old.Untouched.Leftover
	case kind == Retry:
		read.Rows = RejectedRows
	case len(old.Scope) > 0 && kind == Sync:
		read.Rows = CursorRows
	case len(old.Scope) > 0:
		read.Rows = GivenRows
	}
	return read
}

func (old planV3) writing(request Request) Writing {
	write := Writing{
		To:             Live,
		ComparesBodies: request.Kind == Verify,
		TracksEffect:   old.Witnessed,
		Encoding:       old.Encoding,
	}
	switch {
	case request.DryRun:
		write.To = Nowhere
	case request.Kind == Rebuild:
		write.To = Generation
	}
	return write
}

func (old planV3) deleting(plan Plan) Deleting {
	deleting := Deleting{
		Marked:          plan.Job.DeletedWhen != "" && plan.Kind != Retry,
		OutlastsRefusal: old.InDoubt && !old.Due,
	}
	if plan.Job.AsksToDeleteMissing() {
		deleting.Missing = DeleteMissing
	}
	rows := plan.Read.Rows
	switch {
	case rows == RejectedRows || rows == CursorRows || !plan.Index.CanFilter(old.Scope):
	case deleting.Missing == DeleteMissing || plan.Kind == Rebuild:
		deleting.Rowless = Delete
	case plan.Kind == Verify:
		deleting.Rowless = Count
	}
	switch {
	case !old.Witnessed || !plan.RowsMove():
	case rows == AllRows && !old.Intact && !old.Empty:
		deleting.Copies = Always
	case plan.Job.PageBy != "":
		deleting.Copies = AfterWrites
	}
	return deleting
}
