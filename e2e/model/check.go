package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	exitFailed    = 1
	exitRefused   = 2
	exitAttention = 3
	stampField    = "trino2es"
)

// Two of the excuses of a row that is not in the index.
const (
	isBad     = "is bad"
	sharesKey = "shares its key"
)

func (d Document) key() int {
	key, _ := strconv.Atoi(fmt.Sprint(d.Source["id"]))
	return key
}

func (d Document) isOwn() bool    { return d.Source[stampField] != nil && !d.isOthers() }
func (d Document) isOthers() bool { return d.Source["label"] == "theirs" }

func (d Document) hasPlainID() bool { return d.ID == strconv.Itoa(d.key()) }

func (d Document) String() string {
	return fmt.Sprintf("%s/%s@%s %s", d.Shop, d.ID, d.Routing, text(d.Source))
}

// plain returns a copy of the body with its numbers as float64, so that 2 and 2.0 are the same.
func (d Document) plain() (body map[string]any) {
	_ = json.Unmarshal([]byte(text(d.Source)), &body) // it is JSON
	return body
}

func text(value any) string {
	encoded, _ := json.Marshal(value) // it came from JSON, or is plain
	return string(encoded)
}

func where(documents []Document, test func(Document) bool) []Document {
	return slices.DeleteFunc(slices.Clone(documents), func(d Document) bool { return !test(d) })
}

// own returns the documents that the job under test wrote.
func own(documents []Document) []Document { return where(documents, Document.isOwn) }

// check judges one command by the index before and after it.
type check struct {
	*player
	job           Job
	command       Command
	fault         Fault
	outcome       Outcome
	before, after []Document
	// earlier are the tables as the command began, if a commit landed while it ran.
	earlier *Tables
	// agedShop is the one whose index was aged while the command ran, if any, and ageing says how.
	agedShop string
	ageing   Ageing
	// began is when the command did, to the millisecond, as as_of is.
	began time.Time
	// found is what each of the searches found, under each name that people search.
	found map[string][][]Document
}

func (c check) completed() bool { return c.outcome.Status == 0 || c.outcome.Status == exitAttention }
func (c check) rebuilt() bool   { return c.completed() && c.outcome.Kind == "rebuild" }

func (c check) judge() error {
	switch {
	case c.outcome.Status == exitRefused && !c.mayBeRefused():
		return errors.New("it was refused for no reason that the model knows")
	case c.outcome.Status == exitRefused && text(c.before) != text(c.after):
		return errors.New("it was refused, and yet changed the index")
	case strings.Contains(c.outcome.Because, "Trino failed"):
		return errors.New("a query about the source's commits failed")
	case c.earlier != nil:
		return c.judgeDisturbed()
	case c.outcome.Status == exitFailed && !c.mayFail():
		return errors.New("it failed")
	case !c.completed():
		return errors.Join(c.nothingIsLost(), c.deletesAreGuarded(), c.deletesAreCounted(), c.failingRowsStayOut())
	case len(c.outcome.Behind) > 0:
		return c.judgeBehind()
	}
	return errors.Join(
		c.rowsAreRight(), c.rowsAreCounted(), c.extrasAreGoneOrReported(), c.attentionHasACause(),
		c.nothingIsLost(), c.deletesAreGuarded(), c.deletesAreCounted(), c.searchesAreRight(),
		c.failingRowsStayOut(), c.straysReplaceNothing(),
	)
}

func (c check) wasCancelled() bool { return c.fault == Cancel && c.outcome.Struck }

func (c check) mayFail() bool {
	wasGuarded := (c.failedAtGuard() && c.guardMayTrip()) || c.failedAtSwap()
	return c.wasCancelled() || strings.Contains(c.outcome.Error, "nothing to resume") || wasGuarded
}

func (c check) mayBeRefused() bool {
	if c.sequence.Shared && (c.job.Has(DeleteMissing) || c.job.Has(DeletedWhen) || c.command == Rebuild) {
		return true
	}
	return c.command != Rebuild && (c.hadTemplate[!c.job.Has(Template)] || (c.hadRouting[true] && !c.job.Has(Routing)))
}

// isRows reports whether a document has the id that the job gives a row.
func (c check) isRows(d Document, row Row) bool {
	return d.key() == row.ID && (d.hasPlainID() == c.job.Has(Template) || !c.mixedIDs)
}

// isHidden reports whether a row is to have no document.
func (c check) isHidden(row Row) bool {
	return row.Hide && (c.job.Has(Pipeline) || c.job.Has(DeletedWhen))
}

// winners returns the row that counts for each key. Without a column that orders them, a live row wins over a marked one.
func (c check) winners() []Row {
	rows := c.job.Select(c.Tables)
	if c.job.Has(DeletedWhen) && !c.job.Has(LatestBy) && !c.job.Has(Cursor) {
		all := slices.Clone(rows)
		rows = slices.DeleteFunc(rows, func(row Row) bool {
			return row.Hide && slices.ContainsFunc(all, func(other Row) bool { return other.ID == row.ID && !other.Hide })
		})
	}
	return latestOf(rows)
}

// tookCursor reports whether the run followed a cursor, as it may until compare_all_every is due. It is then excused
// two things: the rows that commits have deleted, and what commits have done to a row through other rows.
func (c check) tookCursor() bool {
	due := c.job.Has(CompareAll) || c.agedAt > c.comparedAt
	return c.job.Has(Cursor) && !due && (c.outcome.Compared == "cursor" || c.outcome.Compared == "nothing")
}

