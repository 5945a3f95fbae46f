package target

import (
	"context"
	"encoding/json/jsontext"
	"maps"
	"regexp"
	"slices"

	"trino2es/internal/index"
)

// A lifecycle policy is meant only for the indices that have documents, and its settings only for the index that got them.
// This file keeps it from the job's homes and dead letters, and keeps what it has set out of new generations.

// policySetting names an index's ILM policy. Servers without ILM refuse it, so it is sent only to one that shows it.
// ISM has no such setting, and its templates pass over hidden indices.
const policySetting = "index.lifecycle.name"

// unmanaged returns the settings that overrule a template's policy in a new index, which the policy could otherwise
// act on at once.
func unmanaged(ctx context.Context, indices Indices, name string) (index.Settings, error) {
	templates, err := indices.Templates(ctx, name)
	if slices.ContainsFunc(templates.Layers, func(layer index.Definition) bool { return layer.Settings.Text(policySetting) != "" }) {
		return index.Settings{policySetting: jsontext.Value(`""`)}, err
	}
	return nil, err
}

// unmanaging returns the change that takes an index's policy off it, if it has one and takes changes.
func (x *Index) unmanaging() []change {
	if x.Settings.Text(policySetting) == "" || x.isReadOnly() {
		return nil
	}
	remove := func(ctx context.Context) error {
		return x.indices.PutSettings(ctx, x.Name, index.Settings{policySetting: nil})
	}
	return []change{{what: "take the lifecycle policy off " + x.Name, apply: remove}}
}

// planUnmanaging takes the policies off those of some indices that are the job's homes, or hold its dead letters.
func (s *Set) planUnmanaging(l *Layout, all []*Index) {
	for _, x := range all {
		hasLetters := x.Record.DeadLetters && slices.ContainsFunc(besideNames(s.Job.Index, DeadLetterSuffix), x.answersTo)
		if hasLetters || (s.split && x.Record.Pattern == s.name) {
			l.cloneChanges = append(l.cloneChanges, x.unmanaging()...)
		}
	}
}

var (
	// mounting matches what a server sets in an index that it serves from a snapshot.
	mounting = regexp.MustCompile(`^index\.(store\.type|recovery\.type|allocation\.existing_shards_allocator|shard_limit\.group|` +
		`shard\.check_on_startup|number_of_replicas|auto_expand_replicas|searchable_snapshot\..*)$`)
	// placement matches what ties an index to some nodes or to a tier.
	placement = regexp.MustCompile(`^index\.routing\.allocation\.`)
	// gathering matches what brings all shards to one node, before a shrink.
	gathering = regexp.MustCompile(`^index\.routing\.allocation\.require\._(id|name)$`)
)

// withoutAgeing returns an index's settings, less those that suit only what a policy has made of it. A new generation
// gets its own from the templates and the job.
func withoutAgeing(x *Index) index.Settings {
	source := x.Settings.Text(resizeSource)
	isShrunken := source != "" && !namesGenerationOf(x.Name, source) // a swap's clone has that setting too
	settings := x.untuned()
	isBlocked := settings.Text(index.WriteBlock) == "true"
	maps.DeleteFunc(settings, func(name string, _ jsontext.Value) bool {
		switch {
		case x.isMounted():
			return mounting.MatchString(name) || placement.MatchString(name)
		case isShrunken:
			return placement.MatchString(name)
		}
		return isBlocked && gathering.MatchString(name)
	})
	return settings
}

const resizeSource = "index.resize.source.name"

// isMounted reports whether the index is served from a snapshot, by Elasticsearch or by OpenSearch.
func (x *Index) isMounted() bool {
	store := x.Settings.Text("index.store.type")
	return store == "snapshot" || store == "remote_snapshot"
}

func (x *Index) isReadOnly() bool { return x.Settings.Text(index.ReadOnlyBlock) == "true" }
