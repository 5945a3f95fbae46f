package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// Since asks what may differ between an index and a query.
type Since struct {
	Mark run.Mark
	Now  Explained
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

// Touched returns the values of page_by that the commits since a mark may have changed rows at.
// Where that cannot be told for certain, the error says why.
func (r *Relation) Touched(ctx context.Context, since Since) (touched Touched, err error) {
	p := prober{r, since.Now, since.PageBy}
	var changes []change
	var extents []extent
	for _, name := range slices.Sorted(maps.Keys(since.Now.Tables)) {
		h := history{icebergTable{r.client, name}, since.Mark.From.Tables[name], since.Mark.To.Tables[name], since.Now.Tables[name]}
		commits, err := h.newCommits(ctx)
		if err == nil && !slices.ContainsFunc(commits, commit.changesRows) {
			continue
		}
		c := change{table: name}
		if err = cmp.Or(since.NoRanges, err); err == nil {
			c.column, err = p.guess(ctx, name)
		}
		if err == nil {
			c.extents, err = h.extents(ctx, commits, c.column)
		}
		if err != nil {
			return touched, fmt.Errorf("%s has a new commit, and %w", name, err)
		}
		touched.Tables, changes, extents = append(touched.Tables, name), append(changes, c), append(extents, c.extents...)
	}
	also, err := extentsAt(since.Also, since.PageBy.Type)
	if err != nil {
		return touched, err
	}
	if touched.Spans = spansOf(append(extents, also...), since.PageBy.Type, r.client.zone); len(changes) > 0 {
		if err := p.prove(ctx, touched.Spans, changes); err != nil {
			return touched, fmt.Errorf("%s has a new commit, and %w", touched.Tables[0], err)
		}
	}
	return touched, nil
}

// Follows says, for each of a query's tables, why a commit that touched only one value of page_by would not narrow
// a run. A table's error is nil if such a commit would narrow it.
func (r *Relation) Follows(ctx context.Context, query Explained, pageBy sqltype.Column, value string) map[string]error {
	p, obstacles := prober{r, query, pageBy}, map[string]error{}
	try := func(t icebergTable) error {
		column, err := p.guess(ctx, t.name)
		if err != nil {
			return err
		}
		if err := r.client.query(ctx, "SELECT count(data_file) FROM "+t.sql("$entries")+" WHERE EXISTS (SELECT 1 FROM "+t.sql("$snapshots")+")", func([]any) error { return nil }); err != nil {
			return t.unreadable(err)
		}
		extents, err := extentsAt([]string{value}, pageBy.Type)
		if err != nil {
			return err
		}
		return p.prove(ctx, spansOf(extents, pageBy.Type, r.client.zone), []change{{t.name, column, extents}})
	}
	for name := range query.Tables {
		obstacles[name] = try(icebergTable{r.client, name})
	}
	return obstacles
}

// Furthest returns version with each table moved on to the last commit that followed its snapshot, if there is one. A
// table that seems unchanged during a run may have had a commit that was rolled back.
func (r *Relation) Furthest(ctx context.Context, version run.Version) run.Version {
	version.Tables = maps.Clone(version.Tables)
	for name, snapshot := range version.Tables {
		// A user who may not read the metadata must still get the runs that read nothing.
		if commits, _ := (icebergTable{r.client, name}).after(ctx, snapshot); len(commits) > 0 {
			version.Tables[name] = slices.MaxFunc(commits, func(a, b commit) int { return a.rank - b.rank }).id
		}
	}
	return version
}

// history is a table, its snapshots before and after the last run, and the one that it has now.
type history struct {
	icebergTable
	from, to, now string
}

func (h history) newCommits(ctx context.Context) ([]commit, error) {
	if h.from == h.to && h.from == h.now {
		return nil, nil
	}
	commits, err := h.after(ctx, h.from)
	follows := func(id string) bool {
		return id == h.from || slices.ContainsFunc(commits, func(c commit) bool { return c.id == id })
	}
	if err == nil && (!follows(h.to) || !follows(h.now)) {
		err = errors.New("its history does not lead there from the last run's snapshot: it was rolled back or made again, or snapshots have expired")
	}
	return commits, err
}

// extents returns where in a column some commits added or deleted rows.
func (h history) extents(ctx context.Context, commits []commit, column tableColumn) ([]extent, error) {
	files, err := h.files(ctx, commits, column)
	if err != nil || len(files.unbounded) == 0 {
		return files.extents, err
	}
	// Rows that a compaction has moved, or that came and went during the last run, are at neither end of the history.
	compacted := slices.ContainsFunc(commits, func(c commit) bool { return c.operation == "replace" })
	if compacted || h.to != h.from || len(files.unbounded) > maxUnboundedFiles {
		return nil, fmt.Errorf("its files have no bounds for %s", column.Name)
	}
	err = h.measure(ctx, &files, column, h.from, h.now)
	return files.extents, err
}
