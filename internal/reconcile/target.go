package reconcile

import (
	"context"
	"encoding/json/jsontext"
	"maps"
	"reflect"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

const refreshInterval = "index.refresh_interval"

// prepareTarget returns the index to write, ready for it. A dry run leaves it as it is, or absent.
func (s *session) prepareTarget(ctx context.Context) (*index.Info, error) {
	mapping, err := s.encoder.Mapping()
	if err != nil {
		return nil, err
	}
	info, err := s.index.Inspect(ctx, s.job.Index)
	if err != nil {
		return nil, err
	}
	if info != nil {
		if err := s.checkOwners(info); err != nil {
			return nil, err
		}
	}
	switch {
	case s.plan.Kind == run.Rebuild:
		return s.prepareGeneration(ctx, info, mapping)
	case info != nil:
		return info, s.adopt(ctx, info, mapping)
	case s.plan.DryRun:
		return nil, nil
	}
	return s.create(ctx, s.job.Index, mapping, "")
}

func (s *session) create(ctx context.Context, name string, mapping document.Mapping, building string) (*index.Info, error) {
	meta := index.Meta{Created: true, Building: building, Jobs: map[string]index.Owner{s.job.Name: ownerOf(s.job, nil)}}
	return s.index.Create(ctx, name, mapping, s.job.Settings, meta)
}

func ownerOf(j job.Job, cursor *index.Cursor) index.Owner {
	return index.Owner{Sweeps: j.DeleteMissing, Routed: j.Routing != "", Cursor: cursor}
}

// checkOwners refuses to share an index where one job would delete another's documents.
func (s *session) checkOwners(info *index.Info) error {
	if info.Meta.Letters {
		return job.Mistakef("index", "%s holds another job's dead letters; choose another name", info.Name)
	}
	rebuilds := s.plan.Kind == run.Rebuild
	for _, name := range slices.Sorted(maps.Keys(info.Meta.Jobs)) {
		switch owner := info.Meta.Jobs[name]; {
		case name != s.job.Name && (owner.Sweeps || s.job.DeleteMissing || rebuilds):
			return job.Mistakef("index", "%s belongs to the job %q, and one job would delete the other's documents; choose another index, or take this one over with `trino2es adopt`", s.job.Index, name)
		case name == s.job.Name && owner.Routed && s.job.Routing == "" && !rebuilds:
			return job.Mistakef("routing", "is gone, but the documents in %s are routed and would be doubled; put it back, or run `trino2es backfill --rebuild`", s.job.Index)
		}
	}
	return nil
}

// adopt records the job in an index that exists, and maps the stamp. Only an index that trino2es
// created gains other fields.
func (s *session) adopt(ctx context.Context, info *index.Info, wanted document.Mapping) error {
	missing := map[string]document.Mapping{}
	fields := wanted.Properties()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch field, actual := fields[name], info.Mapping.Find(name); {
		case actual == nil && (info.Meta.Created || name == document.StampField):
			missing[name] = field
		case info.Meta.Created && actual.Type() != field.Type():
			s.warnf("the index maps %s as %s, where the job now gives %s; `trino2es backfill --rebuild` changes it", name, actual.Type(), field.Type())
		}
	}
	if s.plan.DryRun {
		return nil
	}
	if len(missing) > 0 {
		if err := s.index.PutMapping(ctx, info.Name, document.Object(missing)); err != nil {
			return err
		}
	}
	return s.saveOwner(ctx, info, info.Meta.Jobs[s.job.Name].Cursor)
}

// saveOwner writes only a change, since each goes through the cluster's master.
func (s *session) saveOwner(ctx context.Context, info *index.Info, cursor *index.Cursor) error {
	owner := ownerOf(s.job, cursor)
	if stored, ok := info.Meta.Jobs[s.job.Name]; ok && reflect.DeepEqual(stored, owner) {
		return nil
	}
	if info.Meta.Jobs == nil {
		info.Meta.Jobs = map[string]index.Owner{}
	}
	info.Meta.Jobs[s.job.Name] = owner
	return s.index.SaveMeta(ctx, info)
}

// refreshSeldom spares a large run most refreshes, and the merges of the small segments that they
// make. It leaves alone an adopted index, and an interval that someone chose.
func (s *session) refreshSeldom(ctx context.Context) error {
	info, err := s.target(ctx)
	if err != nil || !info.Meta.Created || info.Settings[refreshInterval] != nil {
		return err
	}
	return s.tuneForLoad(ctx, info, index.Settings{refreshInterval: jsontext.Value(`"30s"`)})
}

// tuneForLoad changes settings, having first recorded in the index how to change them back.
func (s *session) tuneForLoad(ctx context.Context, info *index.Info, settings index.Settings) error {
	if info.Meta.Restore == nil {
		info.Meta.Restore = index.Settings{}
		for name := range settings {
			info.Meta.Restore[name] = info.Settings[name]
		}
		if err := s.index.SaveMeta(ctx, info); err != nil {
			return err
		}
	}
	return s.index.PutSettings(ctx, info.Name, settings)
}

func (s *session) restoreSettings(ctx context.Context, info *index.Info) error {
	if info.Meta.Restore == nil {
		return nil
	}
	if err := s.index.PutSettings(ctx, info.Name, info.Meta.Restore); err != nil {
		return err
	}
	info.Meta.Restore = nil
	return s.index.SaveMeta(ctx, info)
}

// Adopt makes a job the only owner of its index, and returns the jobs that owned it before.
func (e *Env) Adopt(ctx context.Context, j job.Job) (former []string, err error) {
	err = e.editMeta(ctx, j, func(meta *index.Meta) {
		owner := ownerOf(j, meta.Jobs[j.Name].Cursor)
		for _, name := range slices.Sorted(maps.Keys(meta.Jobs)) {
			owner.Routed = owner.Routed || meta.Jobs[name].Routed
			if name != j.Name {
				former = append(former, name)
			}
		}
		meta.Jobs = map[string]index.Owner{j.Name: owner}
	})
	return former, err
}

// editMeta does nothing if there is no index.
func (e *Env) editMeta(ctx context.Context, j job.Job, edit func(*index.Meta)) error {
	client, err := e.Index(j)
	if err != nil {
		return err
	}
	defer client.Close()
	info, err := client.Inspect(ctx, j.Index)
	if err != nil || info == nil {
		return err
	}
	edit(&info.Meta)
	return client.SaveMeta(ctx, info)
}
