package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/servers"
)

// access is what a command does on a job's cluster by itself, with no worker.
type access bool

const (
	reading access = false
	writing access = true
)

// requireWorkersCluster fails if the command's connection leads to another cluster than the job's last run used.
// A command that only reads, and whose settings name that other cluster, gets a warning instead.
func (a *app) requireWorkersCluster(ctx context.Context, j job.Job, does access) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	named := cfg.Names(run.Elasticsearch, j.Elasticsearch)
	last, err := a.lastPlacedResult(ctx, j, named)
	if err != nil && does == writing {
		return err
	}
	if last == nil {
		return nil
	}
	err = a.matchCluster(ctx, j, *last)
	if err != nil && named && does == reading {
		a.say("warning: %v", err)
		return nil
	}
	return err
}

// lastPlacedResult returns nil if Temporal has no result that names its servers, or does not answer.
func (a *app) lastPlacedResult(ctx context.Context, j job.Job, ownQueueOnly bool) (*run.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	r, err := a.runs(ctx)
	if err != nil {
		return nil, err
	}
	return r.LastPlaced(ctx, j, ownQueueOnly)
}

// matchCluster fails unless the command's connection leads to the cluster of a result.
func (a *app) matchCluster(ctx context.Context, j job.Job, result run.Result) error {
	directory := servers.Directory{Config: a.loaded}
	used := directory.Configured(j).Of(run.Elasticsearch)
	used.Addresses = strings.Split(result.Servers.Elasticsearch, ",")
	used.ID = result.ClusterUUID
	err := directory.Match(ctx, j, run.ServerSet{used})
	if other, ok := errors.AsType[*servers.Mismatch](err); ok {
		return fmt.Errorf("this command uses %s, but the last run into %s used %s; "+
			"set ELASTICSEARCH_URL, or the connection's url, as the workers have it", other.Own, j.Index, other.Wanted)
	}
	return err
}
