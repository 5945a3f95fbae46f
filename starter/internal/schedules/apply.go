package schedules

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
)

const (
	identity       = "trino2es apply"
	updateAttempts = 5
	listingLag     = 10 * time.Second
)

// Apply carries out a plan in its order, which has the deletions last, and stops at the first
// error. It calls done after each step.
func (st Store) Apply(ctx context.Context, steps []Step, o Options, done func(Step)) error {
	var created []string
	for _, step := range steps {
		var err error
		switch step.Action {
		case Create:
			created = append(created, step.ScheduleID)
			_, err = st.Service.CreateSchedule(ctx, &workflowservice.CreateScheduleRequest{
				Namespace: st.Namespace, ScheduleId: step.ScheduleID, Identity: identity, RequestId: rand.Text(),
				Schedule: step.want.over(nil), Memo: ownerMemo{ownerMemoVersion, o.Group}.memo(),
			})
		case Update:
			err = st.update(ctx, step)
		case Delete:
			_, err = st.Service.DeleteSchedule(ctx, &workflowservice.DeleteScheduleRequest{
				Namespace:  st.Namespace,
				ScheduleId: step.ScheduleID,
				Identity:   identity,
			})
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
				err = nil
			}
		}
		if err != nil {
			return fmt.Errorf("Temporal did not %s the schedule %q (%w); apply again to carry on", step.Action, step.ScheduleID, err)
		}
		done(step)
	}
	st.awaitListing(ctx, created)
	return nil
}

// update changes a schedule and reads it back, because Temporal silently drops an update that another has
// overtaken. The conflict token keeps the update from undoing a pause made at the same moment.
func (st Store) update(ctx context.Context, step Step) error {
	for attempt := range updateAttempts + 1 {
		old, found, err := st.Find(ctx, step.ScheduleID)
		switch {
		case err != nil:
			return err
		case !found:
			return errors.New("it has just been deleted")
		case len(step.want.changesFrom(old)) == 0:
			return nil
		case attempt == updateAttempts:
			continue
		}
		if _, err := st.Service.UpdateSchedule(ctx, &workflowservice.UpdateScheduleRequest{
			Namespace: st.Namespace, ScheduleId: step.ScheduleID, Identity: identity, RequestId: rand.Text(),
			Schedule: step.want.over(old.GetSchedule()), ConflictToken: old.GetConflictToken(),
		}); err != nil {
			return err
		}
	}
	return errors.New("something else keeps changing it")
}

// awaitListing gives Temporal's list a moment to catch up, so that the next command sees new schedules.
func (st Store) awaitListing(ctx context.Context, ids []string) {
	ctx, cancel := context.WithTimeout(ctx, listingLag)
	defer cancel()
	for pause := time.Duration(0); len(ids) > 0; pause = 200 * time.Millisecond {
		time.Sleep(pause)
		entries, err := st.list(ctx)
		if err != nil {
			return // the schedules exist all the same
		}
		ids = slices.DeleteFunc(ids, func(id string) bool {
			return slices.ContainsFunc(entries, func(e *schedule.ScheduleListEntry) bool { return e.GetScheduleId() == id })
		})
	}
}
