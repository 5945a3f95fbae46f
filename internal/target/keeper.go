package target

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// Keeper makes and changes the index of one job.
type Keeper struct {
	Indices   Indices
	Documents func(index string) Documents
	Job       job.Job
	Encoder   *document.Encoder
	Gauge     *Gauge

	// member is set if the index is one of several, and internal are the aliases that make it so.
	member   *Member
	internal index.Aliases
}

// Fresh returns the definition that the job's index gets if there is none yet.
func (k Keeper) Fresh(ctx context.Context) (index.Definition, error) {
	d, err := k.designFor(ctx, nil, k.Job.Index)
	return d.Definition, err
}

// Join returns the index to write in place: live, with the job recorded in it, or else a new one.
// An index that trino2es created gains the fields of new columns, and any other only those that its server could
// guess wrongly.
func (k Keeper) Join(ctx context.Context, live *Index) (x *Index, warnings []string, err error) {
	if live == nil {
		d, err := k.designFor(ctx, nil, k.Job.Index)
		if d.Aliases = k.aliases(); err == nil {
			x, err = k.create(ctx, k.Job.Index, d, "")
		}
		return x, d.warnings, err
	}
	if live.Record.Jobs[k.Job.Name].Routed && k.Job.Routing == "" {
		return nil, nil, job.Mistakef("routing", "is gone, but the documents in %s are routed and would be doubled; put it back, or run `trino2es backfill --rebuild`", k.Job.Index)
	}
	own, err := ownDefinition(k.Job)
	if err != nil {
		return nil, nil, err
	}
	in, err := k.ingestInto(ctx, live.Settings)
	if err != nil {
		return nil, nil, err
	}
	if err := k.checkCase(live.Mapping, own.Mapping, live, in); err != nil {
		return nil, nil, err
	}
	if err := live.unblock(ctx); err != nil { // a rebuild was ended in the middle of its swap
		return nil, nil, err
	}
	live.Record.Member = k.member
	live.Record.Edit(k.Job.Name, k.describe)
	missing := map[string]document.Mapping{}
	if live.Record.Created {
		if missing, warnings, err = k.newFields(live, in); err != nil {
			return nil, nil, err
		}
	}
	drift, err := live.drift(k.Job)
	if err != nil {
		return nil, nil, err
	}
	stamp := document.StampMapping(len(live.Record.Jobs) > 1)
	if part := lacking(live.Mapping.Find(document.StampField), stamp.Find(document.StampField)); part != nil {
		missing[document.StampField] = part
	}
	if len(missing) > 0 {
		if room := roomFor(overlay(live.Mapping, document.Object(missing)), live.Settings); room != nil && live.Record.Created {
			if err := k.Indices.PutSettings(ctx, live.Name, room); err != nil {
				return nil, nil, err
			}
		}
		if err := k.Indices.PutMapping(ctx, live.Name, document.Object(missing)); err != nil {
			return nil, nil, err
		}
		live.Mapping = overlay(live.Mapping, document.Object(missing))
	}
	if more := k.forestall(live.Mapping, in); more != nil {
		if err := k.Indices.PutMapping(ctx, live.Name, more); err != nil {
			return nil, nil, err
		}
		live.Mapping = overlay(live.Mapping, more)
	}
	if err := live.Save(ctx); err != nil {
		return nil, nil, err
	}
	return live, append(warnings, drift...), k.Indices.ChangeAliases(ctx, live.additions(k.aliases()))
}

// newFields returns the fields that live lacks, and records the derived ones among them.
// It warns of the columns whose change of type only a rebuild can follow.
func (k Keeper) newFields(live *Index, in ingest) (missing map[string]document.Mapping, warnings []string, err error) {
	// No templates are passed: they were applied when the index was created.
	derived := k.columnFields(in)
	d, err := newDesign(k.Job, derived, index.Definition{}, live)
	if err != nil {
		return nil, nil, err
	}
	missing, live.Record.Derived = map[string]document.Mapping{}, derivedIn(live, k.Job, d.own)
	for name := range overlay(derived, d.own).Properties() {
		if part := lacking(live.Mapping.Find(name), d.Mapping.Find(name)); part != nil {
			missing[name] = part
		}
	}
	for _, path := range slices.Sorted(maps.Keys(live.Record.Derived)) {
		actual, wanted := live.Mapping.Find(path), d.Mapping.Find(path)
		if own := d.own.Find(path); actual != nil && wanted != nil && actual.Type() != wanted.Type() && own["type"] == nil && own["properties"] == nil {
			warnings = append(warnings, typeDrift(path, actual, wanted)+rebuildChangesIt)
		}
	}
	for path := range fieldsOf(document.Object(missing)) {
		if kind, ok := d.derived[path]; ok && live.Mapping.Find(path) == nil {
			live.Record.Derived[path] = kind
		}
	}
	return missing, shortened(warnings), cmp.Or(d.checkNames(derived), live.checkAnalysis(document.Object(missing), d.Settings))
}
