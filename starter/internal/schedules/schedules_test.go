package schedules

import (
	"flag"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"
	"pgregory.net/rapid"

	"trino2es/internal/job"
)

func orders(schedule string) job.Job {
	return job.Job{Name: "orders", Query: "SELECT 1 AS id", Key: job.Names{"id"}, Index: "orders", Schedule: schedule}
}

func scheduleOf(t *testing.T, j job.Job) Schedule {
	d, err := desiredFor(j, "queue")
	require.NoError(t, err)
	return Schedule{ID(j.Name), &workflowservice.DescribeScheduleResponse{Schedule: d.over(nil)}}
}

func TestShellReadsBackWhatIsQuoted(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	word := rapid.StringOf(rapid.RuneFrom([]rune("a'\"\\$`!*?[]{}()<>|&;#~= \t\n-é")))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 8).Draw(t, "words")
		output, err := exec.Command("sh", "-c", `printf '%s\0' `+Quote(words)).Output()
		require.NoError(t, err)
		require.Equal(t, strings.Join(words, "\x00")+"\x00", string(output))
	})
}

func TestCommandForTctl(t *testing.T) {
	j := orders("0 6 1 * mon")
	j.TimeZone = "Europe/Berlin"
	words, err := Command(j, "ns", "queue", true)
	require.NoError(t, err)
	require.Equal(t, "tctl --namespace ns schedule create --schedule_id trino2es-orders --cron '0 6 1 * *' --cron '0 6 * * 1' "+
		"--time_zone Europe/Berlin --overlap_policy Skip --catchup_window 24h --taskqueue queue --workflow_type Sync --workflow_id orders --input",
		Quote(words[:len(words)-1]))
	sent, err := job.FromJSON([]byte(words[len(words)-1]))
	require.NoError(t, err)
	require.Equal(t, j, sent)

	j.Query += strings.Repeat(" ", maxArgumentBytes)
	_, err = Command(j, "ns", "queue", true)
	require.ErrorContains(t, err, "trino2es apply")
}

func TestIntervalsAreSpreadOut(t *testing.T) {
	seconds := map[time.Duration]bool{}
	for _, name := range strings.Fields("a b c d e f g h i j") {
		j := orders("@every 1m")
		j.Name = name
		phase := scheduleOf(t, j).Schedule.Spec.Interval[0].Phase.AsDuration()
		require.Less(t, phase, time.Minute)
		seconds[phase] = true
	}
	require.Greater(t, len(seconds), 7)
}

func TestUpdateMendsWhatTheJobDecidesAndKeepsTheRest(t *testing.T) {
	j := orders("@every 1h")
	j.Mappings = []byte(`{"b":1.0,"a":{}}`)
	old := scheduleOf(t, j)
	old.Schedule.Spec.Jitter = durationpb.New(time.Minute)
	old.Schedule.Policies.PauseOnFailure = true
	j.Mappings = []byte(`{"a": {}, "b": 1}`)
	step, err := planJob(j, []Schedule{old}, Options{TaskQueue: "queue"})
	require.NoError(t, err)
	require.Equal(t, Unchanged, step.Action)

	old.Schedule.Policies.OverlapPolicy = enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL
	old.Schedule.Spec.Interval[0].Interval = durationpb.New(90 * time.Second)
	j.Query = "SELECT 1 AS id\n, 2 AS n"
	step, err = planJob(j, []Schedule{old}, Options{TaskQueue: "other"})
	require.NoError(t, err)
	require.Equal(t, `update      orders (@every 1h)
              overlap: BufferAll -> Skip
              query:
              + , 2 AS n
              runs: @every 1m30s -> @every 1h
              task queue: queue -> other
`, step.String())
	updated := step.want.over(old.Schedule)
	require.True(t, updated.Policies.PauseOnFailure)
	require.Equal(t, time.Minute, updated.Spec.Jitter.AsDuration())

	old.start().WorkflowType.Name = "Payroll"
	_, err = planJob(j, []Schedule{old}, Options{})
	require.ErrorContains(t, err, "another program's workflow")
}
