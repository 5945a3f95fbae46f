package target

import (
	"context"
	"fmt"
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Digest changes with the rows that the job reads and the documents that it makes of them.
func (s *Set) Digest(more ...[]byte) string {
	j := s.Job
	parts := []string{j.Query, j.Trino, j.Catalog, j.Schema, j.TimeZone, s.Encoder.Salt()}
	if j.LatestBy != "" {
		parts = append(parts, j.LatestBy)
	}
	if j.DeletedWhen != "" {
		parts = append(parts, "deleted_when", j.DeletedWhen)
	}
	for _, expectation := range j.Expect {
		parts = append(parts, "expect", expectation)
	}
	return run.Digest(fmt.Sprintf("%q %q", parts, more))
}

// live returns the home that the job's index name stands for, or nil. It refuses to share an index if one job could
// delete another's documents. replaces means that this run replaces the whole index, as a rebuild does.
func (s *Set) live(ctx context.Context, replaces bool) (*Index, error) {
	live, err := s.find(ctx, s.Job.Index)
	if err != nil {
		return nil, err
	}
	if err := s.checkAlias(ctx); err != nil {
		return nil, err
	}
	if !s.split { // a member is checked when it is observed
		if err := s.checkMerge(ctx, live, replaces); err != nil {
			return nil, err
		}
	}
	if live == nil {
		return nil, nil
	}
	if live.Record.DeadLetters {
		return nil, job.Mistakef("index", "%s holds another job's dead letters; choose another name", live.Name)
	}
	for _, other := range live.Record.others(s.Job.Name) {
		oneDeletes := live.Record.Jobs[other].Sweeps || s.Job.Deletes() || replaces
		switch {
		case s.split:
			return nil, job.Mistakef("index", "%s belongs to the job %q, and jobs cannot share an index for each value; "+
				"choose another name, or take these over with `trino2es adopt`", s.name, other)
		case oneDeletes || live.Record.Member != nil:
			return nil, job.Mistakef("index", "%s belongs to the job %q, and one job would delete the other's documents; "+
				"choose another index, or take this one over with `trino2es adopt`", s.Job.Index, other)
		}
	}
	return live, nil
}

func (sp spec) create(ctx context.Context, name string, d design, building string) (*Index, error) {
	record := Record{Created: d.created, Derived: d.derived, Building: building, Member: sp.member}
	record.Edit(sp.Job.Name, func(owner *Owner) {
		owner.Made = true
		owner.Pipelines = map[string]string{soleMember: ""}
		sp.describe(owner)
	})
	return Create(ctx, sp.Indices, name, d.Definition, record)
}

// describe brings an owner's entry up to date with its job.
func (sp spec) describe(owner *Owner) {
	j := sp.Job
	if sp.member == nil { // the home speaks for its members
		owner.Fields = run.Union(owner.Fields, owner.Merges, sp.Encoder.Fields())
	}
	owner.Sweeps = j.Deletes()
	owner.Routed = j.Routing != ""
	owner.Key = run.Digest(sp.Encoder.KeySalt())
	owner.IDs = run.Digest(sp.Encoder.IDSalt())
	owner.Merges = nil
	if j.Merge {
		owner.Merges = sp.Encoder.DataFields()
	}
}

// Former returns the fields that the job once wrote into an index, and that no job writes there now.
func (s *Set) Former(x *Index) []string {
	written := s.Encoder.Fields()
	for _, name := range x.Record.others(s.Job.Name) {
		written = append(written, x.Record.Jobs[name].Merges...)
	}
	once := slices.Clone(x.Record.Jobs[s.Job.Name].Fields)
	return slices.DeleteFunc(once, func(field string) bool { return slices.Contains(written, field) })
}

// IsExclusive reports whether the job created an index and writes it alone, so that all in it came from the job's
// rows. For a home, that must hold of every member.
func (s *Set) IsExclusive(ctx context.Context, x *Index) (bool, error) {
	if s.Job.Merge || len(x.Record.others(s.Job.Name)) > 0 {
		return false, nil
	}
	if x.Record.Pattern == "" {
		return x.Record.Jobs[s.Job.Name].Made, nil
	}
	members, err := Members(ctx, s.Indices, x.Name)
	if err != nil {
		return false, err
	}
	for _, member := range members {
		if !member.Record.Jobs[s.Job.Name].Made {
			return false, nil
		}
	}
	return true, nil
}
