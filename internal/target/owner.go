package target

import (
	"context"
	"fmt"

	"trino2es/internal/job"
)

// Digest changes with the rows that the job reads and the documents that it makes of them.
func (k Keeper) Digest(more ...[]byte) string {
	j := k.Job
	parts := []string{j.Query, j.Trino, j.Catalog, j.Schema, j.TimeZone, k.Encoder.Salt()}
	if j.LatestBy != "" {
		parts = append(parts, j.LatestBy)
	}
	if j.DeletedWhen != "" {
		parts = append(parts, "deleted_when", j.DeletedWhen)
	}
	return Digest(fmt.Sprintf("%q %q", parts, more))
}

// Live returns the index that the job's index name stands for, or nil. It refuses to share an index if one job
// could delete another's documents. replaces means that this run replaces the whole index, as a rebuild does.
func (k Keeper) Live(ctx context.Context, replaces bool) (*Index, error) {
	live, err := Find(ctx, k.Indices, k.Job.Index)
	if err == nil {
		err = k.checkAlias(ctx)
	}
	if err != nil || live == nil {
		return nil, err
	}
	if live.Record.DeadLetters {
		return nil, job.Mistakef("index", "%s holds another job's dead letters; choose another name", live.Name)
	}
	for _, name := range live.Record.others(k.Job.Name) {
		if live.Record.Jobs[name].Sweeps || k.Job.Deletes() || replaces || live.Record.Member != nil {
			return nil, job.Mistakef("index", "%s belongs to the job %q, and one job would delete the other's documents; choose another index, or take this one over with `trino2es adopt`", k.Job.Index, name)
		}
	}
	return live, nil
}

func (k Keeper) create(ctx context.Context, name string, d design, building string) (*Index, error) {
	record := Record{Created: d.created, Derived: d.derived, Building: building, Member: k.member}
	record.Edit(k.Job.Name, k.describe)
	return Create(ctx, k.Indices, name, d.Definition, record)
}

// describe brings an owner's entry up to date with its job.
func (k Keeper) describe(owner *Owner) {
	j := k.Job
	owner.Sweeps, owner.Routed, owner.IDs, owner.Merges = j.Deletes(), j.Routing != "", Digest(k.Encoder.IDSalt()), nil
	if owner.Key = Digest(k.Encoder.KeySalt()); j.Merge {
		owner.Merges = k.Encoder.DataFields()
	}
}
