package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"trino2es/internal/job"
)

var errNoSuchJob = errors.New("check the name with `trino2es status`, or give the job's file")

// isPath reports whether an argument can only be a path, as a job's name has no slash.
func isPath(arg string) bool {
	return job.IsFileName(arg) || strings.ContainsRune(arg, os.PathSeparator)
}

// isFile reports whether an argument is a path, or an existing file whose name has no extension.
func isFile(arg string) bool {
	info, err := os.Stat(arg)
	return isPath(arg) || (err == nil && !info.IsDir())
}

// isJobFolder reports whether an argument is a folder of jobs. A bare name counts only if the folder has a job file,
// as a folder may merely share a job's name.
func isJobFolder(arg string) bool {
	if !job.IsFolder(arg) || isPath(arg) {
		return job.IsFolder(arg)
	}
	set := job.LoadAll(arg)
	return len(set.Files)+len(set.Mistakes) > 0
}

// finder turns arguments into jobs. The file that its methods return is nil for a name.
type finder struct{ app *app }

// lookup finds a job by its name on a task queue, or with "" on any. It returns nil if there is none.
type lookup func(ctx context.Context, name, taskQueue string) (*job.Job, error)

// find takes a job's file, or its name. A name stands for the job in the schedule, or else as it last ran.
func (f finder) find(ctx context.Context, arg string) (job.Job, *job.File, error) {
	if isFile(arg) {
		return f.load(ctx, arg)
	}
	j, err := f.named(ctx, arg, f.scheduled, f.lastRun)
	if errors.Is(err, errNoSuchJob) { // exit with 2, as for a missing file
		err = job.Mistakef("", "%v", err)
	}
	return j, nil, err
}

// findAsRun is find for the commands that act on a run or on what it left. It prefers the job as it last ran,
// which may differ from the one in the schedule.
func (f finder) findAsRun(ctx context.Context, arg string) (job.Job, *job.File, error) {
	if isPath(arg) || (len(f.app.vars) > 0 && isFile(arg)) {
		return f.load(ctx, arg)
	}
	j, err := f.named(ctx, arg, f.lastRun, f.scheduled)
	if errors.Is(err, errNoSuchJob) && isFile(arg) {
		return f.load(ctx, arg)
	}
	return j, nil, err
}

// findOffline is find, except that a file is not compared with its schedule.
func (f finder) findOffline(ctx context.Context, arg string) (job.Job, *job.File, error) {
	if !isFile(arg) {
		return f.find(ctx, arg)
	}
	file, err := f.app.loadJob(arg)
	if err != nil {
		return job.Job{}, nil, err
	}
	return file.Job, file, nil
}

func (f finder) load(ctx context.Context, path string) (job.Job, *job.File, error) {
	j, file, err := f.findOffline(ctx, path)
	if err == nil {
		err = f.compareWithSchedules(ctx, forgottenVars, file)
	}
	return j, file, err
}

func (f finder) named(ctx context.Context, name string, lookups ...lookup) (job.Job, error) {
	if err := f.app.refuseVars(name); err != nil {
		return job.Job{}, err
	}
	cfg, err := f.app.config()
	if err != nil {
		return job.Job{}, err
	}
	for _, taskQueue := range []string{cfg.TaskQueue, ""} {
		for _, look := range lookups {
			j, err := look(ctx, name, taskQueue)
			if err != nil {
				return job.Job{}, fmt.Errorf("looking for a job named %q: %w", name, err)
			}
			if j == nil {
				continue
			}
			if taskQueue == "" {
				f.app.say("warning: %s is a job of another task queue than %s, whose connections may differ", j.Name, cfg.TaskQueue)
			}
			return *j, nil
		}
	}
	return job.Job{}, fmt.Errorf("Temporal knows no run of a job named %q, and no schedule; %w", name, errNoSuchJob)
}

// invalidSchedule is the error for a schedule whose job cannot run.
type invalidSchedule struct{ error }

func (e invalidSchedule) Unwrap() error { return e.error }

func (f finder) scheduled(ctx context.Context, name, taskQueue string) (*job.Job, error) {
	store, err := f.app.schedules(ctx)
	if err != nil {
		return nil, err
	}
	s, found, err := store.Main(ctx, name, taskQueue)
	if !found {
		return nil, err
	}
	j, err := s.Job()
	if err != nil {
		return nil, invalidSchedule{fmt.Errorf("the job in the schedule %q is invalid: %w", s.ID, err)}
	}
	return &j, nil
}

func (f finder) lastRun(ctx context.Context, name, taskQueue string) (*job.Job, error) {
	r, err := f.app.runs(ctx)
	if err != nil {
		return nil, err
	}
	return r.Job(ctx, name, taskQueue)
}

// locate puts the file and line in front of a mistake in a job that came from a file.
func locate(file *job.File, err error) error {
	if file == nil {
		return err
	}
	return file.Locate(err)
}
