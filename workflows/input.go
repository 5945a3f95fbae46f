package workflows

import (
	"encoding/json"

	"trino2es/internal/run"
)

// RunInput is a request and, after continue-as-new, how far it has got.
type RunInput struct {
	run.Request
	State *State `json:"state,omitzero"`
	// Observed is set by the tick that starts the run.
	Observed *run.Observed `json:"observed,omitzero"`
	// mistake is what was wrong with the JSON.
	mistake error
}

// UnmarshalJSON reads an input as strictly as a job file, since people type it by hand. It keeps any mistake for
// the workflow to fail with. If it returned the error, Temporal would say only that the input cannot be decoded.
func (in *RunInput) UnmarshalJSON(data []byte) error {
	type lenient RunInput
	_ = json.Unmarshal(data, (*lenient)(in)) // whatever it refuses, the strict reading names
	request, err := run.RequestFromJSON(data)
	in.mistake = err
	if err == nil {
		in.Request = request
	}
	if in.State == nil {
		return nil
	}
	// A continued run's plan is stored without its request.
	var stored struct {
		State struct{ Plan json.RawMessage }
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	plan, err := run.ReadPlan(stored.State.Plan, &in.Request)
	in.State.Plan = &plan
	return err
}
