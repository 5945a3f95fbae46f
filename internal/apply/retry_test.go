package apply_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/apply"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/report"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/twin"
)

// takeSteps does what a workflow does with a run that the guard allows.
func takeSteps(t *testing.T, env *connect.Env, request run.Request, runID string) run.Result {
	t.Helper()
	ctx := t.Context()
	plan, err := reconcile.Prepare(ctx, env, request, nil)
	require.NoError(t, err)
	plan.RunID = runID
	var totals report.Totals
	totals.AddPlan(plan)

	survey, err := apply.Survey(ctx, env, plan, nil)
	require.NoError(t, err)
	totals.AddSurvey(survey)
	for _, page := range survey.Pages {
		outcome, err := apply.Page(ctx, env, run.PageTask{Plan: plan, Page: page}, apply.Attempt{Report: func(run.Checkpoint) {}})
		require.NoError(t, err)
		totals.AddPage(page, outcome.Counts, outcome.Effect)
	}
	if decide.MayHaveExtras(plan, totals.Counts()) {
		extras, err := apply.FindExtras(ctx, env, plan, totals.Counts())
		require.NoError(t, err)
		verdict := decide.Guard(plan, totals.Counts(), extras)
		require.NoError(t, totals.AddVerdict(plan, extras, verdict))
		if verdict.Sweep.Total() > 0 {
			deleted, err := apply.Sweep(ctx, env, plan, verdict.Sweep, false)
			require.NoError(t, err)
			totals.AddSweep(verdict.Sweep, deleted)
		}
	}
	closing, err := apply.Finish(ctx, env, plan, totals.Counts(), totals.Effect)
	require.NoError(t, err)
	totals.AddClosing(plan, closing)
	return totals.Result
}

func TestARetryLeavesNoDocumentUnderARowsEarlierID(t *testing.T) {
	for name, c := range map[string]struct {
		options string
		ids     []string
	}{
		"by default":                   {``, []string{"1-9", "2-1"}},
		"with a cursor":                {`,"cursor":{"column":"day"}`, []string{"1-9", "2-1"}},
		"unless documents are to stay": {`,"delete_missing":false`, []string{"1-1", "1-9", "2-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			j, err := job.FromJSON(fmt.Appendf(nil,
				`{"name":"a","query":"SELECT 1","index":"x","key":["k"],"id":{"template":"{k}-{day}"},"pipeline":"p"%s}`, c.options))
			require.NoError(t, err)
			servers := twin.New()
			env := &connect.Env{Servers: servers}
			setDay := func(day int64) {
				bigint := sqltype.Type{Kind: sqltype.BigInt}
				servers.SetResult(j.Query, twin.Result{
					Table:   "t",
					Columns: []sqltype.Column{{Name: "k", Type: bigint}, {Name: "day", Type: bigint}},
					Rows:    [][]any{{int64(1), day}, {int64(2), int64(1)}},
				})
			}
			refuses := true
			servers.SetPipeline("p", func(doc map[string]any) bool {
				if refuses && doc["day"] == 9.0 {
					doc["day"] = "no number"
				}
				return false
			})
			setDay(1)
			takeSteps(t, env, run.Request{Job: j, Kind: run.Sync}, "load")
			setDay(9)
			require.EqualValues(t, 1, takeSteps(t, env, run.Request{Job: j, Kind: run.Backfill}, "refused").Rejected)

			refuses = false
			result := takeSteps(t, env, run.Request{Job: j, Kind: run.Retry}, "retry")
			require.False(t, result.NeedsAttention())
			cluster, err := servers.Cluster(j)
			require.NoError(t, err)
			hits, err := cluster.Documents("x").Sample(t.Context(), index.All(), 10, false)
			require.NoError(t, err)
			var ids []string
			for _, hit := range hits {
				ids = append(ids, hit.ID)
			}
			require.ElementsMatch(t, c.ids, ids)
		})
	}
}
