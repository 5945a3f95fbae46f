package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"trino2es/internal/localtrino"
	"trino2es/internal/run"
)

const (
	// statedQueries is how many a worker has in Trino at once, by docs/guides/deployment.md.
	statedQueries = 24
	// lagEvery is how often status is asked.
	lagEvery = 5 * time.Second
)

// fleet is how many idle jobs run every minute, and for how long.
type fleet struct{ jobs, minutes int }

// fullFleet is the only one whose figures go into the docs.
var fullFleet = fleet{jobs: 100, minutes: 10}

// tickFigures are those of the minutes in which a fleet was watched.
type tickFigures struct {
	// Missed ticks were due, and did not complete. NotIdle ones started a run.
	Missed, NotIdle int64
	MostQueries     int
	WorstLag        float64
}

// ticks measures whether one worker keeps up with many idle jobs that all come at the start of each minute.
func (b *bench) ticks(ctx context.Context) (err error) {
	ps, temporal, stop, err := b.programs.withOwnTemporal(ctx)
	if err != nil {
		return err
	}
	defer stop()
	trino := startQueryCounter(localtrino.Current.Address)
	defer trino.Close()
	var tables []string
	for i := range b.fleet.jobs {
		tables = append(tables, ps.scratchTable("iceberg.bench", fmt.Sprintf("ticks_%03d", i)))
	}
	defer func() {
		for _, table := range tables {
			dropTable(ctx, table)
		}
	}()
	worker, err := ps.startWorkerOn(ctx, "http://bench@"+trino.Listener.Addr().String())
	if err != nil {
		return err
	}

	s := sample{Rows: int64(b.fleet.jobs), Seconds: float64(60 * b.fleet.minutes)}
	err = ps.scheduleIdleJobs(ctx, tables)
	if err == nil {
		s.Ticks, err = ps.watchTicks(ctx, temporal, trino, b.fleet)
	}
	if err := errors.Join(err, worker.stop(&s)); err != nil {
		return err
	}
	b.record(idleFleet, s)
	return nil
}

// scheduleIdleJobs makes each table and loads a job from it. It returns once every job has had an idle tick.
func (ps programs) scheduleIdleJobs(ctx context.Context, tables []string) error {
	dir, err := os.MkdirTemp(ps.dir, "ticks")
	if err != nil {
		return err
	}
	log.Printf("making and loading %d tables", len(tables))
	for i, table := range tables {
		if err := keep(ctx, table, "", "tpch.tiny.supplier"); err != nil {
			return err
		}
		j := ps.newJob(fmt.Sprintf("ticks-%03d", i), "SELECT * FROM "+table, "suppkey")
		j.Schedule = "* * * * *"
		if _, err := saveJob(dir, j); err != nil {
			return err
		}
	}
	for _, command := range []string{"run", "apply"} {
		if err := ps.trino2es(ctx, command, dir); err != nil {
			return err
		}
	}
	return await(ctx, "an idle tick of every job", func() (bool, error) {
		time.Sleep(lagEvery)
		jobs, err := ps.lags(ctx)
		hasNotTicked := func(j jobLag) bool { return j.Compared != run.ComparedNothing }
		return len(jobs) == len(tables) && !slices.ContainsFunc(jobs, hasNotTicked), err
	})
}

// jobLag is what status says of a job.
type jobLag struct {
	Compared run.Compared `json:"compared"`
	AsOf     time.Time    `json:"as_of"`
}

func (ps programs) lags(ctx context.Context) (jobs []jobLag, err error) {
	output, err := ps.output(ctx, "status")
	if err == nil {
		err = json.Unmarshal(output, &jobs)
	}
	return jobs, err
}

// watchTicks measures whole minutes, from the next.
func (ps programs) watchTicks(ctx context.Context, temporal client.Client, trino *queryCounter, f fleet) (figures tickFigures, err error) {
	from := time.Now().Truncate(time.Minute).Add(time.Minute)
	to := from.Add(time.Duration(f.minutes) * time.Minute)
	log.Printf("watching from %s to %s", from.Format(time.TimeOnly), to.Format(time.TimeOnly))
	time.Sleep(time.Until(from))
	trino.takeMost()
	// Each job's lag peaks between two answers, so the oldest as_of of one is taken to last until the next.
	var oldest time.Time
	for tick := time.Tick(lagEvery); time.Now().Before(to); <-tick {
		jobs, err := ps.lags(ctx)
		if err != nil {
			return figures, err
		}
		if len(jobs) != f.jobs {
			return figures, fmt.Errorf("status shows %d of the %d jobs", len(jobs), f.jobs)
		}
		before := oldest
		oldest = slices.MinFunc(jobs, func(a, b jobLag) int { return a.AsOf.Compare(b.AsOf) }).AsOf
		if oldest.IsZero() {
			return figures, errors.New("status knows no as_of of some job")
		}
		figures.WorstLag = max(figures.WorstLag, time.Since(oldest).Seconds(), time.Since(cmp.Or(before, oldest)).Seconds())
	}
	figures.MostQueries = trino.takeMost()

	count := func(attribute, filter string) (int64, error) {
		query := fmt.Sprintf("%[1]s >= '%[2]s' AND %[1]s < '%[3]s' AND %[4]s",
			attribute, from.Format(time.RFC3339), to.Format(time.RFC3339), filter)
		reply, err := temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		return reply.GetCount(), err
	}
	err = await(ctx, "the last ticks to end", func() (bool, error) {
		running, err := count("TemporalScheduledStartTime", "ExecutionStatus = 'Running'")
		return running == 0, err
	})
	if err != nil {
		return figures, err
	}
	completed, err := count("TemporalScheduledStartTime", "ExecutionStatus = 'Completed'")
	if err != nil {
		return figures, err
	}
	figures.Missed = int64(f.jobs*f.minutes) - completed
	figures.NotIdle, err = count("StartTime", "WorkflowId STARTS_WITH 'trino2es/'")
	return figures, err
}
