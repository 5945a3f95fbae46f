package schedules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/serviceerror"

	"trino2es/internal/job"
)

// maxUnread is how many schedules may be unreadable before the fault is taken to be Temporal's as a whole.
const maxUnread = 2 * requestsAtOnce

// Unreadable is a schedule that Temporal was too busy to describe.
type Unreadable struct {
	ID  string
	Err error
	// owned means that apply made it.
	owned bool
}

// PartialError comes with the schedules that could be read, and lists the others.
type PartialError []Unreadable

func (p PartialError) Error() string { return p[0].Err.Error() }

// Partial returns the schedules that a read left out, or else the error that ended it.
func Partial(err error) (PartialError, error) {
	if unread, ok := errors.AsType[PartialError](err); ok {
		return unread, nil
	}
	return nil, err
}

func (p PartialError) has(id string) bool {
	return slices.ContainsFunc(p, func(u Unreadable) bool { return u.ID == id })
}

// isBusy reports whether a request failed in a way that says nothing of the other schedules.
func isBusy(err error) bool {
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	_, refused := errors.AsType[*serviceerror.ResourceExhausted](err)
	return late || refused
}

// undoneWork is what a plan cannot do, as a schedule could not be read. Zero is nothing.
type undoneWork int

const (
	// pruning is for a schedule that --prune might have deleted.
	pruning undoneWork = iota + 1
	// applying is for the schedule of a given job.
	applying
)

func (u Unreadable) step(jobs []job.Job, o Options) Step {
	step := Step{Action: Unread, Job: strings.TrimPrefix(u.ID, ID("")), ScheduleID: u.ID, Warnings: []string{u.Err.Error()}}
	at := slices.IndexFunc(jobs, func(j job.Job) bool { return ID(j.Name) == u.ID })
	switch {
	case at >= 0 && jobs[at].IsScheduled():
		step.undone = applying
	case o.Prune && (u.owned || at >= 0):
		step.undone = pruning
	}
	return step
}

// LeftUndone fails if the schedule of a given job could not be read. unpruned are those that --prune could not judge.
func LeftUndone(steps []Step) (unpruned []string, err error) {
	var unapplied []string
	for _, step := range steps {
		switch step.undone {
		case applying:
			unapplied = append(unapplied, step.Job)
		case pruning:
			unpruned = append(unpruned, step.ScheduleID)
		}
	}
	if len(unapplied) > 0 {
		err = fmt.Errorf("Temporal was too busy to give the schedules of %s, which stay as they are; apply again",
			strings.Join(unapplied, ", "))
	}
	return unpruned, err
}
