package workflows

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"trino2es/activities"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

const (
	pagesPerSurvey = 500
	rowsPerPage    = 100_000
)

var quiet = sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))

// manyPages stands in for the activities on a table far too large to make in a test.
type manyPages struct {
	pages int

	mu    sync.Mutex
	seen  map[string]int
	steps int
}

func (m *manyPages) Prepare(_ context.Context, in activities.PrepareInput) (run.Plan, error) {
	return run.Plan{Version: run.PlanVersion, Request: in.Request, Index: run.Index{Name: "big"}}, nil
}

func (m *manyPages) Survey(_ context.Context, in activities.SurveyInput) (run.Survey, error) {
	between := func(from, to int) run.Range {
		return run.Range{Column: "id", From: new(strconv.Itoa(from)), To: new(strconv.Itoa(to))}
	}
	survey, first := run.Survey{Rows: int64(m.pages) * rowsPerPage}, 0
	if in.Within != nil {
		first, _ = strconv.Atoi(*in.Within.From)
	}
	for n := first; n < first+pagesPerSurvey; n++ {
		survey.Pages = append(survey.Pages, run.Page{Range: new(between(n, n+1)), Rows: rowsPerPage})
	}
	for n := pagesPerSurvey; in.Within == nil && n < m.pages; n += pagesPerSurvey {
		survey.Later = append(survey.Later, between(n, n+pagesPerSurvey))
	}
	return survey, nil
}

func (m *manyPages) SyncPage(_ context.Context, task run.PageTask) (run.PageOutcome, error) {
	if task.Plan.Job.Query == "" {
		return run.PageOutcome{}, errors.New("the plan has lost its job")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen[*task.Page.Range.From]++
	m.steps++
	return run.PageOutcome{Checkpoint: run.Checkpoint{Counts: run.Counts{Rows: rowsPerPage, Written: rowsPerPage}}}, nil
}

func (m *manyPages) Finish(context.Context, activities.CountedInput) (run.Closing, error) {
	return run.Closing{}, nil
}

func (m *manyPages) Report(context.Context, run.Result) error { return nil }

func TestTwentyThousandPagesStayWithinTemporalsLimits(t *testing.T) {
	table := &manyPages{pages: 20_000, seen: map[string]int{}}
	j := job.Job{Name: "big", Query: "TABLE big", Key: job.Names{"id"}, Index: "big", PageBy: "id"}
	in := RunInput{Request: run.Request{Job: j, Kind: run.Backfill}}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quiet)
	for {
		env := suite.NewTestWorkflowEnvironment()
		env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: WriterID(j)})
		Register(env)
		env.RegisterActivity(table)
		table.steps = 0
		env.ExecuteWorkflow(BackfillType, in)

		// An activity takes at most six events, with those of the workflow task that it causes.
		require.Less(t, 6*table.steps, 51_200/10)
		next, continued := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
		if !continued {
			var result run.Result
			require.NoError(t, env.GetWorkflowResult(&result))
			require.Equal(t, table.pages, result.Pages)
			require.EqualValues(t, table.pages*rowsPerPage, result.Written)
			break
		}
		require.Less(t, len(next.Input.GetPayloads()[0].GetData()), (2<<20)/10)
		in = RunInput{}
		require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &in))
	}
	require.Len(t, table.seen, table.pages)
	for from, times := range table.seen {
		require.Equal(t, 1, times, "the page from %s", from)
	}
}

func TestUsersTextStaysTextInTheWebUI(t *testing.T) {
	require.Equal(t, `\[a\]\(http\://b\.c\) \<i\> \*d\*  \# e`, escape("[a](http://b.c) <i> *d*\n # e"))
}
