package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// Commits is the history of a query's tables, as source.Relation describes it.
type Commits interface {
	Touched(ctx context.Context, since source.Since) (source.Touched, error)
	Follows(ctx context.Context, query source.Explained, pageBy sqltype.Column, value string) map[string]error
	Furthest(ctx context.Context, version run.Version) run.Version
	Continues(ctx context.Context, before, now map[string]string) error
}

// doubt is why a run compares everything. It is no failure.
type doubt string

func (d doubt) Error() string { return string(d) }

// asDoubt turns an error into a doubt, so that the run compares everything instead of failing. A cancellation
// stays an error.
func asDoubt(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return doubt(run.Clip(err.Error(), 500))
}

// explained is the version of a query's result, or else why it has none.
type explained struct {
	source.Explained
	err error
}

var errNoShortcut = errors.New("the run follows no commits")

// explain asks for the query's version in the background, and returns a function that waits for the answer.
// A run that wants no version still gets the query's origin, if the job has a cursor.
func (e *Env) explain(ctx context.Context, request run.Request, wanted bool) (await func() explained) {
	var answer explained
	done := make(chan struct{})
	go func() {
		defer close(done)
		lasts, _ := request.Job.ShortcutsLast()
		if lasts == 0 || (!wanted && request.Job.Cursor == nil) {
			answer.err = errNoShortcut
			return
		}
		answer.Explained, answer.err = e.Servers.Explain(ctx, request.Job)
		if !wanted {
			answer.err = cmp.Or(answer.err, errNoShortcut)
		}
	}()
	return func() explained {
		<-done
		return answer
	}
}

// isUnchanged reports whether the index was made from the query's result as it is now.
func (c chooser) isUnchanged() bool {
	mark := c.mark()
	return mark != nil && mark.From.Equal(c.query.Version) && mark.To.Equal(c.query.Version)
}

// mark returns the job's mark, if that can be compared with the query's version.
func (c chooser) mark() *run.Mark {
	if mark := c.owner.Mark; mark != nil && c.query.err == nil && mark.Job == c.markDigest {
		return mark
	}
	return nil
}

// whyNoMark says what a job without a cursor lacks to follow commits.
func (c chooser) whyNoMark() doubt {
	switch {
	case c.query.err != nil:
		return doubt(run.Clip(c.query.err.Error(), 500) + ", and the job has no cursor")
	case c.plan.Empty:
		return "the index is empty"
	case c.owner.Mark != nil:
		return "the job or its query's columns have changed since the last run"
	case c.plan.Piped:
		return "no run has recorded which commits the index holds, which none does while a pipeline drops rows"
	}
	return "no run has recorded which commits the index holds"
}

// nothing makes the run an idle one.
func (c chooser) nothing(ctx context.Context, because string) (err error) {
	idle := &run.Idle{Rows: c.owner.Mark.Rows, Foreign: c.foreign}
	if c.hasCursor() {
		c.plan.NextCursor, idle.Rows = &c.owner.Cursor.Value, 0
		if bounds, err := c.pastCursor(); err == nil && c.plan.CanFilter(run.Scope{bounds}) {
			if idle.Rows, err = c.stored.Count(ctx, c.stored.inside(run.Scope{bounds})); err != nil {
				return err
			}
		}
	}
	c.plan.Idle = idle
	c.say(run.ComparedNothing, because)
	return nil
}

func noNewCommit(version run.Version) string {
	if tables := slices.Sorted(maps.Keys(version.Tables)); len(tables) == 1 {
		return tables[0] + " has no new commit"
	}
	return fmt.Sprintf("none of the query's %d tables has a new commit", len(version.Tables))
}

// touchedRows narrows the run to the ranges of page_by that new commits touched, and those of the owed rows.
func (c chooser) touchedRows(ctx context.Context) (err error) {
	since := source.Since{Mark: *c.mark(), Now: c.query.Explained, NoRanges: c.noRanges}
	if since.Mark.From.Digest == "" {
		return errNoOrigin
	}
	if since.Mark.From.Digest != since.Now.Digest {
		return errRedefined + ", or the time that the query reads has moved on"
	}
	if c.noRanges == nil {
		since.PageBy = column(c.plan.Columns, c.plan.Job.PageBy)
	}
	owedIDs, err := c.placeOwed(ctx, &since)
	if err != nil {
		return err
	}
	touched, err := c.source.Touched(ctx, since)
	if err != nil {
		return asDoubt(ctx, err)
	}
	if len(touched.Tables)+len(c.owed) == 0 && !c.untidy {
		return c.nothing(ctx, "the new commits changed no row")
	}
	if c.noRanges != nil || c.plan.Empty {
		return doubt("the last run was cut short, or left the index empty")
	}
	bounds := run.Range{Column: since.PageBy.Name, Among: touched.Spans, Nulls: run.AndNulls}
	if len(touched.Spans) == 0 {
		bounds.Nulls = run.OnlyNulls
	}
	untouched, err := c.countUntouched(ctx, bounds, owedIDs)
	if err != nil { // the index may refuse a bound that its field cannot hold
		return asDoubt(ctx, err)
	}
	c.plan.Scope, c.plan.Untouched = run.Scope{bounds}, untouched
	cause := "rejected rows are tried again"
	switch tables := strings.Join(touched.Tables, " and "); {
	case len(touched.Tables) == 1:
		cause = tables + " has a new commit"
	case len(touched.Tables) > 1:
		cause = tables + " have new commits"
	}
	c.say(run.ComparedRanges, cause+"; the run covers "+run.Clip(bounds.String(), 200))
	return nil
}

