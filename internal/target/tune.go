package target

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"maps"

	"trino2es/internal/index"
)

const (
	refreshInterval = "index.refresh_interval"
	expandReplicas  = "index.auto_expand_replicas"
	activeShards    = "index.write.wait_for_active_shards"
	idFilter        = "index.bloom_filter_for_id_field.enabled"
)

// These are the refresh intervals during a load. With a longer one, a single index holds so much in memory that
// it stalls whenever it writes that out. Many indices share the load, so each needs longer to gather a segment.
var (
	seldom          = index.Settings{refreshInterval: jsontext.Value(`"5s"`)}
	seldomAmongMany = index.Settings{refreshInterval: jsontext.Value(`"30s"`)}
)

// fastLoad suits an index that nobody reads yet.
var fastLoad = index.Settings{
	refreshInterval:            jsontext.Value(`"-1"`),
	"index.number_of_replicas": jsontext.Value(`"0"`),
	expandReplicas:             jsontext.Value(`"false"`),
	activeShards:               jsontext.Value(`"1"`),
}

// RefreshSeldom spares a large run most refreshes, and the merges of the small segments that they
// make. It leaves alone an adopted index, and an interval that someone chose.
func (x *Index) RefreshSeldom(ctx context.Context) error {
	switch {
	case x.Record.Pattern != "":
		err := x.slowMembers(ctx)
		if !errors.Is(err, index.ErrRefused) {
			return err
		}
		x.Record.Restore = nil
		return x.Save(ctx)
	case x.mayRefreshSeldom():
		return x.tuneForLoad(ctx, seldom)
	}
	return nil
}

// SkipIDFilter suits a load whose ids come in order. Elasticsearch looks for each new id in every segment, first by a
// Bloom filter, though the segment's range of ids alone would rule it out. Later merges add the filters.
func (x *Index) SkipIDFilter(ctx context.Context) error {
	if !x.Record.Created || x.Record.Pattern != "" || x.Settings[idFilter] != nil {
		return nil
	}
	if x.tune(ctx, index.Settings{idFilter: jsontext.Value(`"false"`)}) != nil {
		return ctx.Err() // servers refuse it in many ways, and the load can do without
	}
	return nil
}

func (x *Index) mayRefreshSeldom() bool {
	return x.Record.Created && x.Settings[refreshInterval] == nil
}

// willRestore notes in the record what some settings are before they change.
func (x *Index) willRestore(settings index.Settings) {
	if x.Record.Restore == nil {
		x.Record.Restore = index.Settings{}
	}
	for name := range settings {
		if _, recorded := x.Record.Restore[name]; !recorded {
			x.Record.Restore[name] = x.Settings[name]
		}
	}
}

// tune changes settings for a load, having first recorded how to change them back.
func (x *Index) tune(ctx context.Context, settings index.Settings) error {
	x.willRestore(settings)
	if err := x.Save(ctx); err != nil {
		return err
	}
	// The server refuses fewer replicas than writes wait for, even if the same request lowers both.
	if wait := settings[activeShards]; wait != nil && x.Settings[activeShards] != nil {
		if err := x.indices.PutSettings(ctx, x.Name, index.Settings{activeShards: wait}); err != nil {
			return err
		}
	}
	return x.indices.PutSettings(ctx, x.Name, settings)
}

// tuneForLoad is tune, but goes without what only speeds a load if the cluster refuses it. A cluster may choose the
// replicas itself, or have a least refresh interval.
func (x *Index) tuneForLoad(ctx context.Context, settings index.Settings) error {
	err := x.tune(ctx, settings)
	if !errors.Is(err, index.ErrRefused) {
		return err
	}
	needed := maps.Clone(settings)
	interval := index.Settings{refreshInterval: settings[refreshInterval]}
	replicas := index.Settings{}
	for name := range fastLoad {
		delete(needed, name)
		if name != refreshInterval && settings[name] != nil {
			replicas[name] = settings[name]
		}
	}
	for _, part := range []index.Settings{interval, replicas} {
		if len(part) == 0 {
			continue
		}
		if err := x.tune(ctx, part); errors.Is(err, index.ErrRefused) {
			x.willNotRestore(part)
		} else if err != nil {
			return err
		}
	}
	if len(needed) == 0 {
		return x.Save(ctx)
	}
	return x.tune(ctx, needed)
}

// willNotRestore forgets refused settings, as restoring them may be refused too. It keeps any that did change.
func (x *Index) willNotRestore(settings index.Settings) {
	for name := range settings {
		isSetAlone := name == activeShards && x.Settings[name] != nil
		if !isSetAlone && x.Record.Restore.Text(name) == x.Settings.Text(name) {
			delete(x.Record.Restore, name)
		}
	}
	if len(x.Record.Restore) == 0 {
		x.Record.Restore = nil
	}
}

// RestoreSettings undoes the changes that were made for a load. x must have been found since they were made. The caller
// saves the record.
func (x *Index) RestoreSettings(ctx context.Context) (err error) {
	now, later := x.restorable()
	switch {
	case x.Record.Restore == nil || (len(now) == 0 && later != nil):
		return nil
	case x.Record.Pattern != "":
		err = x.restoreMembers(ctx)
	default:
		err = x.putBack(ctx, now)
	}
	if err != nil {
		return err
	}
	x.Settings = layered(x.Settings, now)
	x.Record.Restore = later
	x.Record.Clone, x.Record.Original = "", ""
	return nil
}

// putBack sends only the settings that differ from those that the index was found with. A server that refused to
// change one may refuse its old value too.
func (x *Index) putBack(ctx context.Context, old index.Settings) error {
	differing := maps.Clone(old)
	maps.DeleteFunc(differing, func(name string, _ jsontext.Value) bool { return old.Text(name) == x.Settings.Text(name) })
	if len(differing) == 0 {
		return nil
	}
	return x.indices.PutSettings(ctx, x.Name, differing)
}

// endLoad restores the settings, and saves the record.
func (x *Index) endLoad(ctx context.Context) error {
	if err := x.RestoreSettings(ctx); err != nil {
		return err
	}
	return x.Save(ctx)
}

// untuned returns the settings that the index has between loads.
func (x *Index) untuned() index.Settings { return layered(x.Settings, x.Record.Restore) }

// layered lays one set of settings over another. A null in top takes the setting out.
func layered(base, top index.Settings) index.Settings {
	all := index.Settings{}
	maps.Copy(all, base)
	maps.Copy(all, top)
	maps.DeleteFunc(all, func(_ string, value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' })
	return all
}
