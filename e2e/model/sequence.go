package model

import (
	"fmt"
	"slices"
	"strings"
)

// Sequence is a job, where it starts from, and what happens to it.
type Sequence struct {
	Seed uint64
	Job  Job
	// Shared means that another job writes the index first, and Adopted that a person does. Unmapped means that a
	// person creates it with settings only.
	Shared, Adopted, Unmapped bool
	// Log makes each change to a row a further row with its key.
	Log   bool
	Steps []Step
}

// Rewinds reports whether the table is rolled back in any step.
func (s Sequence) Rewinds() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Chore == RollBack })
}

// Action is what a step does.
type Action string

const (
	insert   Action = "insert rows"
	update   Action = "update rows"
	move     Action = "move rows"
	remove   Action = "delete rows"
	purge    Action = "delete most rows"
	hide     Action = "hide most rows"
	editView Action = "edit the view"
	redact   Action = "edit the pipeline"
	age      Action = "let a day pass"
	dropDay  Action = "delete a day's rows"
	twin     Action = "give a key a second row"
	note     Action = "change a note"
	maintain Action = "maintain:"
	spoil    Action = "make a row bad"
	mend     Action = "mend the bad rows"
	relocate Action = "change a lookup's entry"
	edit     Action = "edit"
	undo     Action = "undo the edit"
	empty    Action = "empty the index"
	restore  Action = "put old documents back"
	annotate Action = "add a field by hand"
	command  Action = "command"
	wake     Action = "wake the worker"
)

// Step is one thing that happens. Seed picks the rows, so that a step means the same when others are taken out.
type Step struct {
	Action  Action
	Seed    uint64
	Option  Option
	Chore   Chore
	Command Command
	Fault   Fault
}

func (s Step) String() string {
	if s.Action == command {
		return strings.TrimSpace(fmt.Sprint(s.Command, " ", s.Fault))
	}
	return strings.TrimSpace(fmt.Sprint(s.Action, " ", s.Option, s.Chore))
}

func (s Sequence) String() string {
	text := fmt.Sprintf("seed %d: a job with %q; shared %t, adopted %t, unmapped %t, log %t",
		s.Seed, s.Job, s.Shared, s.Adopted, s.Unmapped, s.Log)
	for i, step := range s.Steps {
		text += fmt.Sprintf("\n%3d. %s", i+1, step)
	}
	return text
}

// Shrink takes out every step and option that a failure does not need, with at most so many tries.
func Shrink(s Sequence, tries int, fails func(Sequence) bool) Sequence {
	try := func(smaller Sequence) bool {
		if tries--; tries < 0 || !fails(smaller) {
			return false
		}
		s = smaller
		return true
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for i := len(s.Steps) - 1; i >= 0; i-- {
			smaller := s
			smaller.Steps = slices.Delete(slices.Clone(s.Steps), i, i+1)
			shrunk = try(smaller) || shrunk
		}
		for _, option := range s.Job {
			smaller := s
			smaller.Job = s.Job.toggled(option)
			shrunk = try(smaller) || shrunk
		}
		for _, flag := range []func(*Sequence) *bool{
			func(s *Sequence) *bool { return &s.Shared }, func(s *Sequence) *bool { return &s.Adopted },
			func(s *Sequence) *bool { return &s.Unmapped }, func(s *Sequence) *bool { return &s.Log },
		} {
			if smaller := s; *flag(&smaller) {
				*flag(&smaller) = false
				shrunk = try(smaller) || shrunk
			}
		}
	}
	return s
}
