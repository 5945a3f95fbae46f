package schedules

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"trino2es/internal/job"
)

// envOf reads "--prod" as a var from the command line, "prod" as one from a file, and "" as none.
func envOf(text string) job.Vars {
	if text == "" {
		return nil
	}
	value, given := strings.CutPrefix(text, "--")
	return job.Vars{"env": {Value: value, Given: given}}
}

func TestOneEnvironmentLeavesAnothersSchedulesAlone(t *testing.T) {
	long := strings.Repeat("x", 200)
	for _, c := range []struct {
		held, now         string
		clashes, isOthers bool
	}{
		{"--prod", "--prod", false, false},
		{"--prod", "prod", false, false},
		{"prod", "--prod", false, false},
		{"staging", "edited", false, false},
		{"", "--prod", false, false},
		{"staging", "", false, false},
		{"--prod", "", false, true},
		{"--prod", "staging", true, true},
		{"staging", "--prod", true, true},
		{"--staging", "--prod", true, true},
		{"--" + long, "--" + long, false, false},
		{"--" + long, "--" + long + "y", true, true},
	} {
		j := orders("@daily")
		d, err := desiredFor(j, "queue")
		require.NoError(t, err)
		d.vars = envOf(c.held)
		old := Schedule{ID(j.Name), &workflowservice.DescribeScheduleResponse{Schedule: d.over(nil)}}
		o := Options{TaskQueue: "queue", JobVars: map[string]job.Vars{j.Name: envOf(c.now)}}
		if v := envOf(c.now)["env"]; v.Given {
			o.GivenVars = map[string]string{"env": v.Value}
		}
		step, err := planJob(j, []Schedule{old}, o)
		require.NoError(t, err)
		require.Equal(t, c.held == c.now, step.Action == Unchanged, "%+v", c)
		require.Equal(t, c.clashes, len(Hazards([]Step{step})) > 0, "%+v", c)
		require.Equal(t, c.isOthers, len(o.otherVars(old)) > 0, "%+v", c)

		old.Schedule = step.want.over(old.Schedule)
		require.Empty(t, step.want.changesFrom(old), "an update replaces the vars: %+v", c)
	}
}

func TestOneJobWithAnotherEnvironmentsValueDoesNotClaimItsSchedules(t *testing.T) {
	d, err := desiredFor(orders("@daily"), "queue")
	require.NoError(t, err)
	d.vars = envOf("--prod")
	held := Schedule{ID("prod-orders"), &workflowservice.DescribeScheduleResponse{Schedule: d.over(nil)}}
	o := Options{JobVars: map[string]job.Vars{"staging-orders": envOf("staging"), "prod-audit": envOf("prod"), "plain": nil}}
	require.Equal(t, d.vars, o.otherVars(held))

	delete(o.JobVars, "staging-orders")
	require.Empty(t, o.otherVars(held))
}
