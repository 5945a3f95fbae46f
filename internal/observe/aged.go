package observe

import (
	"context"
	"maps"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/decide"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// observeAges finds which of the job's indices take no writes, and what the record knows of them.
func (o *Observer) observeAges(home *target.Index) {
	facts := &o.Facts
	closedSums := slices.Collect(maps.Values(o.Layout.ClosedSums()))
	facts.Index.Aged = run.Aged{Ages: o.Layout.Ages(), ClosedSum: bucket.Sum(closedSums)}
	facts.Record.Behind = home.Record.Ageing.Behind
	facts.Record.Closed = home.Record.Ageing.Closed
	facts.Closed = nil
	for _, name := range target.ClosedAmong(facts.Index.Aged.Ages) {
		facts.Closed = append(facts.Closed, decide.Closed{Name: name})
	}
}

// observeClosed sums up the rows of the closed indices, once. No search shows which of their documents have lost their
// rows, so a run sums all of those rows, however few others it reads.
func (o *Observer) observeClosed(ctx context.Context) error {
	facts := &o.Facts
	if len(facts.Closed) == 0 || facts.Closed[0].Compared || o.request.PreviewOnly {
		return nil
	}
	j, names := o.request.Job, target.ClosedAmong(facts.Index.Aged.Ages)
	sums, err := o.Conn.SumsOf(ctx, names)
	if err != nil {
		return err
	}
	var marked map[string]bool
	// An index with no live row counts as right if the job keeps documents, unless a marked row's should go from it.
	keepsDocuments := decide.Missing(j, facts.Record.Exclusive) == run.KeepMissing
	someHaveNoRow := len(sums) < len(names)
	if j.DeletedWhen != "" && keepsDocuments && someHaveNoRow {
		if marked, err = o.Conn.MarkedAmong(ctx, names); err != nil {
			return err
		}
	}
	for i, closed := range facts.Closed {
		rows := sums[closed.Name]
		documents, known := o.Layout.ClosedSums()[closed.Name]
		facts.Closed[i] = decide.Closed{
			Name: closed.Name, Compared: true, Rows: rows.Rows, Agrees: known && documents == rows, HasMarked: marked[closed.Name],
		}
	}
	return nil
}