// isWhole reports whether the run answers for every row, whichever of them it read.
func (c check) isWhole() bool { return c.command != Retry && c.command != Ranged }

func (c check) rowsAreCounted() error {
	rows := c.job.Select(c.Tables)
	if c.job.Has(LatestBy) {
		rows = latestOf(rows)
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Hide && c.job.Has(DeletedWhen) })
	// If the index may hold documents with no row, a run can only estimate the rows that it did not read.
	exact := c.outcome.Compared == "everything" || c.mustDeleteMissing()
	if c.isWhole() && exact && !c.job.Has(Cursor) && c.outcome.Rows != len(rows) {
		return fmt.Errorf("it does not count the query's %d rows", len(rows))
	}
	return nil
}

// excuse returns why a row need not be in the index, given that the result says so.
func (c check) excuse(row Row) string {
	switch {
	case c.fails(row):
		return "fails the expectation"
	case row.N == Bad && !c.isHidden(row):
		return isBad
	case c.job.Has(Split) && row.Shop == "" && (!row.Hide || !c.job.Has(DeletedWhen)):
		return "has no index"
	case !c.job.Has(LatestBy) && len(slices.DeleteFunc(slices.Clone(c.Rows), func(other Row) bool { return other.ID != row.ID })) > 1:
		return sharesKey
	case slices.ContainsFunc(c.before, func(d Document) bool { return d.isOthers() && d.key() == row.ID }):
		return "is the other job's too"
	}
	return ""
}

func (c check) rowsAreRight() error {
	for _, row := range c.winners() {
		excuse := c.excuse(row)
		switch {
		case c.command == Retry, c.command == Ranged && (!row.isInRange() || excuse == sharesKey):
		case excuse != "" && c.outcome.Status == exitAttention:
		default:
			if err := c.rowIsRight(row); err != nil {
				return fmt.Errorf("the row %+v %w", row, err)
			}
		}
	}
	return nil
}

func (r Row) isInRange() bool { return r.Day >= RangeFrom && r.Day < RangeTo }

func (c check) attentionHasACause() error {
	owed := slices.ContainsFunc(c.winners(), func(row Row) bool { return c.excuse(row) != "" })
	mindsExtras := !c.job.Has(KeepMissing) || c.command == Repair
	switch {
	// A run that reads a part of the rows repeats what the last whole one found.
	case c.outcome.Status != exitAttention, owed, !c.isWhole(), c.guardMayTrip():
		return nil
	case mindsExtras && len(c.rowless(c.after)) > 0:
		return nil
	}
	return errors.New("it asks for attention, and nothing is wrong")
}

func (c check) rowIsRight(row Row) error {
	found := where(own(c.after), func(d Document) bool { return c.isRows(d, row) && !c.isArchived(d) })
	want := c.documentOf(row)
	if c.command == Ranged && (c.job.Has(Routing) || c.job.Has(Split)) { // a copy outside the range is for a whole run to find
		found = where(found, func(d Document) bool { return d.Routing == want.Routing && d.Shop == want.Shop })
	}
	if c.isHidden(row) {
		return c.hiddenRowIsGone(row, found)
	}
	if len(found) != 1 {
		return fmt.Errorf("has the documents %v", found)
	}
	doc := found[0]
	got := doc.plain()
	delete(got, stampField)
	for _, name := range c.leftFields[row.ID] {
		if _, wanted := want.Source[name]; c.job.Has(Merge) && !wanted && (name != VectorField || !c.job.Has(Embeddings)) {
			delete(got, name)
		}
	}
	if err := c.takeVector(got); err != nil {
		return err
	}
	if c.tookCursor() && c.job.readsOtherRows() {
		got["extra"] = row.Extra
		if c.job.Has(OuterDay) {
			got["day"] = want.Source["day"]
		}
	}
	// A sync goes by hashes, and so does not see an edit by hand.
	if c.job.Has(Merge) || c.job.Has(Pipeline) || c.outcome.Kind != "verify" {
		delete(got, "note")
	}
	if doc.Routing != want.Routing || doc.Shop != want.Shop || doc.hasPlainID() != c.job.Has(Template) || text(got) != text(want.Source) {
		return fmt.Errorf("has the document %v, and not %v", doc, want)
	}
	if twins := where(c.after, func(d Document) bool { return d.ID == doc.ID && d.Shop == doc.Shop && d.Source[stampField] == nil }); len(twins) > 0 {
		return fmt.Errorf("also has the foreign document %v", twins[0])
	}
	return nil
}

func (c check) documentOf(row Row) Document {
	d := Document{Source: row.Values()}
	if !c.job.HasSecret(c.Tables) {
		delete(d.Source, "secret")
	}
	if c.job.Has(Pipeline) && c.redacts {
		delete(d.Source, "price")
	}
	if c.job.Shape() != "" {
		d.Source["extra"] = row.Extra
	}
	if c.job.Has(Routing) {
		d.Routing = row.Shop
	}
	if c.job.Has(Split) {
		d.Shop = row.Shop
	}
	if c.job.Has(Label) {
		d.Source["label"] = c.job.Label()
	}
	if city, found := c.cities[row.Shop]; c.job.Has(Lookups) && found {
		d.Source["city"] = city
	} else if c.job.Has(Lookups) && c.job.Has(Merge) {
		d.Source["city"] = nil
	}
	return d
}
