package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/starter/internal/schedules"
	"trino2es/starter/internal/status"
)

// refusal says when a command refuses a file whose vars are not those of its schedule.
type refusal int

const (
	// forgottenVars is for a command that acts on the file's job. With a --var forgotten, it could give one
	// environment's job to the workers of another.
	forgottenVars refusal = iota
	// anyOtherVars is for a command that would answer for the schedule's job, as it goes by the name.
	anyOtherVars
)

// compareWithSchedules says which files differ from the job that is scheduled under their name, or refuses them.
// It is silent if Temporal does not answer, as some commands need none.
func (f finder) compareWithSchedules(ctx context.Context, refuses refusal, files ...*job.File) error {
	var errs []error
	for _, s := range f.schedulesOf(ctx, files) {
		scheduled, _ := s.Job()
		file := files[slices.IndexFunc(files, func(file *job.File) bool { return file.Job.Name == scheduled.Name })]
		fields := s.Differences(file.Job)
		if len(fields) == 0 {
			continue
		}
		fact := fmt.Sprintf("%s differs from the job in the schedule %s, in %s.", file.Path, s.ID, strings.Join(fields, ", "))
		clash := s.Clash(file.Vars)
		if clash == nil {
			f.app.say("warning: %s", status.Printable(fact+" "+remedy(s, file)))
			continue
		}
		held, wanted := clash.Flags()
		fact = status.Printable(fmt.Sprintf("%s That is the job of %s.", fact, held))
		switch {
		case refuses == anyOtherVars:
			errs = append(errs, job.Mistakef("", "%s Give that, or the job's name.", fact))
		case clash.Forgotten() && f.isOnOwnQueue(s):
			errs = append(errs, job.Mistakef("", "%s Give that or, if you mean the file's own value, %s.", fact, status.Printable(wanted)))
		default:
			f.app.say("warning: %s", fact)
		}
	}
	return errors.Join(errs...)
}

func (f finder) schedulesOf(ctx context.Context, files []*job.File) []schedules.Schedule {
	if len(files) == 0 {
		return nil
	}
	patience := shortTimeout
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Job.Name
		if len(file.Vars) > 0 { // more than a warning depends on the answer
			patience = longTimeout
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(files))*50*time.Millisecond)
	defer cancel()
	store, err := f.app.schedules(ctx)
	if err != nil {
		return nil
	}
	held, _ := store.Of(ctx, names...)
	return held
}

func (f finder) isOnOwnQueue(s schedules.Schedule) bool {
	cfg, err := f.app.config()
	return err == nil && s.TaskQueue() == cfg.TaskQueue
}

func remedy(s schedules.Schedule, file *job.File) string {
	if s.ID != schedules.ID(file.Job.Name) {
		return "That schedule was made by hand, and runs its own copy."
	}
	given := varFlags{}
	for name, v := range file.Vars {
		if v.Given {
			given[name] = v.Value
		}
	}
	return "The schedule runs its own copy until: " + schedules.Quote(append([]string{"trino2es", "apply", file.Path}, given.words()...))
}
