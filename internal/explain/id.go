package explain

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/rejects"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// maxListedKeys bounds the keys that a message lists.
const maxListedKeys = 5

// idSearch looks for the key that an id leads to. A document's fields may have been shaped, piped or edited, so a key
// that is read from them is only a guess until its hash or its id bears it out.
type idSearch struct {
	conn *connect.Conn
	id   string

	// hits are the documents that have the id, the job's own first. otherJob has written one that is not among them.
	hits     []index.Hit
	otherJob string
	// stamp is that of the job's own document, if there is one.
	stamp *document.Stamp
	// rowless is a key that gives the id, and has no row.
	rowless *source.Key
}

// keyOfID returns nil if the id leads to no key. It then notes the id's document, which is all that there is to judge.
func (e *evidence) keyOfID(ctx context.Context, conn *connect.Conn) (*source.Key, error) {
	s := &idSearch{conn: conn, id: e.ID}
	if e.plan.Index.Name != "" {
		if err := s.readDocuments(ctx, e); err != nil {
			return nil, err
		}
	}
	key, err := s.find(ctx, e)
	if err != nil || key != nil {
		return key, err
	}
	if s.otherJob != "" && len(s.hits) == 0 {
		return nil, job.Mistakef("", "the document with this id was written by the job %q, which shares the index; "+
			"ask about that job", s.otherJob)
	}
	if s.rowless != nil && s.stamp == nil {
		return s.rowless, nil
	}
	e.wanted.ID = []byte(e.ID)
	e.unread = e.followsCursor()
	if len(s.hits) > 0 {
		e.stored = &s.hits[0]
	}
	return nil, nil
}

// readDocuments searches, as a get would need the document's routing value and index.
func (s *idSearch) readDocuments(ctx context.Context, e *evidence) error {
	hits, err := s.conn.Cluster.Documents(e.plan.Index.Name).Sample(ctx, index.WithIDs([]string{s.id}), maxDocuments, true)
	if err != nil {
		return err
	}
	var own, foreign []index.Hit
	keys := map[int32]string{}
	for _, hit := range hits {
		stamp, ours := document.ReadStamp(hit.Source)
		switch owner := e.plan.Index.Sharing.OtherOwner(stamp.Job); {
		case !ours:
			foreign = append(foreign, hit)
		case owner != "":
			s.otherJob = owner
		default:
			own = append(own, hit)
			s.stamp = &stamp.Stamp
			keys[stamp.Key] = s.describeKey(hit.Source)
		}
	}
	s.hits = append(own, foreign...)
	if len(keys) > 1 {
		listed := slices.Sorted(maps.Values(keys))[:min(len(keys), maxListedKeys)]
		return job.Mistakef("", "the documents of %d keys have this id, under different routing values or indices; "+
			"name one with --key, such as %s", len(keys), strings.Join(listed, " or "))
	}
	return nil
}

// find asks Trino for single keys, and has it read every key only if those do not settle the matter.
func (s *idSearch) find(ctx context.Context, e *evidence) (*source.Key, error) {
	guesses, complete := s.conn.Encoder.IDs.KeysOf(s.id)
	if len(s.hits) > 0 {
		guesses = slices.Insert(guesses, 0, s.typedKey(s.hits[0].Source))
	}
	if key, err := s.try(ctx, guesses); err != nil || key != nil || complete {
		return key, err
	}
	if e.plan.Index.Name != "" {
		guesses, err := s.keysOfLetters(ctx, e.Job)
		if err != nil {
			return nil, err
		}
		if key, err := s.try(ctx, guesses); err != nil || key != nil {
			return key, err
		}
	}
	if e.Say != nil {
		e.Say("The index does not tell which row has this id, so Trino is reading the query for it. With --key it reads one row.")
	}
	return s.scan(ctx)
}

// try returns the first of some keys that the id leads to, or nil.
func (s *idSearch) try(ctx context.Context, guesses [][]*string) (*source.Key, error) {
	ids := s.conn.Encoder.IDs
	for _, typed := range guesses {
		key, err := s.conn.Source.Key(ctx, typed)
		if _, unfit := errors.AsType[*job.Mistake](err); unfit {
			continue
		}
		if err != nil {
			return nil, err
		}
		givesID := ids.FollowKey() && s.hasID(key.Row)
		isStamped := s.stamp != nil && s.stamp.Key == key.Row.Key
		if isStamped || (givesID && !ids.AreCustom()) {
			return &key, nil
		}
		if ids.FollowKey() && !givesID {
			continue
		}
		rows, err := firstRows(ctx, s.conn.Source, source.Selection{Key: &key, KeysOnly: ids.FollowKey()})
		if err != nil || slices.ContainsFunc(rows, s.hasID) {
			return &key, err
		}
		if givesID && s.rowless == nil { // another key may give the same id
			s.rowless = &key
		}
	}
	return nil, nil
}

func (s *idSearch) hasID(row source.Row) bool {
	id, _ := s.conn.Encoder.Address(row.Values)
	return id == s.id
}

// keysOfLetters reads every dead letter of the job, as they cannot be searched by id.
func (s *idSearch) keysOfLetters(ctx context.Context, j job.Job) (guesses [][]*string, err error) {
	err = s.conn.Cluster.DeadLetters(j).Each(ctx, func(letter rejects.DeadLetter) error {
		if letter.ID != s.id {
			return nil
		}
		guesses = append(guesses, s.typedKey(letter.Key))
		return errSeenEnough
	})
	if errors.Is(err, errSeenEnough) {
		return guesses, nil
	}
	return nil, err
}

// scan returns the key of the first row that has the id. Where a row can change its id, it settles for one that has the
// document's key hash.
func (s *idSearch) scan(ctx context.Context) (found *source.Key, err error) {
	followsKey := s.conn.Encoder.IDs.FollowKey()
	err = s.conn.Source.Rows(ctx, source.Selection{KeysOnly: followsKey, WithDeleted: true, Unordered: true}, func(row source.Row) error {
		if s.hasID(row) {
			found = new(source.KeyOf(row))
			return errSeenEnough
		}
		if !followsKey && s.stamp != nil && s.stamp.Key == row.Key {
			found = new(source.KeyOf(row))
		}
		return nil
	})
	if errors.Is(err, errSeenEnough) {
		return found, nil
	}
	return found, err
}

// keyFields returns the JSON that a document or a dead letter's key has for each of the key's columns.
func (s *idSearch) keyFields(object jsontext.Value) (values []jsontext.Value) {
	fields := members(object)
	for _, column := range s.conn.Encoder.Key() {
		values = append(values, fields[cmp.Or(s.conn.Encoder.Field(column.Name), column.Name)])
	}
	return values
}

// typedKey returns a key as a person would type it after --key.
func (s *idSearch) typedKey(object jsontext.Value) []*string {
	columns := s.conn.Encoder.Key()
	typed := make([]*string, len(columns))
	for i, value := range s.keyFields(object) {
		if value == nil || value.Kind() == 'n' {
			continue
		}
		text := string(value)
		if value.Kind() == '"' && columns[i].Type.Kind != sqltype.JSON {
			_ = json.Unmarshal(value, &text) // it was just read from JSON
		}
		typed[i] = &text
	}
	return typed
}

func (s *idSearch) describeKey(object jsontext.Value) string {
	key := map[string]jsontext.Value{}
	columns := s.conn.Encoder.Key()
	for i, value := range s.keyFields(object) {
		key[columns[i].Name] = value
	}
	text, _ := json.Marshal(key, json.Deterministic(true)) // they were just read from JSON
	return string(text)
}
