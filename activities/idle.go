package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"trino2es/internal/source/statement"
)

const (
	// idleSlots is how many ticks a worker checks at once.
	idleSlots = 6
	// IdleStatements is how many statements those checks have in Trino together.
	IdleStatements = 8
	// idleCheckTime begins at a tick's turn. It keeps jobs whose servers hang from holding up the other ticks for long.
	idleCheckTime = 30 * time.Second
)

// WorkerStopping is the type of the error with which a stopping worker leaves a tick's check to another.
const WorkerStopping = "WorkerStopping"

// IdleChecks lets the ticks of one worker take turns, as all the jobs of a schedule come in the same second.
//
// The SDK's limit on local activities would not do: the short ones that end every run would wait behind the checks,
// and time out.
type IdleChecks struct {
	turns chan struct{}
	// statements are apart from the steps', so that no check waits for a long read.
	statements statement.Slots
	working    context.Context
	stop       context.CancelFunc
}

// NewIdleChecks returns those of a worker that is starting.
func NewIdleChecks() *IdleChecks {
	working, stop := context.WithCancel(context.Background())
	return &IdleChecks{turns: make(chan struct{}, idleSlots), statements: statement.NewSlots(IdleStatements), working: working, stop: stop}
}

// Stop ends the checks that wait or run, and all later ones, with WorkerStopping.
func (c *IdleChecks) Stop() { c.stop() }

// inTurn waits for a turn, however long that takes, and then runs check.
func (c *IdleChecks) inTurn(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancel(statement.WithSlots(ctx, c.statements))
	defer cancel()
	defer context.AfterFunc(c.working, cancel)()
	err := c.awaitAndRun(ctx, check)
	// A check that was cut short may have taken that for a reason to run.
	if c.working.Err() != nil {
		return temporal.NewApplicationError("the worker is stopping", WorkerStopping)
	}
	return classify(ctx, err)
}

func (c *IdleChecks) awaitAndRun(ctx context.Context, check func(context.Context) error) error {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, idleCheckTime)
	defer cancel()
	return check(ctx)
}
