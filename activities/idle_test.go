package activities

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
)

func checkTaking(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestTheWaitForATurnDoesNotCountAgainstACheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checks := NewIdleChecks()
		var begun atomic.Int32
		var ticks sync.WaitGroup
		for range 100 {
			ticks.Go(func() {
				assert.NoError(t, checks.inTurn(t.Context(), func(ctx context.Context) error {
					begun.Add(1)
					return checkTaking(idleCheckTime - time.Second)(ctx)
				}))
			})
		}
		synctest.Wait()
		require.EqualValues(t, idleSlots, begun.Load())
		ticks.Wait()
		require.EqualValues(t, 100, begun.Load())
	})
}

func TestACheckThatHangsGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		require.Error(t, NewIdleChecks().inTurn(t.Context(), checkTaking(time.Hour)))
		require.Equal(t, idleCheckTime, time.Since(began))
	})
}

func TestAStoppingWorkerLeavesItsChecksToAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checks := NewIdleChecks()
		errs := make(chan error)
		for range 2 * idleSlots {
			go func() { errs <- checks.inTurn(t.Context(), checkTaking(time.Hour)) }()
		}
		synctest.Wait()
		checks.Stop()
		for range 2 * idleSlots {
			var failure *temporal.ApplicationError
			require.ErrorAs(t, <-errs, &failure)
			require.Equal(t, WorkerStopping, failure.Type())
		}
	})
}
