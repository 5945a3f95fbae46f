package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// observe notes in the chooser and its plan what they need to know of the index.
func observe(ctx context.Context, c *chooser, s *Sides, x *target.Index) (err error) {
	plan, j, documents := c.plan, c.plan.Job, s.Cluster.Documents(x.Name)
	plan.Target, plan.TargetUUID, plan.Sharing = x.Name, x.UUID(), x.Record.Sharing(j.Name)
	fit, err := s.fit(ctx, x)
	if err != nil {
		return err
	}
	plan.Formats, plan.Warnings = fit.Formats, append(plan.Warnings, fit.Unwritable...)
	s.narrow, plan.Lenient = fit.Narrow, fit.Lenient
	if err := observeDefinitions(ctx, c, s, x); err != nil {
		return err
	}
	c.owner, c.stored, c.untidy = x.Record.Jobs[j.Name], s.stored(*plan), x.Record.Restore != nil
	if c.owed, err = c.deadLetters.KeyHashes(ctx); err != nil {
		return err
	}
	if err := documents.Refresh(ctx); err != nil {
		return err
	}
	witnessed := j.Cursor != nil || plan.RowsMove() || plan.Source != nil || x.Record.HasWitness()
	before, err := target.Tally(ctx, documents, witnessed)
	if err != nil {
		return err
	}
	plan.Before, plan.Witnessed, plan.HasDeadLetters = &before, witnessed && s.writes, len(c.owed) > 0
	plan.Intact = c.owner.Witness == target.NewWitness(before, c.owed)

	if err := observeOwner(ctx, plan, s, x); err != nil {
		return err
	}

	c.foreign, err = documents.Count(ctx, index.Foreign())
	plan.Foreign = c.foreign
	if plan.Empty = before.Rows+c.foreign == 0; plan.Empty { // while it is still cheap to choose another mapping
		plan.Warnings = append(plan.Warnings, fit.Rounded...)
	}
	// Only an id of the job's own choosing can be one that another writer has used.
	if plan.ForeignCopies = c.foreign > 0 && s.Encoder.IDs.AreCustom(); plan.ForeignCopies && j.Routing == "" {
		var routed int64
		routed, err = documents.Count(ctx, index.All(index.Foreign(), index.Routed()))
		plan.ForeignCopies = routed > 0
	}
	return err
}

// observeOwner notes in the plan what follows from the job's past in the index.
func observeOwner(ctx context.Context, plan *run.Plan, s *Sides, x *target.Index) (err error) {
	j := plan.Job
	exclusive := false
	if j.DeleteMissing == nil {
		if exclusive, err = s.Keeper.IsExclusive(ctx, x); err != nil {
			return err
		}
	}
	plan.Missing = run.MissingFor(j.DeleteMissing, exclusive)
	if j.Merge {
		plan.Former = s.Keeper.Former(x)
	}
	plan.LeftBefore = x.Record.Jobs[j.Name].Extras
	if plan.PipelineEdit, err = s.Keeper.NotePipelines(ctx, x, plan.Before.Rows == 0); err != nil {
		return err
	}
	s.Encoder.PipelineEdit = plan.PipelineEdit
	return x.Save(ctx)
}

// observeDefinitions notes in the plan what the mappings and settings allow, across all the indices that hold the
// job's documents.
func observeDefinitions(ctx context.Context, c *chooser, s *Sides, x *target.Index) error {
	plan := c.plan
	c.noRanges = nil
	if plan.Job.PageBy == "" {
		c.noRanges = errNoPageBy
	}
	for i, form := range s.Forms(x) {
		fields := rangeFields(*plan, s.Encoder, form.Mapping)
		if i > 0 {
			maps.DeleteFunc(fields, func(column, field string) bool { return plan.Fields[column] != field })
		}
		pipelines, err := s.Keeper.Pipelines(ctx, form)
		if err != nil {
			return err
		}
		plan.Piped = plan.Piped || pipelines != ""
		withheld, err := target.Withheld(form.Info, plan.Job, s.Encoder.Fields())
		if err != nil {
			return err
		}
		plan.Fields, plan.Synthetic = fields, plan.Synthetic || target.IsSynthetic(form.Info)
		plan.Withheld = slices.Compact(slices.Sorted(slices.Values(append(plan.Withheld, withheld...))))
		if c.noRanges = cmp.Or(c.noRanges, NoRanges(*plan, s.Encoder, form.Mapping)); c.noRanges == nil {
			_, field := rangeField(s.Encoder, form.Mapping, column(plan.Columns, plan.Job.PageBy))
			c.mayIgnore = c.mayIgnore || field["ignore_above"] != nil || field["ignore_malformed"] != nil || form.Settings.Text("index.mapping.ignore_malformed") == "true"
		}
	}
	if s.bodies && plan.Synthetic {
		warnf(plan, "the index has a synthetic _source, which is not what was sent to it, so documents are compared by their stamps, and an edit by hand is not found")
	}
	if c.noRanges == nil && plan.Fields[column(plan.Columns, plan.Job.PageBy).Name] == "" {
		c.noRanges = errUnsearchable(plan.Job.PageBy)
	}
	return nil
}
