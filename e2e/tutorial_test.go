package e2e

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
)

var (
	tutorialBlock = regexp.MustCompile("(?ms)^```(yaml|console)\n(.*?)^```")
	tutorialTable = regexp.MustCompile(`(?m)^\$ sql "CREATE TABLE (\S+) (.*)"$`)
	// tutorialOutcome matches the lines of output that say what a command did, and hold no time or id.
	tutorialOutcome = regexp.MustCompile(`(?m)^(\w+(: \d+ rows:| is valid| created,)|What a run reads:|  compared |  \S+: traced by ).*$`)
)

// tutorialStep is a command of the tutorial, with the output and the exit status that the page shows.
type tutorialStep struct {
	command, output string
	status          int
}

// tutorialSteps splits a console block. An "echo $?" gives the status of the command before it.
func tutorialSteps(t *testing.T, block string) (steps []tutorialStep) {
	for _, text := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, output, _ := strings.Cut(text, "\n")
		if command != "echo $?" {
			steps = append(steps, tutorialStep{command: command, output: output})
			continue
		}
		status, err := strconv.Atoi(strings.TrimSpace(output))
		require.NoError(t, err)
		steps[len(steps)-1].status = status
	}
	return steps
}

// TestTutorial saves the page's job files and types its commands, under the test's own names.
func TestTutorial(t *testing.T) {
	e := newEnv(t)
	text, err := os.ReadFile("../docs/tutorial.md")
	require.NoError(t, err)
	create := tutorialTable.FindStringSubmatch(string(text))
	require.NotNil(t, create, "the page creates no table")
	table := e.Table(create[2])
	// The schedule fires only when the test says, so that no scheduled run changes the counts.
	page := strings.NewReplacer(create[1], table, "books", e.Name, "@every 30s", "@yearly").Replace(string(text))
	schedule := e.schedule("trino2es-" + e.Name)

	for _, block := range tutorialBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "yaml" {
			e.File("jobs/"+e.Name+".yaml", block[2])
			continue
		}
		for _, step := range tutorialSteps(t, block[2]) {
			step.play(e, schedule)
		}
	}
	require.Equal(t, 4, e.Count())
	e.RequireIndexEquals("SELECT * FROM " + table)
}

func (s tutorialStep) play(e *env, schedule client.ScheduleHandle) {
	program, arguments, _ := strings.Cut(s.command, " ")
	switch program {
	case "sql":
		if !strings.HasPrefix(arguments, `"CREATE `) { // the test has made its own table
			e.SQL(strings.Trim(arguments, `"`))
		}
	case "curl":
		_, path, _ := strings.Cut(strings.Trim(arguments, "'"), "/")
		require.JSONEq(e.t, s.output, string(e.Search("GET", path, "")))
	case "trino2es-worker":
		e.FastWorker()
	case "sleep":
		before := e.Count()
		require.NoError(e.t, schedule.Trigger(e.t.Context(), client.ScheduleTriggerOptions{}))
		e.Eventually("the scheduled run to add a row", func() bool { return e.Count() > before && !e.IsRunning() })
	case "trino2es":
		s.playCLI(e, strings.Fields(arguments))
	default:
		e.t.Fatalf("the test cannot type %q", s.command)
	}
}

func (s tutorialStep) playCLI(e *env, args []string) {
	if args[0] == "status" {
		// Temporal lists a run a moment after it has ended.
		e.Eventually(s.command+" to exit as the page says", func() bool { return e.Start(args...).Wait() == s.status })
		return
	}
	output := e.CLI(s.status, args...).Output()
	for _, line := range tutorialOutcome.FindAllString(s.output, -1) {
		require.Contains(e.t, output, line, s.command)
	}
}
