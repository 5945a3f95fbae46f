package main

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

func (ps programs) newJob(name, query string, key ...string) job.Job {
	return job.Job{Name: ps.prefix + "-" + name, Index: ps.prefix + "-" + name, Query: query, Key: key, Settings: encode(indexSettings)}
}

func saveJob(dir string, j job.Job) (string, error) {
	data, err := json.Marshal(j)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, j.Name+".json")
	return path, os.WriteFile(path, data, 0o600)
}

// startWorker returns once the worker is ready. user is who it is to Trino.
func (ps programs) startWorker(ctx context.Context, user string) (*process, error) {
	return ps.startWorkerOn(ctx, localtrino.URL(user))
}

func (ps programs) startWorkerOn(ctx context.Context, trinoURL string) (*process, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	_ = listener.Close()
	worker, err := ps.start(ctx, []string{"TRINO_URL=" + trinoURL}, "trino2es-worker", "--listen", address)
	if err != nil {
		return nil, err
	}
	err = await(ctx, "the worker", func() (bool, error) {
		if worker.hasEnded() {
			return false, errors.New("the worker ended as it started")
		}
		return request(ctx, http.MethodGet, "http://"+address+"/readyz", nil, nil) == nil, nil
	})
	if err != nil {
		return nil, errors.Join(err, worker.stop(&sample{}))
	}
	return worker, nil
}

func (ps programs) trino2es(ctx context.Context, args ...string) error {
	_, err := ps.output(ctx, args...)
	return err
}

// output returns the JSON that a command prints.
func (ps programs) output(ctx context.Context, args ...string) ([]byte, error) {
	cmd, closeLog, err := ps.command(ctx, nil, "trino2es", append(args, "--json")...)
	if err != nil {
		return nil, err
	}
	defer closeLog()
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("trino2es %s: %w: %.1000s", args[0], err, output)
	}
	return output, nil
}

// runFile runs a command, such as run or backfill, on a job's file.
func (ps programs) runFile(ctx context.Context, j job.Job, command ...string) error {
	path, err := saveJob(ps.dir, j)
	if err != nil {
		return err
	}
	return ps.trino2es(ctx, append(command, path)...)
}

// runJob measures such a command, on whichever worker there is.
func (ps programs) runJob(ctx context.Context, command string, j job.Job) (sample, error) {
	path, err := saveJob(ps.dir, j)
	if err != nil {
		return sample{}, err
	}
	var output []byte
	s, err := measure(ctx, searchedAs(j), j.Query, func() (err error) {
		output, err = ps.output(ctx, command, path)
		return err
	})
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(output, &s.Comparison)
	return s, err
}

// withWorker gives some work a worker of its own, and then notes in s all that the worker used and read.
func (ps programs) withWorker(ctx context.Context, s *sample, work func() error) error {
	user := "bench-" + rand.Text()
	worker, err := ps.startWorker(ctx, user)
	if err != nil {
		return err
	}
	err = work()
	if err := errors.Join(err, worker.stop(s)); err != nil {
		return err
	}
	usage, err := localtrino.UsageOf(ctx, user)
	s.RowsRead = usage.Rows
	s.MetadataRows = usage.MetadataRows
	s.Statements = usage.Statements
	s.StatementSeconds = usage.Processor.Seconds()
	return err
}

// sync measures one run.
func (ps programs) sync(ctx context.Context, j job.Job) (s sample, err error) {
	err = ps.withWorker(ctx, &s, func() error {
		s, err = ps.runJob(ctx, "run", j)
		return err
	})
	return s, err
}
