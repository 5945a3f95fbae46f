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

// planMember plans what makes x a member of a layout's live home. If x is nil, the member is to be created.
func (s *Set) planMember(ctx context.Context, l *Layout, name string, x *Index) error {
	sp := s.specOf(l.homeName, name)
	if x == nil {
		return sp.planCreation(ctx, l, name)
	}
	if s.split && len(x.Record.others(s.Job.Name)) > 0 {
		x.Record.HandOver(s.Job) // the job owns the home, so it takes over the members too, as after a rename
	}
	changes, warnings, err := sp.join(ctx, x)
	if err != nil {
		return err
	}
	if s.split && x.isLeftAlone() { // it gets them from the first run that can write it, before any document
		changes = nil
		if !x.IsClosed() && s.Job.Alias != "" && !x.answersTo(s.Job.Alias) {
			l.refusedBy(x, "it cannot be given the alias "+s.Job.Alias)
		}
	}
	l.addMember(name, changes...)
	l.noteAge(name, x)
	l.noteForm(name, x)
	l.warnings.add(name, warnings)
	return nil
}

func (sp spec) planCreation(ctx context.Context, l *Layout, name string) error {
	d, err := sp.designFor(ctx, nil, sp.Job.Index)
	if err != nil {
		return err
	}
	d.Aliases = sp.aliases()
	l.warnings.add(name, d.warnings)
	l.addMember(name, change{
		what:     "create " + sp.Job.Index,
		validate: func(ctx context.Context) error { return tryCreate(ctx, sp.Indices, sp.Job.Index, d.Definition) },
		apply: func(ctx context.Context) error {
			x, err := sp.create(ctx, sp.Job.Index, d, "")
			if err != nil {
				return err
			}
			if name == soleMember {
				l.Home = x
			}
			l.noteForm(name, x)
			return nil
		},
	})
	return nil
}

// join returns the changes with which the job can write an index in place, and makes x look as it will after them.
// An index that trino2es created gains the fields of new columns, and any other only those that its server could
// guess wrongly.
func (sp spec) join(ctx context.Context, x *Index) (changes []change, warnings []string, err error) {
	if x.Record.Jobs[sp.Job.Name].Routed && sp.Job.Routing == "" {
		return nil, nil, job.Mistakef("routing", "is gone, but the documents in %s are routed and would be doubled; "+
			"put it back, or run `trino2es backfill --rebuild`", sp.Job.Index)
	}
	own, err := ownDefinition(sp.Job)
	if err != nil {
		return nil, nil, err
	}
	in, err := sp.ingestInto(ctx, x.Settings)
	if err != nil {
		return nil, nil, err
	}
	if err := sp.checkCase(x.Mapping, own.Mapping, x, in); err != nil {
		return nil, nil, err
	}
	x.Record.Member = sp.member
	x.Record.Edit(sp.Job.Name, sp.describe)
	missing := map[string]document.Mapping{}
	if x.Record.Created {
		if missing, warnings, err = sp.newFields(x, in); err != nil {
			return nil, nil, err
		}
	}
	drift, err := x.drift(sp.Job)
	if err != nil {
		return nil, nil, err
	}

	if x.Record.Clone != "" { // a rebuild was ended in the middle of its swap
		changes = append(changes, change{what: "unblock " + x.Name, apply: x.unblock})
	}
	changes = append(changes, sp.planFields(x, missing, in)...)
	if x.isUnsaved() {
		changes = append(changes, x.saving())
	}
	changes = append(changes, aliasing(sp.Indices, "add aliases to "+x.Name, x.additions(sp.aliases()))...)
	return changes, append(warnings, drift...), nil
}

// planFields returns the changes that add some fields to an index, with the stamp's and those that it must not guess.
func (sp spec) planFields(x *Index, missing map[string]document.Mapping, in ingest) (changes []change) {
	extend := func(more document.Mapping) {
		x.Mapping = overlay(x.Mapping, more)
		put := func(ctx context.Context) error { return sp.Indices.PutMapping(ctx, x.Name, more) }
		changes = append(changes, change{what: "extend the mapping of " + x.Name, apply: put})
	}
	stamp := document.StampMapping(len(x.Record.Jobs) > 1)
	if part := lacking(x.Mapping.Find(document.StampField), stamp.Find(document.StampField)); part != nil {
		missing[document.StampField] = part
	}
	if len(missing) > 0 {
		fields := document.Object(missing)
		room := roomFor(overlay(x.Mapping, fields), x.Settings)
		if room != nil && x.Record.Created {
			put := func(ctx context.Context) error { return sp.Indices.PutSettings(ctx, x.Name, room) }
			changes = append(changes, change{what: "allow more fields in " + x.Name, apply: put})
		}
		extend(fields)
	}
	if more := sp.pinGuessable(x.Mapping, in); more != nil {
		extend(more)
	}
	return changes
}

// newFields returns the fields that live lacks, and records the derived ones among them.
// It warns of the columns whose change of type only a rebuild can follow.
func (sp spec) newFields(live *Index, in ingest) (missing map[string]document.Mapping, warnings []string, err error) {
	// No templates are passed: they were applied when the index was created.
	derived := sp.columnFields(in)
	d, err := newDesign(sp.Job, derived, index.Definition{}, live)
	if err != nil {
		return nil, nil, err
	}
	missing = map[string]document.Mapping{}
	for name := range overlay(derived, d.own).Properties() {
		if part := lacking(live.Mapping.Find(name), d.Mapping.Find(name)); part != nil {
			missing[name] = part
		}
	}
	for _, path := range slices.Sorted(maps.Keys(live.Record.Derived)) {
		actual, wanted, own := live.Mapping.Find(path), d.Mapping.Find(path), d.own.Find(path)
		hasOtherType := actual != nil && wanted != nil && actual.Type() != wanted.Type()
		jobGivesType := own["type"] != nil || own["properties"] != nil
		if hasOtherType && !jobGivesType {
			warnings = append(warnings, typeDrift(path, actual, wanted)+rebuildChangesIt)
		}
	}
	for path := range fieldsOf(document.Object(missing)) {
		if kind, ok := d.derived[path]; ok && live.Mapping.Find(path) == nil {
			live.Record.Derived[path] = kind
		}
	}
	err = cmp.Or(d.checkNames(derived), live.checkAnalysis(document.Object(missing), d.Settings))
	return missing, shortened(warnings), err
}

// Planned returns the definition that a run would leave a member with, and how the job's values suit that.
// name is what rows call the member. It is empty in a set of one, and for a member that is yet to be named.
func (s *Set) Planned(ctx context.Context, name string) (index.Definition, Fit, error) {
	sp := s.spec
	sp.Job.Index = cmp.Or(name, sp.Job.Index)
	x, err := sp.find(ctx, sp.Job.Index)
	if err != nil {
		return index.Definition{}, Fit{}, err
	}
	if x == nil || IsHome(x.Name) {
		d, err := sp.designFor(ctx, nil, sp.Job.Index)
		if err != nil {
			return index.Definition{}, Fit{}, err
		}
		fit, err := sp.fit(ctx, d.Definition, nil)
		return d.Definition, fit, err
	}
	if _, _, err := sp.join(ctx, x); err != nil {
		return index.Definition{}, Fit{}, err
	}
	fit, err := sp.fit(ctx, x.Definition, x.Record.Derived)
	return x.Definition, fit, err
}
