package schedules

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"trino2es/internal/job"
)

// loadedTemporal lists all of its schedules, and times out over some.
type loadedTemporal struct {
	workflowservice.WorkflowServiceClient
	held map[string]Schedule
	late []string
}

func (l *loadedTemporal) ListSchedules(
	context.Context, *workflowservice.ListSchedulesRequest, ...grpc.CallOption,
) (*workflowservice.ListSchedulesResponse, error) {
	var list workflowservice.ListSchedulesResponse
	for id, s := range l.held {
		list.Schedules = append(list.Schedules, &schedule.ScheduleListEntry{ScheduleId: id, Memo: s.GetMemo()})
	}
	return &list, nil
}

func (l *loadedTemporal) DescribeSchedule(
	_ context.Context, request *workflowservice.DescribeScheduleRequest, _ ...grpc.CallOption,
) (*workflowservice.DescribeScheduleResponse, error) {
	s, found := l.held[request.GetScheduleId()]
	switch {
	case slices.Contains(l.late, request.GetScheduleId()):
		return nil, serviceerror.NewDeadlineExceeded("context deadline exceeded")
	case !found:
		return nil, serviceerror.NewNotFound("no such schedule")
	}
	return s.DescribeScheduleResponse, nil
}

func hourly(name string) job.Job {
	j := orders("@every 1h")
	j.Name = name
	return j
}

func newLoadedTemporal(t *testing.T) *loadedTemporal {
	l := &loadedTemporal{held: map[string]Schedule{"by-hand": scheduleOf(t, hourly("manual"))}}
	for name, group := range map[string]string{"given": "", "gone": "", "theirs": "billing"} {
		s := scheduleOf(t, hourly(name))
		s.Memo = ownerMemo{Version: ownerMemoVersion, Group: group}.memo()
		l.held[s.ID] = s
	}
	return l
}

func TestAScheduleThatCannotBeReadIsLeftAndTheRestApplied(t *testing.T) {
	for _, c := range []struct {
		late            string
		prune           bool
		differs         map[string]Action
		unpruned, fails bool
	}{
		{late: ID("theirs"), prune: true},
		{late: "by-hand", prune: true, differs: map[string]Action{"by-hand": Unread}},
		{late: ID("gone"), differs: map[string]Action{"gone": Unread}},
		{late: ID("gone"), prune: true, differs: map[string]Action{"gone": Unread}, unpruned: true},
		{late: ID("given"), prune: true, differs: map[string]Action{"given": Unread}, fails: true},
		{late: ID("new"), prune: true, differs: map[string]Action{"new": Unread}, fails: true},
	} {
		temporal := newLoadedTemporal(t)
		temporal.late = []string{c.late}
		steps, err := Store{Service: temporal}.Plan(t.Context(), []job.Job{hourly("given"), hourly("new")}, Options{TaskQueue: "queue", Prune: c.prune})
		require.NoError(t, err)
		want := map[string]Action{"given": Unchanged, "new": Create, "gone": Delete}
		maps.Copy(want, c.differs)
		require.Len(t, steps, len(want), c.late)
		for _, step := range steps {
			require.Equal(t, want[step.Job], step.Action, "%s, with %s late", step.Job, c.late)
		}
		unpruned, err := LeftUndone(steps)
		require.Equal(t, c.unpruned, len(unpruned) > 0, c.late)
		require.Equal(t, c.fails, err != nil, c.late)
	}
}

func TestAJobIsFoundBesideAScheduleThatCannotBeRead(t *testing.T) {
	temporal := newLoadedTemporal(t)
	temporal.late = []string{"by-hand"}
	s, found, err := Store{Service: temporal}.Main(t.Context(), "given", "queue")
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, ID("given"), s.ID)

	_, _, err = Store{Service: temporal}.Main(t.Context(), "manual", "queue")
	require.ErrorContains(t, err, `reading the schedule "by-hand"`, "doubt is not absence")
}

func TestManyUnreadableSchedulesAreAFailure(t *testing.T) {
	temporal := newLoadedTemporal(t)
	for i := range 100 {
		temporal.late = append(temporal.late, strconv.Itoa(i))
	}
	_, err := Store{Service: temporal}.All(t.Context(), temporal.late...)
	_, err = Partial(err)
	require.ErrorContains(t, err, "deadline exceeded")
}
