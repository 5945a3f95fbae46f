package explain

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/reconcile"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// maxDocuments bounds the documents that are read. It is more than the keys with one hash have, copies included.
const maxDocuments = 100

// maxRows bounds the rows that are read of one key.
const maxRows = 1000

var errSeenEnough = errors.New("seen enough")

// evidence is what the servers hold of one key.
type evidence struct {
	Question
	plan run.Plan

	// wanted is the document that the row makes or, without a row, what can be made of the key.
	wanted document.Document
	// hasRow means that the key has a row that calls for a document. marked means that deleted_when marks the row
	// instead. several means that the key has more than one row.
	hasRow, marked, several bool
	// unmet means that the row fails an expectation.
	unmet bool
	// unread means that the next sync follows a cursor which leaves the key out.
	unread bool
	// unfound are the lookups whose topics have no entry for the row.
	unfound []job.Lookup

	// stored is the key's document, by preference the one at the row's address. copies counts the key's other documents.
	stored *index.Hit
	copies int
	fields []Field

	letters []rejects.DeadLetter
	// refused is the dead letter of the row as it is now.
	refused *rejects.DeadLetter
}

func gather(ctx context.Context, env *connect.Env, q Question) (_ *evidence, err error) {
	e := &evidence{Question: q}
	nextSync := run.Request{Job: q.Job, Kind: run.Sync, DryRun: true, PreviewOnly: true}
	// Only a cursor can keep a sync from reading a changed row, so Trino need not say what commits have changed.
	if q.Job.Cursor == nil {
		nextSync.Job.CompareAllEvery = "always"
	}
	if e.plan, err = reconcile.Plan(ctx, env, nextSync); err != nil {
		return nil, err
	}
	conn, err := env.Open(e.plan)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	key, err := e.findKey(ctx, conn)
	if err != nil || key == nil {
		return e, err
	}
	if _, err := conn.OpenLookups(ctx); err != nil {
		return nil, err
	}
	if err := e.readRow(ctx, conn, *key); err != nil || e.plan.Index.Name == "" {
		return e, err
	}
	if err := e.readDocuments(ctx, conn); err != nil {
		return nil, err
	}
	if err := e.readLetters(ctx, conn); err != nil {
		return nil, err
	}
	if e.followsCursor() && !e.agrees() {
		within, err := firstRows(ctx, conn.Source, source.Selection{Key: key, Scope: e.plan.Read.Scope, KeysOnly: true})
		e.unread = len(within) == 0
		return e, err
	}
	return e, nil
}

// followsCursor reports whether the next sync reads only the rows past a cursor.
func (e *evidence) followsCursor() bool { return e.Job.Cursor != nil && len(e.plan.Read.Scope) > 0 }

// findKey returns the key that is asked about. It is nil for an id that leads to none, of which all is then known.
func (e *evidence) findKey(ctx context.Context, conn *connect.Conn) (*source.Key, error) {
	if e.ID != "" {
		return e.keyOfID(ctx, conn)
	}
	typed, err := inKeyOrder(e.Key, conn.Encoder.Key())
	if err != nil {
		return nil, err
	}
	key, err := conn.Source.Key(ctx, typed)
	return &key, err
}

// inKeyOrder returns a value for each of the key's columns.
func inKeyOrder(values []Value, key []sqltype.Column) ([]*string, error) {
	var names, wanted []string
	for _, column := range key {
		names = append(names, column.Name)
		wanted = append(wanted, "--key "+column.Name+"=VALUE")
	}
	typed, given := make([]*string, len(key)), map[int]bool{}
	for _, value := range values {
		at := sqltype.Find(key, value.Column)
		switch {
		case value.Column == "" && len(key) == 1:
			at = 0
		case at < 0:
			return nil, job.Mistakef("", "the job's key has no column %q%s; give %s",
				value.Column, job.Suggest(value.Column, names), strings.Join(wanted, " "))
		}
		if given[at] {
			return nil, job.Mistakef("", "%s is given twice; one row is explained at a time", key[at].Name)
		}
		typed[at] = value.Text
		given[at] = true
	}
	if len(given) < len(key) {
		return nil, job.Mistakef("", "each column of the job's key needs a value: %s", strings.Join(wanted, " "))
	}
	return typed, nil
}

// firstRows returns a key's rows, up to maxRows of them.
func firstRows(ctx context.Context, rows connect.Source, selection source.Selection) (first []source.Row, err error) {
	selection.WithDeleted = true
	err = rows.Rows(ctx, selection, func(row source.Row) error {
		row.Values = slices.Clone(row.Values)
		first = append(first, row)
		if len(first) == maxRows {
			return errSeenEnough
		}
		return nil
	})
	if errors.Is(err, errSeenEnough) {
		return first, nil
	}
	return first, err
}

