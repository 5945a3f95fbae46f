package apply

import (
	"context"
	"regexp"

	"trino2es/internal/bucket"
	"trino2es/internal/changes"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/report"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Finish makes the documents searchable, and then does what must wait until everything is acknowledged: it restores
// settings, stores the job's position and, after a rebuild, moves the aliases.
func Finish(ctx context.Context, env *connect.Env, plan run.Plan, counts run.Counts, effect run.Effect) (run.Closing, error) {
	if plan.Index.Name == "" {
		return run.Closing{}, nil
	}
	conn, err := env.Open(plan)
	if err != nil {
		return run.Closing{}, err
	}
	defer conn.Close()
	f := finisher{conn: conn, plan: plan, counts: counts, effect: effect, documents: conn.Stored(plan.Index)}
	if err := f.finish(ctx); err != nil {
		return run.Closing{}, err
	}
	return f.closing, nil
}

type finisher struct {
	conn      *connect.Conn
	plan      run.Plan
	counts    run.Counts
	effect    run.Effect
	documents connect.Stored
	closing   run.Closing
}

func (f *finisher) finish(ctx context.Context) error {
	home, err := f.conn.Home(ctx, f.plan.Index)
	if err != nil {
		return err
	}
	if f.plan.Index.Split {
		if err := f.noteAgeing(ctx, home); err != nil {
			return err
		}
	}
	if f.closing.Untouched, err = f.untouchedRows(ctx); err != nil {
		return err
	}
	if f.plan.Read.Rows == run.TouchedRows { // searches miss closed indices, so their unread rows are added
		f.closing.Untouched += max(f.plan.Index.Aged.Unseen-f.counts.Unseen, 0)
	}
	// From here on the counts are of the whole query.
	f.counts.Add(run.Counts{Rows: f.closing.Untouched, Unchanged: f.closing.Untouched})
	f.closing.Left = decide.LeftWrong(f.plan, f.counts)
	if f.plan.Writes() {
		err = f.conclude(ctx, home)
	} else {
		err = f.inspect(ctx)
	}
	if err != nil {
		return err
	}
	f.conn.Metrics.Rows(f.plan.Job.Name, run.Counts{Unchanged: f.closing.Untouched})
	f.warnOfVolatileColumn()
	return nil
}

// inspect finds what is wrong with the documents as they now are.
func (f *finisher) inspect(ctx context.Context) (err error) {
	if f.closing.Flaws, err = f.documents.Ignored(ctx); err != nil {
		return err
	}
	return f.countForeign(ctx)
}

// untouchedRows returns how many rows lie outside the scope that commits led to: the documents outside it, less
// those that have outlived their rows.
func (f *finisher) untouchedRows(ctx context.Context) (int64, error) {
	read := f.plan.Read
	if read.Kept == 0 {
		return read.Unread, nil
	}
	if err := f.documents.Refresh(ctx); err != nil {
		return 0, err
	}
	inside, err := f.documents.Count(ctx, f.documents.Inside(read.Scope))
	keptInside := max(inside-f.counts.Found(), 0)
	keptOutside := max(read.Kept-keptInside, 0)
	return max(read.Unread-keptOutside, 0), err
}

func (f *finisher) conclude(ctx context.Context, home *target.Index) error {
	plan := f.plan
	ending := changes.Ending{Source: f.conn.Source, Plan: plan, Counts: f.counts, JobDigest: f.conn.Set.Digest(), Explain: f.conn.Explain}
	stored := home.Record.Jobs[plan.Job.Name].Position
	position, err := ending.Position(ctx, stored)
	if err != nil {
		return err
	}
	after, err := f.tally(ctx)
	if err != nil {
		return err
	}
	if position.BeforeRead.FixesRows() {
		confirmed, err := f.confirms(ctx, stored)
		if err != nil {
			return err
		}
		position.Unconfirmed = !confirmed
	}
	rejected, err := f.settleDeadLetters(ctx)
	if err != nil {
		return err
	}
	if err := home.RestoreSettings(ctx); err != nil {
		return err
	}
	if err := requireSamePipelines(ctx, f.conn, plan, home); err != nil {
		return err
	}
	if err := f.inspect(ctx); err != nil {
		return err
	}
	f.record(&home.Record, position, after, rejected)
	asOf := report.AsOf(plan, f.counts, f.closing).AsOf
	isStuck := !asOf.Equal(plan.Next.AsOf)
	home.NoteAsOf(plan.Job.Name, asOf, isStuck)
	if plan.Write.To != run.Generation {
		return home.Save(ctx)
	}
	swap := target.Swap{Documents: after.Rows, Rejected: rejected, Request: plan.Request}
	f.closing.Warnings, err = f.conn.Set.Serve(ctx, home, swap)
	return err
}

// tally returns the fingerprint of our documents, and fails if some that were acknowledged are not there.
func (f *finisher) tally(ctx context.Context) (bucket.Fingerprint, error) {
	if err := f.documents.Refresh(ctx); err != nil {
		return bucket.Fingerprint{}, err
	}
	after, err := target.Tally(ctx, f.documents, f.plan.Write.TracksEffect)
	expected := f.plan.Index.Before.Rows + f.effect.Net
	if err == nil && after.Rows < expected {
		err = fault.Permanentf("%s has %d of our documents where %d were acknowledged: something else deleted some "+
			"during the run, or a pipeline removes their field trino2es", f.plan.Index.Name, after.Rows, expected)
	}
	return after, err
}

// settleDeadLetters clears those of rows that have gone in or are gone, and returns the key hashes of the rest.
func (f *finisher) settleDeadLetters(ctx context.Context) (rejected []int32, err error) {
	deadLetters := f.conn.DeadLetters()
	// A row that still fails makes its bucket differ, so its dead letter has been renewed.
	if f.plan.Index.HasDeadLetters && f.plan.Read.CoversRejected() {
		if err := deadLetters.Clear(ctx, f.plan.RunID, nil); err != nil {
			return nil, err
		}
	}
	if rejected, err = deadLetters.KeyHashes(ctx); err != nil || len(rejected) == 0 {
		return nil, err
	}
	f.closing.Owed, err = deadLetters.Count(ctx)
	return rejected, err
}

// record stores what lets the job's next run go on from here. after is the fingerprint of our documents now.
func (f *finisher) record(r *target.Record, position run.Position, after bucket.Fingerprint, rejected []int32) {
	plan, left := f.plan, f.closing.Left
	stored := r.Jobs[plan.Job.Name].Position
	readAll := plan.Read.Rows == run.AllRows
	hasShortcut := position.Cursor != nil || position.BeforeRead.FixesRows()

	// Anything else that wrote meanwhile, such as a worker that woke late, must not become part of a checksum.
	expected := bucket.Sum([]bucket.Fingerprint{plan.Index.Before, f.effect.Sums})
	undisturbed := plan.Write.TracksEffect && after == expected
	if undisturbed {
		r.CarryChecksums(plan.Index.Before, after)
	}
	isKnownRight := undisturbed && (plan.Index.Intact || readAll)
	if isKnownRight && (hasShortcut || plan.RowsMove()) {
		position.Checksum = run.NewChecksum(plan.Index.Aged.With(after), rejected)
	}
	if f.mayHaveMissedNewerRows() && position.Checksum != stored.Checksum {
		position.Checksum = run.Checksum{}
	}
	// A comparison whose deletes are still to come has not made the index right.
	owesDeletes := left > 0 && plan.Delete.Missing != run.ReportMissing
	if hasShortcut && readAll && !owesDeletes {
		position.ComparedAll = plan.Began
	}

	r.Edit(plan.Job.Name, func(owner *target.Owner) {
		owner.Position = position
		owner.Extras = left
		owner.Keeps = plan.KeepsMissing() || (owner.Keeps && !readAll)
		// No row's document has a former field any more, so others may use its name.
		if readAll && len(rejected) == 0 {
			owner.Fields = run.Union(f.conn.Encoder.Fields())
		}
		if plan.Read.Rows != run.RejectedRows && !plan.IsRanged() {
			owner.NoteSuccess()
		}
	})
}

// mayHaveMissedNewerRows reports whether the run's range may have had only the older rows of a key. The cursor has passed
// the newer ones, and would never put them back.
func (f *finisher) mayHaveMissedNewerRows() bool {
	j := f.plan.Job
	return j.Cursor != nil && f.plan.IsRanged() && !keyHasOneValue(j, f.conn.Encoder.Key())
}

// volatile matches a call of a function whose result differs from run to run.
var volatile = regexp.MustCompile(`(?i)\b(now|rand|random|uuid|shuffle)\s*\(|` +
	`\b(current_timestamp|current_time|localtimestamp|localtime)\b`)

func (f *finisher) warnOfVolatileColumn() {
	read := f.plan.Read
	countsAll := len(read.Scope) == 0 || read.Rows == run.TouchedRows
	rewroteAll := countsAll && !f.plan.Index.Empty && f.counts.Written > 0 && f.counts.Unchanged == 0
	call := volatile.FindStringSubmatch(f.plan.Job.Query)
	if rewroteAll && call != nil {
		f.closing.Warnings = append(f.closing.Warnings,
			"every row was written; if a column comes from "+call[1]+call[2]+", it differs in each run and always will be")
	}
}

// countForeign counts other writers' documents: in the given range if there is one, and otherwise wherever they are.
func (f *finisher) countForeign(ctx context.Context) (err error) {
	var scope run.Scope
	if f.plan.IsRanged() {
		scope = f.plan.Read.Scope
	}
	if !f.plan.Index.CanFilter(scope) {
		return nil
	}
	foreign := index.All(index.Foreign(), f.documents.Filter(scope))
	if f.closing.Foreign, err = f.documents.Count(ctx, foreign); err != nil {
		return err
	}
	if f.closing.Foreign == 0 || !f.plan.Write.ComparesBodies {
		return nil
	}
	hits, err := f.documents.Sample(ctx, foreign, run.MaxSamples, false)
	for _, hit := range hits {
		f.closing.ForeignSamples = append(f.closing.ForeignSamples, hit.ID)
	}
	return err
}
