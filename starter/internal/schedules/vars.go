package schedules

import (
	"cmp"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflow/v1"

	"trino2es/internal/job"
)

const (
	// varsMemoKey holds the vars that a schedule's job was made with, which tell one environment's schedules from another's.
	// It is in the memo of the schedule's action, as the schedule's own memo cannot be updated.
	varsMemoKey = "trino2es_vars"
	// maxKeptBytes is the longest value that is kept as it is.
	maxKeptBytes = 100
)

func keptValue(value string) string {
	if len(value) <= maxKeptBytes {
		return value
	}
	return fmt.Sprintf("(sha256 %x)", sha256.Sum256([]byte(value)))
}

func keepVars(start *workflow.NewWorkflowExecutionInfo, vars job.Vars) {
	delete(start.GetMemo().GetFields(), varsMemoKey)
	if len(vars) == 0 {
		return
	}
	kept := job.Vars{}
	for name, v := range vars {
		kept[name] = job.Var{Value: keptValue(v.Value), Given: v.Given}
	}
	data, _ := json.Marshal(kept, json.Deterministic(true)) // vars are UTF-8
	fields := map[string]*common.Payload{varsMemoKey: jsonPayload(data)}
	maps.Copy(fields, start.GetMemo().GetFields())
	start.Memo = &common.Memo{Fields: fields}
}

// vars is empty for a schedule that was made by hand, or from a job that uses none.
func (s Schedule) vars() (vars job.Vars) {
	_ = json.Unmarshal(s.start().GetMemo().GetFields()[varsMemoKey].GetData(), &vars)
	return vars
}

func describeVars(vars job.Vars) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if vars[name].Given {
			words = append(words, "--var")
		}
		words = append(words, name+"="+vars[name].Value)
	}
	return Quote(words)
}

// Clash is a var that makes a job another environment's than the schedule of its name holds.
type Clash struct {
	Name         string
	Held, Wanted job.Var
}

// Forgotten reports whether the schedule had the var from the command line, and the job has it only from its files.
func (c *Clash) Forgotten() bool { return c.Held.Given && !c.Wanted.Given }

// Flags returns what to type for the schedule's value, and for the job's.
func (c *Clash) Flags() (held, wanted string) {
	flag := func(v job.Var) string { return Quote([]string{"--var", c.Name + "=" + keptValue(v.Value)}) }
	return flag(c.Held), flag(c.Wanted)
}

// Clash returns nil unless --var is why a job's vars differ from the schedule's. An edit of a file's value is no clash.
// Of several, it prefers one that is Forgotten.
func (s Schedule) Clash(vars job.Vars) (clash *Clash) {
	held := s.vars()
	for _, name := range slices.Sorted(maps.Keys(held)) {
		wanted, used := vars[name]
		differs := used && keptValue(wanted.Value) != held[name].Value
		byFlag := wanted.Given || held[name].Given
		if !differs || !byFlag {
			continue
		}
		found := &Clash{name, held[name], wanted}
		if found.Forgotten() {
			return found
		}
		clash = cmp.Or(clash, found)
	}
	return clash
}

// otherVars returns those of a schedule's vars by which it is another environment's than the one that is being applied.
func (o Options) otherVars(s Schedule) job.Vars {
	other := s.vars()
	maps.DeleteFunc(other, func(name string, held job.Var) bool {
		if value, given := o.GivenVars[name]; given {
			return keptValue(value) == held.Value
		}
		return !held.Given || o.jobsAgreeOn(name, held.Value)
	})
	return other
}

// jobsAgreeOn reports whether some jobs use a var, all with one kept value. A job that sets its own speaks for no other.
func (o Options) jobsAgreeOn(name, kept string) (agree bool) {
	for _, vars := range o.JobVars {
		v, used := vars[name]
		if used && keptValue(v.Value) != kept {
			return false
		}
		agree = agree || used
	}
	return agree
}
