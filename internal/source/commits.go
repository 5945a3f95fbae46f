package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/run"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// Since asks what may differ between an index and a query.
type Since struct {
	// From and To are the tables' snapshots before and after the last run's reads.
	From, To map[string]string
	Now      Explained
	// PageBy is the column whose ranges to find. Where there is none to go by, NoRanges says why.
	PageBy   sqltype.Column
	NoRanges error
	// Also are more values of PageBy to compare.
	Also []string
}

// Touched is what may differ.
type Touched struct {
	// Tables are those with a new commit that changed rows.
	Tables []string
	// Spans are in order, and apart. Rows with NULL may always differ too.
	Spans []run.Span
}

// Touched returns the values of page_by that the commits since the last run may have changed rows at.
// Where that cannot be told for certain, the error says why.
func (r *Relation) Touched(ctx context.Context, since Since) (touched Touched, err error) {
	p := prober{relation: r, query: since.Now, pageBy: since.PageBy}
	var changes []change
	var bounds []versioned.Bounds
	for _, name := range slices.Sorted(maps.Keys(since.Now.Tables)) {
		c, err := p.changeOf(ctx, name, since)
		if err != nil {
			return touched, fmt.Errorf("%s has a new commit, and %w", name, err)
		}
		if c != nil {
			touched.Tables = append(touched.Tables, name)
			changes = append(changes, *c)
			bounds = append(bounds, c.bounds...)
		}
	}
	also, err := boundsAt(since.Also, since.PageBy.Type)
	if err != nil {
		return touched, err
	}
	touched.Spans = spansOf(append(bounds, also...), since.PageBy.Type, r.client.zone)
	if len(changes) == 0 {
		return touched, nil
	}
	if err := p.prove(ctx, touched.Spans, changes); err != nil {
		return touched, fmt.Errorf("%s has a new commit, and %w", touched.Tables[0], err)
	}
	return touched, nil
}

// changeOf returns where new commits touched a table, or nil if none changed its rows.
func (p prober) changeOf(ctx context.Context, table string, since Since) (*change, error) {
	history := versioned.History{From: since.From[table], To: since.To[table], Now: since.Now.Tables[table]}
	commits, err := p.relation.client.table(table).Changes(ctx, history)
	if err == nil && commits == nil {
		return nil, nil
	}
	if err := cmp.Or(since.NoRanges, err); err != nil {
		return nil, err
	}
	column, err := p.guess(ctx, table)
	if err != nil {
		return nil, err
	}
	bounds, err := commits.Bounds(ctx, column)
	if err != nil {
		return nil, err
	}
	return &change{table: table, column: column, bounds: bounds}, nil
}

// Follows says, for each of a query's tables, why a commit that touched only one value of page_by would not narrow
// a run. A table's error is nil if such a commit would narrow it.
func (r *Relation) Follows(ctx context.Context, query Explained, pageBy sqltype.Column, value string) map[string]error {
	p := prober{relation: r, query: query, pageBy: pageBy}
	obstacles := map[string]error{}
	for name := range query.Tables {
		obstacles[name] = p.tryCommitAt(ctx, name, value)
	}
	return obstacles
}

// tryCommitAt fails unless a commit to a table, at one value of page_by, would narrow a run.
func (p prober) tryCommitAt(ctx context.Context, table, value string) error {
	client := p.relation.client
	column, err := p.guess(ctx, table)
	if err != nil {
		return err
	}
	if err := client.table(table).CheckHistory(ctx); err != nil {
		return err
	}
	bounds, err := boundsAt([]string{value}, p.pageBy.Type)
	if err != nil {
		return err
	}
	return p.prove(ctx, spansOf(bounds, p.pageBy.Type, client.zone), []change{{table: table, column: column, bounds: bounds}})
}

// Furthest moves each table's snapshot on to the last commit that followed it, if there is one. A table that seems
// unchanged during a run may have had a commit that was rolled back.
func (r *Relation) Furthest(ctx context.Context, snapshots map[string]string) map[string]string {
	furthest := maps.Clone(snapshots)
	for name, snapshot := range snapshots {
		// A user who may not read the metadata must still get the runs that read nothing.
		if latest, err := r.client.table(name).Latest(ctx, snapshot); err == nil {
			furthest[name] = latest
		}
	}
	return furthest
}

// Continues fails unless each table has come from its snapshot in before to that in now by commits alone.
func (r *Relation) Continues(ctx context.Context, before, now map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if before[name] == now[name] {
			continue
		}
		descends, err := r.client.table(name).Descends(ctx, before[name], now[name])
		if err != nil {
			return err
		}
		if !descends {
			return fmt.Errorf("the history of %s does not lead from the last run's snapshot to its current one: "+
				"it was rolled back or made again, or nothing is left of that snapshot", name)
		}
	}
	return nil
}
