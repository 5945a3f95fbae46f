package target

import (
	"context"
	"fmt"
	"slices"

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
	if err == nil {
		err = k.checkMerge(ctx, live, replaces)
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
	record.Edit(k.Job.Name, func(owner *Owner) {
		owner.Made, owner.Pipelines = true, map[string]string{soleIndex: ""}
		k.describe(owner)
	})
	return Create(ctx, k.Indices, name, d.Definition, record)
}

// describe brings an owner's entry up to date with its job.
func (k Keeper) describe(owner *Owner) {
	j := k.Job
	if k.member == nil { // the home speaks for its members
		fields := slices.Concat(owner.Fields, owner.Merges, k.Encoder.Fields())
		owner.Fields = slices.Compact(slices.Sorted(slices.Values(fields)))
	}
	owner.Sweeps, owner.Routed, owner.Merges = j.Deletes(), j.Routing != "", nil
	owner.Key, owner.IDs = Digest(k.Encoder.KeySalt()), Digest(k.Encoder.IDSalt())
	if j.Merge {
		owner.Merges = k.Encoder.DataFields()
	}
}

// Former returns the fields that the job once wrote into an index, and that no job writes there now.
func (k Keeper) Former(x *Index) []string {
	written := k.Encoder.Fields()
	for _, name := range x.Record.others(k.Job.Name) {
		written = append(written, x.Record.Jobs[name].Merges...)
	}
	once := slices.Clone(x.Record.Jobs[k.Job.Name].Fields)
	return slices.DeleteFunc(once, func(field string) bool { return slices.Contains(written, field) })
}

// IsExclusive reports whether the job created an index and writes it alone, so that all in it came from the job's
// rows. For a home, that must hold of every member.
func (k Keeper) IsExclusive(ctx context.Context, x *Index) (bool, error) {
	if k.Job.Merge || len(x.Record.others(k.Job.Name)) > 0 {
		return false, nil
	}
	if x.Record.Pattern == "" {
		return x.Record.Jobs[k.Job.Name].Made, nil
	}
	members, err := Members(ctx, k.Indices, x.Name)
	if err != nil {
		return false, err
	}
	for _, member := range members {
		if !member.Record.Jobs[k.Job.Name].Made {
			return false, nil
		}
	}
	return true, nil
}
