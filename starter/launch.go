package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/temporal"

	"trino2es/host"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/starter/internal/runs"
	"trino2es/starter/internal/schedules"
	"trino2es/workflows"
)

var errNegativeDeletes = usagef("--allow-deletes must be zero or more")

// launch is what the commands that start a workflow share.
type launch struct {
	app        *app
	request    run.Request
	withWorker bool
	// file is nil for a job that came from Temporal.
	file *job.File
	// attended means that there is a worker.
	attended bool
	// peers are the task queue's other workers.
	peers host.Peers
	// stepQueue is set if only the command's own worker may take its runs' steps.
	stepQueue string
	// joined means that the command follows a run that it did not start.
	joined bool
}

func newLaunch(a *app, command *cobra.Command, kind run.Kind) *launch {
	l := &launch{app: a, request: run.Request{Kind: kind}}
	command.Flags().BoolVar(&l.withWorker, "with-worker", false, "run a worker in this process for as long as the command lasts")
	return l
}

func (l *launch) allowDeletesFlag(command *cobra.Command) {
	command.Flags().Int64Var(&l.request.AllowDeletes, "allow-deletes", 0,
		"let this run delete up to `N` documents, whatever max_deletes says")
}

func (l *launch) dryRunFlag(command *cobra.Command) {
	command.Flags().BoolVar(&l.request.DryRun, "dry-run", false, "show what would be written and deleted, and change nothing")
}

// load takes a job's file or its name.
func (l *launch) load(ctx context.Context, arg string) (err error) {
	l.request.Job, l.file, err = l.app.jobs().find(ctx, arg)
	return err
}

// start runs the request to its end.
func (l *launch) start(ctx context.Context) error {
	if l.request.AllowDeletes < 0 {
		return errNegativeDeletes
	}
	r, err := l.ensureWorker(ctx)
	if err != nil {
		return err
	}
	ref, err := r.Start(ctx, l.request, l.terms(ctx))
	if err != nil {
		return err
	}
	return l.follow(ctx, r, ref)
}

func (l *launch) follow(ctx context.Context, r *runs.Runs, ref runs.Ref) error {
	j := l.request.Job
	l.app.say("%s: %s into %s, as the workflow %s", j.Name, l.request.Kind, j.Index, ref.WorkflowID)
	if page := host.WebURL(ref.WorkflowID, ref.RunID); page != "" {
		l.app.say("%s", page)
	}
	meter := newMeter(l.app.errOut)
	r.Say = meter.say
	result, err := r.Follow(ctx, ref, meter.show)
	meter.close()
	if err == nil && l.joined {
		err = l.checkJoined(ctx, result)
	}
	if err == nil {
		result.Warnings = append(result.Warnings, l.staleSchedules(ctx, r)...)
		return l.report(result)
	}
	if ctx.Err() != nil {
		err = blameWorker(ctx, l.interrupted(r, ref))
	}
	return l.reportFailure(ref, err)
}

// staleSchedules warns of the schedules whose next tick would undo a run. Those made by hand can have any id,
// so finding them means reading them all. That is worth it only after a backfill or a rebuild.
func (l *launch) staleSchedules(ctx context.Context, r *runs.Runs) (warnings []string) {
	j := l.request.Job
	store := schedules.Store{Service: r.Client.WorkflowService(), Namespace: host.Namespace()}
	var all []schedules.Schedule
	// Errors are ignored: the run has succeeded, and this is only a warning.
	if workflows.TypeOf(l.request.Kind) == workflows.BackfillType {
		all, _ = store.Of(ctx, j.Name)
	} else if own, found, _ := store.Find(ctx, schedules.ID(j.Name)); found {
		all = append(all, own)
	}
	for _, s := range all {
		held, err := s.Job()
		isSameJob := err == nil && held.Name == j.Name && workflows.WriterID(held) == workflows.WriterID(j)
		if isSameJob && !held.MakesSameIndex(j) {
			warnings = append(warnings, fmt.Sprintf("the schedule %s holds another form of the job, and its next tick writes that; "+
				"bring it up to date with `trino2es apply`", s.ID))
		}
	}
	return warnings
}

func (l *launch) interrupted(r *runs.Runs, ref runs.Ref) error {
	if l.request.DryRun {
		// If this fails, the dry run ends by itself and changes nothing.
		_ = r.Client.CancelWorkflow(context.Background(), ref.WorkflowID, "")
		return errors.New("interrupted")
	}
	if l.stepQueue != "" {
		_ = r.Client.CancelWorkflow(context.Background(), ref.WorkflowID, "") // if this fails, the run fails for want of its worker
		return fmt.Errorf("interrupted, and the workflow %s ends, as the other workers may have other servers. "+
			"Carry on with `trino2es resume %s --with-worker`", ref.WorkflowID, schedules.Quote([]string{l.request.Job.Name}))
	}
	fate := "goes on running"
	if l.withWorker {
		fate = "goes on running as soon as there is a worker"
	}
	return fmt.Errorf("interrupted, but the workflow %s %s. Follow it with `trino2es resume %s`, or end it with `trino2es cancel %[3]s`",
		ref.WorkflowID, fate, schedules.Quote([]string{l.request.Job.Name}))
}

func (l *launch) reportFailure(ref runs.Ref, err error) error {
	j := l.request.Job
	result, ok := workflows.ResultOf(err)
	if !ok {
		result = run.Result{
			Job:        j.Name,
			Index:      j.Index,
			Kind:       l.request.Kind,
			Status:     run.Failed,
			WorkflowID: ref.WorkflowID,
			RunID:      ref.RunID,
			Error:      err.Error(),
		}
	}
	if temporal.IsTerminatedError(err) {
		result.Error = "the run was terminated. To carry on, run: trino2es resume " + schedules.Quote([]string{j.Name})
	}
	failure := errors.New(result.Error)
	if mistake := workflows.MistakeOf(err); mistake != nil {
		failure = locate(l.file, mistake)
		result.Error = failure.Error()
	}
	if l.app.json || result.Rows > 0 {
		if err := l.print(result); err != nil {
			return err
		}
	} else {
		printServers(l.app.say, result.Servers)
	}
	return failure
}

func printServers(line func(format string, args ...any), servers run.Servers) {
	if servers != (run.Servers{}) {
		line("  servers: %s", servers)
	}
}
