package observe

import (
	"context"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Index observes the indices of a layout. A run calls it again once it has made the layout's changes.
func (o *Observer) Index(ctx context.Context, layout *target.Layout) error {
	facts := &o.Facts
	o.Layout = layout
	facts.Index = run.Index{Naming: facts.Index.Naming, Empty: true}
	facts.Encoding = run.Encoding{}
	pipelines, err := o.Conn.Set.Pipelines(ctx, nil)
	if err != nil {
		return err
	}
	facts.Index.Piped = pipelines != ""

	if layout.Home != nil {
		if err := o.observeDocuments(ctx, layout.Home); err != nil {
			return err
		}
	}
	if err := o.includeMembers(ctx); err != nil {
		return err
	}
	var fitWarnings []string
	if layout.Home != nil {
		if fitWarnings, err = o.observeDefinitions(ctx); err != nil {
			return err
		}
		if err := o.observeRecord(ctx, layout.Home); err != nil {
			return err
		}
	}
	facts.Setup = layout.Setup()
	facts.Rebuild = layout.Rebuild
	facts.Clones = layout.Clones
	facts.Refusals = layout.Refusals()
	facts.Flaws = layout.Flaws()
	facts.Warnings = slices.Concat(o.queryWarnings, layout.Warnings(), fitWarnings)
	return nil
}

func (o *Observer) observeDocuments(ctx context.Context, home *target.Index) (err error) {
	j, facts, x := o.request.Job, &o.Facts, &o.Facts.Index
	x.Name = home.Name
	x.UUID = home.UUID()
	x.Sharing = home.Record.Sharing(j.Name)
	if facts.Rejected, err = o.Conn.DeadLetters().KeyHashes(ctx); err != nil {
		return err
	}
	x.HasDeadLetters = len(facts.Rejected) > 0

	documents := o.Conn.Stored(*x)
	if err := documents.Refresh(ctx); err != nil {
		return err
	}
	facts.Record.HasChecksums = home.Record.HasChecksums()
	if x.Before, err = target.Tally(ctx, documents, decide.NeedsChecksum(o.request, *facts)); err != nil {
		return err
	}
	o.observeAges(home)
	x.Intact = home.Record.Jobs[j.Name].Position.Checksum == run.NewChecksum(x.Aged.With(x.Before), facts.Rejected)
	if x.Foreign, err = documents.Count(ctx, index.Foreign()); err != nil {
		return err
	}
	x.Empty = x.Before.Rows+x.Foreign == 0 && len(facts.Closed) == 0
	if x.Foreign == 0 {
		return nil
	}
	return o.observeForeign(ctx, home, documents)
}

// observeForeign finds whether another writer's documents may be those of the job's rows.
func (o *Observer) observeForeign(ctx context.Context, home *target.Index, documents connect.Stored) error {
	x := &o.Facts.Index
	if scheme, inherits := o.style.IDs.(target.InheritedIDs); inherits && x.Before.Rows == 0 {
		if err := o.Conn.Set.CheckInherited(ctx, home, scheme); err != nil {
			return err
		}
	}
	switch {
	case !o.Conn.Encoder.IDs.AreCustom(): // no other writer has used such ids
		return nil
	case o.request.Job.Routing != "":
		x.ForeignCopies = true
		return nil
	}
	routed, err := documents.Count(ctx, index.All(index.Foreign(), index.Routed()))
	x.ForeignCopies = routed > 0
	return err
}

// includeMembers adds the indices that the rows call for to the layout, if the run must read every row anyway. The
// plan then covers those that are adopted. Otherwise the run includes them once it has found rows to write.
func (o *Observer) includeMembers(ctx context.Context) (err error) {
	x := o.Facts.Index
	if !x.Split || x.Intact || o.request.PreviewOnly {
		return nil
	}
	if o.indexNames == nil {
		if o.indexNames, err = o.Conn.IndexNames(ctx, o.Facts.GivenRange); err != nil {
			return err
		}
	}
	return o.Conn.Set.Include(ctx, o.Layout, o.indexNames)
}

// observeDefinitions finds what the mappings and settings allow, across all the indices that hold the job's documents.
func (o *Observer) observeDefinitions(ctx context.Context) (warnings []string, err error) {
	j, x, encoding, encoder := o.request.Job, &o.Facts.Index, &o.Facts.Encoding, o.Conn.Encoder
	fit, err := o.Conn.Set.Fit(ctx, o.Layout)
	if err != nil {
		return nil, err
	}
	encoder.UseFormats(fit.Formats)
	encoding.Formats = fit.Formats
	x.Lenient = fit.Lenient
	o.narrow = fit.Narrow

	var definitions []index.Definition
	for _, form := range o.Layout.Forms() {
		definitions = append(definitions, form.Definition)
		pipelines, err := o.Conn.Set.Pipelines(ctx, form)
		if err != nil {
			return nil, err
		}
		x.Piped = x.Piped || pipelines != ""
		withheld, err := target.Withheld(form.Info, j, encoder.Fields())
		if err != nil {
			return nil, err
		}
		encoding.Withheld = append(encoding.Withheld, withheld...)
		encoding.Synthetic = encoding.Synthetic || target.IsSynthetic(form.Info)
		unstored, err := o.Conn.Set.CheckVectors(form)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, unstored...)
	}
	encoding.Withheld = run.Union(encoding.Withheld)
	o.observeFields(definitions)
	warnings = slices.Concat(fit.Unwritable, run.Union(warnings))

	if x.Empty { // while it is still cheap to choose another mapping
		return append(warnings, fit.Rounded...), nil
	}
	return warnings, nil
}

// observeRecord finds what follows from the job's past in the index.
func (o *Observer) observeRecord(ctx context.Context, home *target.Index) (err error) {
	j, facts, set := o.request.Job, &o.Facts, o.Conn.Set
	if j.Merge {
		facts.Encoding.Former = set.Former(home)
	}
	hasNoDocument := facts.Index.Before.Rows == 0 && len(facts.Closed) == 0
	if facts.Encoding.PipelineEdit, err = set.NotePipelines(ctx, home, hasNoDocument); err != nil {
		return err
	}
	o.Conn.Encoder.PipelineEdit = facts.Encoding.PipelineEdit

	owner, record := home.Record.Jobs[j.Name], &facts.Record
	record.Position = owner.Position
	facts.Index.AsOf = owner.AsOf
	record.JobDigest = set.Digest()
	record.Extras = owner.Extras
	record.Keeps = owner.Keeps
	record.Unrestored = home.Record.Restore != nil
	facts.LossesUnknown = !o.narrow.IsMeasured(owner.Excess)
	if j.DeleteMissing == nil {
		if record.Exclusive, err = set.IsExclusive(ctx, home); err != nil {
			return err
		}
	}
	if !o.request.KeepsMissing() {
		facts.Abandoned, err = set.Abandoned(ctx)
	}
	return err
}