func (e *evidence) readRow(ctx context.Context, conn *connect.Conn, key source.Key) error {
	rows, err := firstRows(ctx, conn.Source, source.Selection{Key: &key})
	if err != nil {
		return err
	}
	row := key.Row
	if len(rows) > 0 {
		row = rows[0]
		e.hasRow = !row.Deleted
		e.marked = row.Deleted
		e.several = len(rows) > 1 && !rows[1].Deleted
	}
	if e.several {
		if row, err = e.keptAmong(ctx, conn, rows); err != nil {
			return err
		}
	}
	e.unmet = row.Unmet != ""
	if _, e.wanted, err = connect.Encode(conn.Encoder, nil, row); err != nil {
		return err
	}
	if len(rows) == 0 && !conn.Encoder.IDs.FollowKey() {
		e.wanted.ID = nil
	}
	fields := members(e.wanted.Body)
	for _, lookup := range e.Job.Lookups {
		value := fields[lookup.Into]
		hasKey := row.Values[sqltype.Find(e.plan.Columns, lookup.Column)] != nil
		lacksValue := value == nil || (e.Job.Merge && value.Kind() == 'n')
		if hasKey && lacksValue {
			e.unfound = append(e.unfound, lookup)
		}
	}
	return nil
}

// keptAmong returns the one of a key's rows that a run would keep. The first of them is live.
func (e *evidence) keptAmong(ctx context.Context, conn *connect.Conn, rows []source.Row) (source.Row, error) {
	newestBy := conn.NewestBy()
	var rivals connect.Rivals
	for _, row := range rows {
		isOlder := newestBy >= 0 && row.Values[newestBy] != rows[0].Values[newestBy]
		if row.Deleted || isOlder {
			break
		}
		_, doc, err := connect.Encode(conn.Encoder, nil, row)
		if err != nil {
			return source.Row{}, err
		}
		rivals.Rows = append(rivals.Rows, &doc)
	}
	if err := conn.Picker(e.plan).Pick(ctx, []*connect.Rivals{&rivals}); err != nil {
		return source.Row{}, err
	}
	return rows[slices.Index(rivals.Rows, rivals.Kept)], nil
}

// readDocuments looks at the row's address, and by the key's hash for a document that is elsewhere.
func (e *evidence) readDocuments(ctx context.Context, conn *connect.Conn) error {
	documents := conn.Cluster.Documents(e.plan.Index.Name)
	address, query := e.address(), index.WithKeys([]int32{e.wanted.Key})
	if address.ID != "" {
		query = index.Any(query, index.WithIDs([]string{address.ID}))
	}
	hits, err := documents.Sample(ctx, query, maxDocuments, true)
	if err != nil {
		return err
	}
	for _, hit := range hits {
		if !e.isOfKey(&hit) {
			continue
		}
		if e.stored != nil {
			e.copies++
		}
		if e.stored == nil || hit.Address() == address {
			e.stored = &hit
		}
	}
	if e.stored == nil || !e.hasRow {
		return nil
	}
	ours, theirs := members(e.wanted.Body), members(e.stored.Source)
	for _, name := range conn.Encoder.Differences(&e.wanted, e.stored.Source, e.plan.Index.Piped) {
		e.fields = append(e.fields, Field{name, ours[name], theirs[name]})
	}
	e.describeVectors()
	return nil
}

// isOfKey tells the key's documents from another job's, and from those of a key with the same hash or id.
func (e *evidence) isOfKey(hit *index.Hit) bool {
	stamp, ours := document.ReadStamp(hit.Source)
	_, sameKey := e.wanted.KeyIn(hit.Source)
	sameID := hit.ID == string(e.wanted.ID)
	if !ours {
		return sameID
	}
	isKnownID := sameID || hit.ID == e.ID
	return e.plan.Index.Sharing.OtherOwner(stamp.Job) == "" && (sameKey || (isKnownID && stamp.Key == e.wanted.Key))
}

func (e *evidence) readLetters(ctx context.Context, conn *connect.Conn) error {
	verbatim := *conn.Encoder
	verbatim.Synthetic = false // a dead letter has the row as it was sent
	return conn.Cluster.DeadLetters(e.Job).EachOf(ctx, string(e.wanted.KeyID), func(letter rejects.DeadLetter) error {
		// A row that was too long to keep whole cannot be compared.
		same := letter.Row.Kind() != '{' || len(verbatim.RowDifferences(&e.wanted, letter.Row, false)) == 0
		if e.hasRow && same && !isOfRival(letter) {
			e.refused = &letter
		}
		if len(e.letters) < maxDocuments {
			e.letters = append(e.letters, letter)
		}
		return nil
	})
}

// agrees reports whether the key has the one document that it should, or rightly has none.
func (e *evidence) agrees() bool {
	if !e.hasRow || e.stored == nil {
		return !e.hasRow && e.stored == nil
	}
	return len(e.fields) == 0 && !e.hasMoved() && e.copies == 0
}

// hasMoved reports whether the row now belongs under another id, routing value or index than its document has.
func (e *evidence) hasMoved() bool { return e.stored.Address() != e.address() }

func (e *evidence) address() index.Address {
	return index.Address{Index: string(e.wanted.Index), ID: string(e.wanted.ID), Routing: string(e.wanted.Routing)}
}

func members(object jsontext.Value) (fields map[string]jsontext.Value) {
	_ = json.Unmarshal(object, &fields, jsontext.AllowDuplicateNames(true)) // anything else has no fields
	return fields
}
