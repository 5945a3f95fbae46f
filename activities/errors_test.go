package activities

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"trino2es/internal/apply"
	"trino2es/internal/connect"
	"trino2es/internal/run"
)

func TestAPageOfANewerPlanIsHandedBackWithItsCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from := run.Checkpoint{Counts: run.Counts{Rows: 7}}
		outcome, err := apply.Page(t.Context(), new(connect.Env), run.PageTask{Plan: run.Plan{Version: run.PlanVersion + 1}}, apply.Attempt{From: &from})
		failure, ok := errors.AsType[*temporal.ApplicationError](classify(t.Context(), err, outcome.Checkpoint))
		require.True(t, ok)
		require.Equal(t, NewerPlan, failure.Type())
		require.False(t, failure.NonRetryable())
		var handed run.Checkpoint
		require.NoError(t, failure.Details(&handed))
		require.Equal(t, from, handed)
	})
}
