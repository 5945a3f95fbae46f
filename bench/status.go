package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"
)

const (
	// statusJobs is the smaller number of jobs, at scale factor 1.
	statusJobs    = 50
	statusRepeats = 5
)

// status times that command on some scheduled jobs, and then on ten times as many. Each has run once.
func (b *bench) status(ctx context.Context) (err error) {
	ps, temporal, stop, err := b.programs.withOwnTemporal(ctx)
	if err != nil {
		return err
	}
	defer stop()
	worker, err := ps.startWorker(ctx, "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, worker.stop(&sample{}), dropIndices(context.WithoutCancel(ctx))) }()

	few, made := max(int(statusJobs*b.scale), 1), 0
	for i, jobs := range []int{few, 10 * few} {
		if err := ps.scheduleAndRun(ctx, temporal, made, jobs); err != nil {
			return err
		}
		made = jobs
		if err := await(ctx, "every job to be ok", func() (bool, error) { return ps.allOK(ctx, jobs) }); err != nil {
			return err
		}
		for range statusRepeats {
			time.Sleep(2 * time.Second) // the rate limit's allowance fills again
			began := time.Now()
			if ok, err := ps.allOK(ctx, jobs); !ok {
				return errors.Join(fmt.Errorf("status did not show %d jobs that are ok", jobs), err)
			}
			b.record([]string{statusOfFew, statusOfMany}[i], sample{Seconds: time.Since(began).Seconds(), Rows: int64(jobs)})
		}
	}
	return nil
}

// withOwnTemporal starts a server with a production server's limit on listings, which the development
// server raises, and with no one else's schedules.
func (ps programs) withOwnTemporal(ctx context.Context) (_ programs, temporal client.Client, stop func(), err error) {
	command, err := stackPath(ctx, "temporal")
	if err != nil {
		return ps, nil, nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return ps, nil, nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	_ = listener.Close()
	tools := ps
	tools.bin = filepath.Dir(command)
	server, err := tools.start(ctx, nil, filepath.Base(command), "server", "start-dev", "--headless",
		"--ip", "127.0.0.1", "--port", strconv.Itoa(address.Port),
		"--dynamic-config-value", "frontend.namespaceRPS.visibility=10")
	if err != nil {
		return ps, nil, nil, err
	}
	ps.env = []string{"TEMPORAL_ADDRESS=" + address.String()}
	err = await(ctx, "Temporal", func() (bool, error) {
		if server.hasEnded() {
			return false, errors.New("Temporal ended as it started")
		}
		return ps.trino2es(ctx, "status") == nil, nil
	})
	if err == nil {
		temporal, err = dialTemporal(ctx, address.String())
	}
	if err != nil {
		return ps, nil, nil, errors.Join(err, server.stop(&sample{}))
	}
	return ps, temporal, func() {
		temporal.Close()
		_ = server.stop(&sample{}) // its data was in memory
	}, nil
}

// scheduleAndRun adds the jobs with the numbers in a range, and has each schedule tick once.
func (ps programs) scheduleAndRun(ctx context.Context, temporal client.Client, from, to int) error {
	dir, err := os.MkdirTemp(ps.dir, "status")
	if err != nil {
		return err
	}
	var names []string
	for i := from; i < to; i++ {
		j := ps.newJob(fmt.Sprintf("status-%03d", i), "SELECT 1 AS n", "n")
		j.Schedule, names = "@yearly", append(names, j.Name)
		if _, err := saveJob(dir, j); err != nil {
			return err
		}
	}
	if err := ps.trino2es(ctx, "apply", dir); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range names {
		group.Go(func() error {
			if err := temporal.ScheduleClient().GetHandle(ctx, "trino2es-"+name).Trigger(ctx, client.ScheduleTriggerOptions{}); err != nil {
				return err
			}
			return await(ctx, "a run of "+name, func() (bool, error) {
				described, err := temporal.DescribeWorkflow(ctx, "trino2es/"+name, "")
				return err == nil && described.RawResponse.GetWorkflowExecutionInfo().GetCloseTime() != nil, nil
			})
		})
	}
	return group.Wait()
}

// allOK runs status, and reports whether it shows so many jobs that are ok.
func (ps programs) allOK(ctx context.Context, jobs int) (bool, error) {
	cmd, closeLog, err := ps.command(ctx, nil, "trino2es", "status", "--check", "--json")
	if err != nil {
		return false, err
	}
	defer closeLog()
	output, err := cmd.Output()
	if err != nil {
		return false, fmt.Errorf("trino2es status: %w", err)
	}
	var shown []struct {
		State string `json:"state"`
	}
	err = json.Unmarshal(output, &shown)
	for _, j := range shown {
		if j.State == "ok" {
			jobs--
		}
	}
	return err == nil && jobs == 0, err
}
