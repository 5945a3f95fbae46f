package target

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// planRebuild says what a rebuild would change and lose, and plans its generation. live may be nil.
func (s *Set) planRebuild(ctx context.Context, l *Layout, live *Index) (err error) {
	changes := remarks{pattern: s.name}
	var lost memberLosses
	preview := func(ctx context.Context, name string, x *Index) error {
		if err := requireMovable(name, x); err != nil {
			return err
		}
		sp := s.specOf(live.Name, name)
		d, err := sp.nextDesign(ctx, x)
		if err != nil {
			return err
		}
		losses, err := sp.losses(ctx, x)
		before := x.outline()
		for _, e := range s.Job.Embeddings {
			if d.Mapping.Find(e.Path()) == nil { // it comes with the first vector
				delete(before, fieldEntry+e.Path())
			}
		}
		changes.add(name, before.changesTo(outlineOf(d.Definition)))
		lost.add(name, losses)
		return err
	}
	if live == nil {
		_, err = s.nextDesign(ctx, nil) // it finds the mistakes in the job
	} else {
		err = s.eachMember(ctx, live, func(ctx context.Context, name string, x *Index) error {
			if s.split && !x.answersTo(name) { // the rebuild replaces the index that has the name now, if any
				x, err := s.find(ctx, name)
				if err != nil || x == nil {
					return err
				}
				return preview(ctx, name, x)
			}
			l.addMember(name)
			return preview(ctx, name, x)
		})
	}
	if err != nil {
		return err
	}
	l.Rebuild = &run.Preview{Changes: changes.list(), Losses: lost.list()}
	begin := func(ctx context.Context) error { return s.beginGeneration(ctx, l, live) }
	l.homeChanges = append(l.homeChanges, change{what: "create a generation of " + s.name, apply: begin})
	if l.request.DryRun {
		return nil
	}
	return accept(l.Rebuild.Losses, l.request.ReplaceIndex)
}

func plainLoss(name string) string {
	return name + " is a plain index, which is deleted to give its name to the alias; a clone of it is kept, if the server makes clones"
}

func (sp spec) losses(ctx context.Context, live *Index) (losses []string, err error) {
	switch plain := live.Name == sp.Job.Index; {
	case plain && live.IsClosed():
		return []string{live.Name + " is closed, so it is deleted without a clone to give its name to the alias, " +
			"and what is lost with it cannot be told"}, nil
	case live.IsClosed():
		return []string{live.Name + " is closed, so what is lost with it cannot be told"}, nil
	case plain:
		losses = append(losses, plainLoss(live.Name))
	}
	documents := sp.Documents(live.Name)
	if err := documents.Refresh(ctx); err != nil {
		return nil, err
	}
	foreign, err := documents.Count(ctx, index.Foreign())
	if foreign > 0 {
		losses = append(losses, "documents that trino2es did not write will be lost: "+run.Number(foreign))
	}
	if err != nil || !sp.Job.Merge {
		return losses, err
	}
	fields, err := othersFields(ctx, live, documents, sp.Encoder.Fields())
	if len(fields) > 0 {
		losses = append(losses, "fields that the job does not write will be lost: "+strings.Join(shortened(fields), ", "))
	}
	return losses, err
}

// othersFields finds the fields that others have put in our documents. It looks at one document
// for each mapped field, and at some more for fields that the index stores without mapping them.
func othersFields(ctx context.Context, live *Index, documents Documents, own []string) ([]string, error) {
	queries := []index.Query{index.Ours()}
	for name := range live.Mapping.Properties() {
		if !slices.Contains(own, name) {
			queries = append(queries, index.All(index.Ours(), index.Has(name)))
		}
	}
	found, size := map[string]jsontext.Value{}, 100
	for _, q := range queries {
		hits, err := documents.Sample(ctx, q, size, true)
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			_ = json.Unmarshal(hit.Source, &found) // Unmarshal adds to the map; a document with no source adds nothing
		}
		size = 1
	}
	isOwn := func(name string) bool { return slices.Contains(own, name) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), isOwn), nil
}

// accept refuses a rebuild that would lose something, unless the user has said yes.
func accept(losses []string, yes bool) error {
	if len(losses) == 0 || yes {
		return nil
	}
	return job.Mistakef("index", "%s; allow that with --yes", strings.Join(losses, "; "))
}
