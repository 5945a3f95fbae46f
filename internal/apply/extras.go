package apply

import (
	"context"
	"errors"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/connect"
	"trino2es/internal/decide"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// scanKeys is how many keys one query sorts. It sorts more if max_scans allows too few queries.
const scanKeys = 5_000_000

// FindExtras counts the documents in the run's scope that no row calls for, and deletes nothing. counts are those of
// all the run's pages. The workflow then asks decide.Guard; if that will fail the run, the record says so first.
func FindExtras(ctx context.Context, env *connect.Env, plan run.Plan, counts run.Counts) (run.Extras, error) {
	if plan.Index.Name == "" {
		return run.Extras{}, nil
	}
	conn, err := env.Open(plan)
	if err != nil {
		return run.Extras{}, err
	}
	defer conn.Close()
	extras, err := newExtraFinder(conn, plan).find(ctx, counts)
	if errors.Is(err, errKeyElsewhere) {
		return run.Extras{Doubt: "a key that the new commits led to has a document among those that they did not lead to"}, nil
	}
	if err != nil {
		return run.Extras{}, err
	}
	if extras.Count > extras.Marked {
		if err := requireStillExclusive(ctx, conn, plan); err != nil {
			return run.Extras{}, err
		}
	}
	extras.AtVersion = conn.StaysAtVersion(ctx, plan)
	extras.Limit = decide.DeleteLimit(plan, counts, extras.Documents)
	// The run will not get to Finish, and a cursor would take the next one past these documents.
	if verdict := decide.Guard(plan, counts, extras); verdict.Fails && plan.Writes() {
		return extras, recordExtras(ctx, conn, plan, verdict.Needed)
	}
	return extras, nil
}

// requireStillExclusive stops a run that deletes only by default, if it has adopted an index since it was planned.
func requireStillExclusive(ctx context.Context, conn *connect.Conn, plan run.Plan) error {
	deletesByDefault := plan.Delete.Missing == run.DeleteMissing && !plan.Job.AsksToDeleteMissing()
	if !plan.Index.Split || !deletesByDefault || plan.Write.To == run.Generation {
		return nil
	}
	home, err := conn.Home(ctx, plan.Index)
	if err != nil {
		return err
	}
	exclusive, err := conn.Set.IsExclusive(ctx, home)
	if err != nil || exclusive {
		return err
	}
	return fault.Permanentf("documents have no row, and the job has just adopted an index that may hold history, " +
		"so nothing was deleted; say delete_missing: true or false")
}

// recordExtras notes that documents should not be in the index, so that no run takes a shortcut past them.
func recordExtras(ctx context.Context, conn *connect.Conn, plan run.Plan, extras int64) error {
	home, err := conn.Home(ctx, plan.Index)
	if err != nil {
		return err
	}
	home.Record.Edit(plan.Job.Name, func(owner *target.Owner) { owner.Extras = extras })
	return home.Save(ctx)
}

// extraFinder finds the documents that no row calls for.
type extraFinder struct {
	walker
	conn *connect.Conn
	plan run.Plan
	// scope is the plan's scope, or nil if the index cannot filter by it.
	scope run.Scope
	// covered selects the documents that max_deletes is a share of.
	covered index.Query
}

func newExtraFinder(conn *connect.Conn, plan run.Plan) extraFinder {
	f := extraFinder{conn: conn, plan: plan, scope: plan.Read.Scope}
	f.walker = walker{
		source:       conn.Source,
		encoder:      conn.Encoder,
		stored:       conn.Stored(plan.Index),
		deadLetters:  conn.DeadLetters(),
		keysOnly:     conn.Encoder.AddressFollowsKey(),
		foreign:      plan.Delete.Marked && plan.Index.Foreign > 0,
		routingIsKey: conn.Encoder.RoutingIsKey(),
	}
	if !plan.Index.CanFilter(f.scope) {
		f.scope = nil // copies and the documents of marked rows may go from anywhere, and the rest are only counted
	}
	f.documents = f.stored.Inside(f.scope)
	f.covered = f.stored.Own()
	switch plan.Read.Rows {
	case run.TouchedRows:
		f.rows = plan.Read.Scope
	case run.CursorRows: // a new row's document may be of any age
		f.rows = plan.Read.Scope
		f.documents = f.stored.Own()
	default: // a row may have moved out of a given range, so the whole query is asked
		f.covered = f.documents
	}
	return f
}

func (f extraFinder) count(ctx context.Context) (int64, error) {
	if err := f.stored.Refresh(ctx); err != nil {
		return 0, err
	}
	return f.stored.Count(ctx, f.covered)
}

// dooms reports whether the run deletes extras of some kind.
func (f extraFinder) dooms(kind extra) bool {
	deleting := f.plan.Delete
	return kind == rowCopy || deleting.Rowless == run.Delete || (kind != rowless && deleting.Marked)
}

// isAged reports whether a document is in an index that takes no writes.
func (f extraFinder) isAged(doc index.Stamped) bool { return f.plan.Index.Aged.Ages[doc.Index] != "" }

// isOvertaken reports whether the source may have had a commit since the run took its version.
func (f extraFinder) isOvertaken(ctx context.Context) bool {
	now, err := f.conn.Explain(ctx)
	return err != nil || !now.HasSameRows(f.plan.Next.Version)
}

func (f extraFinder) find(ctx context.Context, counts run.Counts) (extras run.Extras, err error) {
	if counts.Deferred > 0 {
		return extras, errKeyElsewhere
	}
	extras.Documents, err = f.count(ctx)
	if err != nil || (extras.Documents == 0 && !f.foreign) {
		return extras, err
	}
	suspects, err := f.suspects(ctx, counts, extras.Documents)
	if err != nil {
		return extras, err
	}
	if f.plan.Read.Rows == run.TouchedRows {
		if err := f.checkUntouched(ctx, suspects); err != nil {
			return extras, err
		}
	}
	extras.Buckets.Bits = suspects.bits
	err = f.eachIn(ctx, suspects, func(doc index.Stamped, kind extra) error {
		f.tally(&extras, doc, kind)
		return nil
	})
	return extras, err
}

func (f extraFinder) tally(extras *run.Extras, doc index.Stamped, kind extra) {
	switch {
	case f.dooms(kind) && f.isAged(doc):
		extras.Aged++
		if !slices.Contains(extras.Behind, doc.Index) {
			extras.Behind = append(extras.Behind, doc.Index)
		}
		return
	case kind == rowCopy:
		extras.Copies++
	case kind == marked:
		extras.Count++
		extras.Marked++
	case kind == markedForeign:
		extras.Count++
		extras.Marked++
		extras.Foreign++
		extras.Documents++
	case f.plan.Delete.Rowless != run.Ignore:
		extras.Count++
	default:
		return
	}
	if len(extras.Samples) < run.MaxSamples {
		extras.Samples = append(extras.Samples, doc.ID)
	}
	if f.dooms(kind) {
		extras.Buckets.Add(bucket.Of(doc.Key, extras.Buckets.Bits))
	}
	if f.dooms(kind) && kind != markedForeign {
		extras.Doomed.Add(bucket.One(doc.Hash))
	}
}
