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
	Log bool
	// Kinds has the kind of each table. It is nil if the world chooses.
	Kinds map[Table]Kind
	Steps []Step
}

// Rewinds reports whether the table of rows is rolled back in any step.
func (s Sequence) Rewinds() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Chore == RollBack && step.Table == "" })
}

// IsDisturbed reports whether a commit lands during any run.
func (s Sequence) IsDisturbed() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.During != nil })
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
	giveAway Action = "zero some prices"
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

// The actions on a linked table. One that the table has too few or too many records for changes amounts instead.
const (
	Reprice      Action = "change amounts"
	LastChildren Action = "delete all of a row's children"
	firstChild   Action = "give a row its first child"
	addRecords   Action = "insert records"
	dropRecords  Action = "delete records"
	relink       Action = "move records to other parents"
	unlink       Action = "set links to NULL"
	remark       Action = "change a column that is not read"
)

// Step is one thing that happens. Seed picks the rows, so that a step means the same when others are taken out.
type Step struct {
	Action  Action
	Seed    uint64
	Option  Option
	Chore   Chore
	Command Command
	Fault   Fault
	// Table is the linked table of a change or a chore. It is empty for the table of rows.
	Table Table
	// During is a change that lands while the command runs.
	During *Step
	// Ageing befalls one of the job's indices while the command runs.
	Ageing Ageing
}

// Running returns the step that runs a command.
func Running(c Command) Step { return Step{Action: command, Command: c} }

func (s Step) String() string {
	switch {
	case s.During != nil:
		return fmt.Sprintf("%s, and meanwhile %s", s.Command, s.During)
	case s.Action == command:
		return strings.TrimSpace(fmt.Sprint(s.Command, " ", s.Fault, s.Ageing))
	case s.Table != "":
		return fmt.Sprintf("%s (%s)", strings.TrimSpace(fmt.Sprint(s.Action, " ", s.Chore)), s.Table)
	}
	return strings.TrimSpace(fmt.Sprint(s.Action, " ", s.Option, s.Chore))
}

func (s Sequence) String() string {
	text := fmt.Sprintf("seed %d: a job with %q; shared %t, adopted %t, unmapped %t, log %t",
		s.Seed, s.Job, s.Shared, s.Adopted, s.Unmapped, s.Log)
	text += s.describeKinds()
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
