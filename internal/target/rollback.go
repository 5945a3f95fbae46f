package target

import (
	"context"
	"fmt"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Rollback points a job's names back at the generation that served before the live one. It deletes nothing.
type Rollback struct {
	Indices   Indices
	Documents func(index string) Documents
	Job       job.Job
	// Home is the name of the index that has the job's record.
	Home string
}

// Plan finds the live generation and the one before it.
func (r Rollback) Plan(ctx context.Context) (run.RollbackPlan, error) {
	live, err := Find(ctx, r.Indices, r.Home)
	if err != nil {
		return run.RollbackPlan{}, err
	}
	if live == nil {
		return run.RollbackPlan{}, fault.Permanentf("%s does not exist, so there is nothing to roll back", r.Job.Index)
	}
	if others := live.Record.others(r.Job.Name); len(others) > 0 {
		return run.RollbackPlan{}, job.Mistakef("index", "%s belongs to the job %q, whose documents a rollback would take away; "+
			"take it over with `trino2es adopt` first", r.Job.Index, others[0])
	}
	name, err := previousGeneration(ctx, r.Indices, r.Home, r.Job, live)
	if err != nil {
		return run.RollbackPlan{}, err
	}
	if name == "" {
		return run.RollbackPlan{}, fault.Permanentf("%s has no previous generation to roll back to; a rebuild leaves one", r.Job.Index)
	}
	to, err := r.find(ctx, name)
	if err != nil {
		return run.RollbackPlan{}, err
	}
	return run.RollbackPlan{Generations: run.Generations{From: live.Name, To: to.Name}, Known: to.Freshness(r.Job.Name)}, nil
}

// find returns the previous generation, if it can serve.
func (r Rollback) find(ctx context.Context, name string) (*Index, error) {
	x, err := Find(ctx, r.Indices, name)
	if err != nil {
		return nil, err
	}
	var members map[string]*Index
	if x != nil && x.Record.Pattern != "" {
		if members, err = Members(ctx, r.Indices, name); err != nil {
			return nil, err
		}
	}
	if x == nil || (x.Record.Pattern != "" && len(members) == 0) {
		return nil, fault.Permanentf("the previous generation of %s, %s, is gone, so there is nothing to roll back to", r.Job.Index, name)
	}
	for _, member := range members {
		if member.IsClosed() {
			x = member
		}
	}
	if x.IsClosed() {
		return nil, fault.Permanentf("%s is closed; open it to roll back to it", x.Name)
	}
	return x, nil
}

// Apply carries out a plan. Doing so twice goes back only once. It returns what people should know.
func (r Rollback) Apply(ctx context.Context, plan run.Generations) (warnings []string, err error) {
	to, err := r.find(ctx, plan.To)
	if err != nil {
		return nil, err
	}
	live, err := Find(ctx, r.Indices, r.Home)
	switch {
	case err != nil:
		return nil, err
	case live == nil || (live.Name != plan.From && live.Name != plan.To):
		return nil, fault.Permanentf("%s was deleted or replaced during the rollback", r.Job.Index)
	case live.Name == plan.From:
		return r.swap(ctx, live, to)
	}
	return nil, finishSwap(ctx, to, plan.From)
}

func (r Rollback) swap(ctx context.Context, live, to *Index) (warnings []string, err error) {
	// A rebuild that died just after its swap leaves Building set. Clear it, or the next rebuild would take this
	// index for an unfinished one.
	live.Record.Building = ""
	if err := live.Save(ctx); err != nil {
		return nil, err
	}
	moves := []*move{{name: r.Home, from: live, to: to, alias: r.Job.Alias}}
	var changes []index.AliasChange
	var moved []*Index
	if to.Record.Pattern != "" {
		members, staying, err := r.pair(ctx, live, to)
		if err != nil {
			return nil, err
		}
		moves[0].alias = "" // the job's alias belongs on the members, not on their home
		moves = append(moves, members...)
		moved = staying
		for _, x := range staying {
			changes = append(changes, x.additions(memberAliases(to.Name, x.Record.Member.Name))...)
		}
		if len(staying) > 0 {
			warning := fmt.Sprintf("indices that have no previous generation, and stay as they are: %d, such as %s",
				len(staying), staying[0].Record.Member.Name)
			warnings = append(warnings, warning)
		}
	}
	for _, m := range moves {
		moved = append(moved, m.from, m.to)
		if m.deletes() && m.from.IsClosed() {
			return nil, fault.Permanentf("%s is closed, so it cannot be cloned before it gives up its name; "+
				"open it or delete it to roll back", m.name)
		}
	}
	for _, x := range moved {
		if x != nil && x.isReadOnly() {
			return nil, fault.Permanentf("%s is read-only, so its aliases cannot move; to roll back, %s", x.Name, run.ReadOnly.Remedy(x.Name))
		}
	}
	if err := forEach(ctx, moves, func(ctx context.Context, m *move) error { return m.to.RestoreSettings(ctx) }); err != nil {
		return nil, err
	}
	s := swapper{indices: r.Indices, documents: r.Documents}
	return warnings, s.swap(ctx, moves, changes, func(m *move) {
		if record := &m.to.Record; record.Member == nil && len(record.others(r.Job.Name)) > 0 {
			record.HandOver(r.Job) // the job has been renamed since
		}
	})
}

// pair returns the moves from the live home's members to the previous one's, and the live members that have none to move to.
func (r Rollback) pair(ctx context.Context, live, to *Index) (moves []*move, staying []*Index, err error) {
	current, err := Members(ctx, r.Indices, live.Name)
	if err != nil {
		return nil, nil, err
	}
	previous, err := Members(ctx, r.Indices, to.Name)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range namesOf(current) {
		if previous[name] != nil {
			continue
		}
		// If this member stayed, the job's earlier ids or routing would give each of its rows a second document.
		now, then := current[name].Record.soleOwner(), to.Record.soleOwner()
		if now.IDs != then.IDs || (now.Routed && !then.Routed) {
			return nil, nil, fault.Permanentf("%s has no previous generation, and its documents have other ids or routing "+
				"than those of the rest; delete %s to roll back, and the next run fills it again",
				name, current[name].Name)
		}
		staying = append(staying, current[name])
	}
	for _, name := range namesOf(previous) {
		from, err := Find(ctx, r.Indices, name)
		if err != nil {
			return nil, nil, err
		}
		if from != nil && !from.Record.isMemberOf(r.Home) {
			return nil, nil, fault.Permanentf("%s is no longer the job's, so its previous generation cannot serve; "+
				"delete %s to roll the others back", name, previous[name].Name)
		}
		if !previous[name].answersTo(name) {
			moves = append(moves, &move{name: name, from: from, to: previous[name], alias: r.Job.Alias})
		}
	}
	return moves, staying, nil
}
