package main

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// isBatch reports whether arguments can stand for several jobs. The form of the output follows from
// this, and not from how many files a folder has today.
func isBatch(args []string) bool { return len(args) > 1 || isJobFolder(args[0]) }

// forEachJob does something with each job that files, folders and names stand for. file is nil for a name.
// A batch begins only if all of its jobs are valid, and goes on past one that fails.
func (a *app) forEachJob(ctx context.Context, args []string, do func(j job.Job, file *job.File) error) error {
	if !isBatch(args) {
		j, file, err := a.jobs().find(ctx, args[0])
		if err != nil {
			return err
		}
		return do(j, file)
	}
	jobs, err := a.jobs().findAll(ctx, args)
	if err != nil {
		return err
	}
	values := []jsontext.Value{}
	outcome := batchOutcome{jobs: len(jobs)}
	for _, f := range jobs {
		if ctx.Err() != nil {
			outcome.add(f.job.Name, ctx.Err())
			continue
		}
		value, err := a.capture(f.job, func() error { return do(f.job, f.file) })
		values = append(values, value)
		if outcome.add(f.job.Name, err) {
			a.say("%s: %v", f.job.Name, err)
		}
	}
	if a.json {
		if err := a.printJSON(values); err != nil {
			return err
		}
	}
	return outcome.err()
}

type foundJob struct {
	job  job.Job
	file *job.File
}

func (f finder) findAll(ctx context.Context, args []string) (jobs []foundJob, err error) {
	var paths, names []string
	for _, arg := range args {
		if isFile(arg) || isJobFolder(arg) {
			paths = append(paths, arg)
		} else {
			names = append(names, arg)
		}
	}
	if len(names) > 0 {
		if err := f.app.refuseVars(names[0]); err != nil {
			return nil, err
		}
	}
	set := f.app.loadJobs(paths)
	if err := set.Mistakes.Err(); err != nil {
		return nil, err
	}
	if len(set.Files)+len(names) == 0 {
		return nil, noJobFile(paths)
	}
	for _, file := range set.Files {
		jobs = append(jobs, foundJob{file.Job, file})
	}
	for _, name := range names {
		if slices.ContainsFunc(jobs, func(found foundJob) bool { return found.job.Name == name }) {
			continue
		}
		j, _, err := f.find(ctx, name)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, foundJob{job: j})
	}
	return jobs, f.compareWithSchedules(ctx, forgottenVars, set.Files...)
}

// capture returns the JSON value that one job of a batch would have printed by itself. Text is printed as it comes.
func (a *app) capture(j job.Job, do func() error) (jsontext.Value, error) {
	if !a.json {
		return nil, do()
	}
	var value strings.Builder
	defer func(out io.Writer) { a.out = out }(a.out)
	a.out = &value
	err := do()
	if value.Len() == 0 {
		_ = a.printJSON(map[string]string{"job": j.Name, "status": run.Failed, "error": fmt.Sprint(err)}) // it goes to memory
	}
	return jsontext.Value(value.String()), err
}

// batchOutcome keeps the gravest way in which a job ended: a failure, then a mistake, then a call for attention.
type batchOutcome struct {
	jobs              int
	failed            []string
	broken, attention bool
}

// add reports whether the job failed.
func (o *batchOutcome) add(name string, err error) bool {
	if err == nil || errors.Is(err, errAttention) {
		o.attention = o.attention || err != nil
		return false
	}
	_, mistake := errors.AsType[*job.Mistake](err)
	o.failed = append(o.failed, name)
	o.broken = o.broken || !mistake
	return true
}

func (o *batchOutcome) err() error {
	message := fmt.Sprintf("%d of %s failed: %s", len(o.failed), counted(o.jobs, "job"), strings.Join(o.failed, ", "))
	switch {
	case o.broken:
		return errors.New(message)
	case len(o.failed) > 0:
		return job.Mistakef("", "%s", message)
	case o.attention:
		return errAttention
	}
	return nil
}