// placeOwed adds the owed rows' values of page_by to what is compared, and returns their ids.
func (c chooser) placeOwed(ctx context.Context, since *source.Since) (ids []string, err error) {
	if len(c.owed) == 0 {
		return nil, nil
	}
	if c.noRanges != nil {
		return nil, doubt("rejected rows are tried again, and " + c.noRanges.Error())
	}
	for letter, err := range c.deadLetters.Places(ctx) {
		switch {
		case err != nil:
			return nil, err
		case letter.Place == nil || letter.Place.Column != c.plan.Job.PageBy || len(ids) == maxOwedKeys:
			return nil, doubt("rejected rows are tried again, and their dead letters do not say where they are")
		case letter.Place.Value != nil:
			since.Also = append(since.Also, *letter.Place.Value)
		}
		ids = append(ids, letter.ID)
	}
	return ids, nil
}

// countUntouched counts the documents outside a range. It returns a doubt if some of them may need to change.
func (c chooser) countUntouched(ctx context.Context, bounds run.Range, owedIDs []string) (*run.Untouched, error) {
	outside := c.stored.outside(run.Scope{bounds})
	doubtful := map[doubt]index.Query{}
	if len(owedIDs) > 0 {
		doubtful["a rejected row's id has a document in another range of "+doubt(bounds.Column)] = index.All(outside, index.WithIDs(owedIDs))
	}
	if c.mayIgnore {
		doubtful["some documents have no "+doubt(bounds.Column)+", which the index cannot tell from one that it ignores"] = c.stored.inside(run.Scope{{Column: bounds.Column, Nulls: run.OnlyNulls}})
	}
	for _, d := range slices.Sorted(maps.Keys(doubtful)) {
		if found, err := c.stored.Count(ctx, doubtful[d]); err != nil {
			return nil, err
		} else if found > 0 {
			return nil, d
		}
	}
	documents, err := c.stored.Count(ctx, outside)
	// After a sweep only a rejected row's document is left over, and that is inside the range.
	if err != nil || c.plan.DeletesMissing() {
		return &run.Untouched{Documents: documents}, err
	}
	own, err := c.stored.Count(ctx, c.stored.own)
	return &run.Untouched{Documents: documents, Leftover: max(own-c.owner.Mark.Rows, 0)}, err
}

var errNoPageBy = errors.New("the job has no page_by")

func errUnsearchable(pageBy string) error {
	return fmt.Errorf("the index cannot search %s by range", pageBy)
}

// NoRanges returns why a job's runs cannot be narrowed to ranges of page_by in an index with some mapping, or nil.
// Narrowing needs the index to divide documents into ranges exactly as Trino divides rows: a document in the wrong
// range would be deleted as having no row, or be skipped.
func NoRanges(plan run.Plan, encoder *document.Encoder, mapping document.Mapping) error {
	j := plan.Job
	if j.PageBy == "" {
		return errNoPageBy
	}
	pageBy := column(plan.Columns, j.PageBy)
	_, field := rangeField(encoder, mapping, pageBy)
	exact := []string{"long"}
	switch kind := pageBy.Type.Kind; {
	case kind == sqltype.Varchar:
		exact = []string{"keyword"}
	case kind == sqltype.Timestamp && j.Logstash != nil: // its zone may be another than the job's
		exact = nil
	case kind.IsTemporal():
		exact = []string{"date", "date_nanos"}
	case kind == sqltype.Decimal && pageBy.Type.Precision <= 15:
		exact = []string{"double"}
	case kind == sqltype.Decimal:
		exact = nil
	case kind != sqltype.BigInt:
		exact = append(exact, "integer", map[sqltype.Kind]string{sqltype.TinyInt: "byte", sqltype.SmallInt: "short", sqltype.Integer: "integer"}[kind])
	}
	switch {
	case !encoder.KeepsSeconds(pageBy.Name):
		return fmt.Errorf("the date format of %s in the index is too coarse to part its values", pageBy.Name)
	case field == nil:
		return errUnsearchable(pageBy.Name)
	case !slices.Contains(exact, field.Type()) || field["null_value"] != nil:
		return fmt.Errorf("the index, which maps %s as %s, may not keep its values exactly", pageBy.Name, field.Type())
	case plan.Piped:
		return fmt.Errorf("an ingest pipeline may change %s", pageBy.Name)
	case plan.Sharing != nil && len(plan.Sharing.Partners) > 1:
		return errors.New("another job merges into the same documents")
	}
	return nil
}
