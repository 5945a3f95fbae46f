// Package rejects keeps dead letters: the rows that could not be written, in a companion index.
package rejects

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

const (
	// version is the format of a stored dead letter.
	version = 1
	// maxRowBytes bounds a dead letter. The row is for people to read; a retry reads it afresh from Trino.
	maxRowBytes    = 256 << 10
	maxReasonBytes = 4000
	shortBytes     = 1000
	clearAtOnce    = 1000
)

// DeadLetter is one rejected row.
type DeadLetter struct {
	ID  string         `json:"id"`
	Key jsontext.Value `json:"key"`
	// Row is the document that was refused or, if that is too large to keep, its beginning as a string.
	Row    jsontext.Value `json:"row"`
	Reason string         `json:"reason"`
	// Cause is the part of Reason that rows with the same fault share.
	Cause string    `json:"cause"`
	RunID string    `json:"run_id"`
	Time  time.Time `json:"time"`
}

// stored holds the key and the row as text, which no mapping can refuse.
type stored struct {
	Version int       `json:"version"`
	Letter  string    `json:"letter"`
	Job     string    `json:"job"`
	KeyID   string    `json:"key_id"`
	KeyHash int32     `json:"key_hash"`
	ID      string    `json:"id"`
	Key     string    `json:"key"`
	Row     string    `json:"row"`
	Reason  string    `json:"reason"`
	RunID   string    `json:"run_id"`
	Time    time.Time `json:"time"`
	Place   *Place    `json:"place,omitzero"`

	Vectors packedVectors `json:"vectors,omitempty"`
}

func (s stored) deadLetter() DeadLetter {
	return DeadLetter{
		ID:     s.ID,
		Key:    asJSON(s.Key),
		Row:    asJSON(s.Row),
		Reason: s.Reason,
		Cause:  CauseOf(s.Reason),
		RunID:  s.RunID,
		Time:   s.Time,
	}
}

// Rejection is a row's document and why it was refused.
type Rejection struct {
	*document.Document
	// Duplicate is set for a row that lost to another with the same key. It gets a dead letter of its own, as the winner
	// may have one too.
	Duplicate bool
	// Place is nil if the job has no page_by.
	Place *Place
	// Vectors has those that were made for the row, and maybe others.
	Vectors document.Vectors
}

// Documents are those of the index of dead letters, as index.Documents describes them.
type Documents interface {
	Refresh(ctx context.Context) error
	Count(ctx context.Context, q index.Query) (int64, error)
	Scan(ctx context.Context, q index.Query, withSource bool, order ...string) iter.Seq2[index.Hit, error]
	Write(ctx context.Context, ingest index.Ingest, ops []*index.Op) error
}

// unpiped keeps a default pipeline, from a template that also matches the index's name, off the dead letters.
var unpiped = index.Ingest{Pipeline: target.NoPipeline}

// Store holds one job's dead letters. It is safe for concurrent use.
type Store struct {
	indices   target.Indices
	documents Documents
	name, job string

	mu    sync.Mutex
	ready bool
}

// Open does not contact the server. documents are those of the index name, which is made with the first dead letter.
func Open(indices target.Indices, documents Documents, name, job string) *Store {
	return &Store{indices: indices, documents: documents, name: name, job: job}
}

func (s *Store) create(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready {
		return nil
	}
	err := s.ensureIndex(ctx)
	s.ready = err == nil
	return err
}

func definition() index.Definition {
	keyword := document.Mapping{"type": "keyword"}
	mapping := document.Object(map[string]document.Mapping{
		"letter": keyword, "job": keyword, "key_id": keyword, "run_id": keyword,
		"key_hash": {"type": "integer"}, "reason": {"type": "text"}, "time": {"type": "date"},
	})
	mapping["dynamic"] = false
	return index.Definition{Mapping: mapping}
}

// ensureIndex creates the index of dead letters if it is absent, and refuses one that holds something else.
func (s *Store) ensureIndex(ctx context.Context) error {
	x, err := target.Find(ctx, s.indices, s.name)
	if err == nil && x == nil {
		x, err = target.CreateHidden(ctx, s.indices, s.name, definition(), target.Record{DeadLetters: true, Templated: true})
	}
	if x != nil && !x.Record.DeadLetters {
		return fault.Permanentf("dead letters go to the index %s, but that holds something else; "+
			"rename it or the job's index", s.name)
	}
	if err != nil || x == nil {
		return err
	}
	// A template may have added the documents' alias, and searches would then find dead letters.
	return x.ShedAliases(ctx)
}

// Put stores dead letters. A row has one however often it fails.
func (s *Store) Put(ctx context.Context, runID string, rejections []Rejection) error {
	if len(rejections) == 0 {
		return nil
	}
	if err := s.create(ctx); err != nil {
		return err
	}
	var reason string
	// A row that was too large for the server may make too large a dead letter, so a second try cuts it short.
	for _, limit := range []int{maxRowBytes, shortBytes} {
		ops := make([]*index.Op, len(rejections))
		for i, rejection := range rejections {
			ops[i] = s.op(runID, rejection, limit)
		}
		if err := s.documents.Write(ctx, unpiped, ops); err != nil {
			return err
		}
		var refused []Rejection
		for i, op := range ops {
			if op.Outcome != index.Done && op.Outcome != index.Created {
				refused = append(refused, rejections[i])
				reason = op.Reason
			}
		}
		if len(refused) == 0 {
			return nil
		}
		rejections = refused
	}
	return fault.Permanentf("a dead letter cannot be stored in %s: %s", s.name, reason)
}

func (s *Store) op(runID string, r Rejection, limit int) *index.Op {
	id := fmt.Sprintf("%x.%s", xxhash.Sum64String(s.job), r.KeyID)
	if r.Duplicate {
		id += fmt.Sprintf(".%x", uint64(r.Hash))
	}
	body, _ := json.Marshal(stored{ // text and numbers always have a JSON form
		Version: version, Letter: id, Job: s.job, KeyID: string(r.KeyID), KeyHash: r.Key,
		ID: run.Clip(string(r.ID), shortBytes), Key: run.Clip(string(r.KeyJSON), limit), Row: run.Clip(string(r.Row()), limit),
		Reason: run.Clip(r.Refusal, min(limit, maxReasonBytes)), RunID: runID, Time: time.Now().UTC(), Place: r.Place,
		Vectors: r.pack(limit),
	}, jsontext.AllowInvalidUTF8(true))
	return &index.Op{Action: index.Put, ID: []byte(id), Body: body}
}

// Count makes the dead letters searchable and returns how many there are.
func (s *Store) Count(ctx context.Context) (int64, error) {
	err := s.documents.Refresh(ctx)
	if errors.Is(err, index.ErrNoIndex) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return s.documents.Count(ctx, index.In("job", s.job))
}

func (s *Store) scan(ctx context.Context, withSource bool, filters ...index.Query) iter.Seq2[index.Hit, error] {
	return s.documents.Scan(ctx, index.All(append(filters, index.In("job", s.job))...), withSource, "key_hash", "letter")
}

// Each visits every dead letter.
func (s *Store) Each(ctx context.Context, visit func(DeadLetter) error) error {
	return s.each(ctx, visit)
}

// EachOf visits the dead letters of one key, which has several only if it has several rows.
func (s *Store) EachOf(ctx context.Context, keyID string, visit func(DeadLetter) error) error {
	return s.each(ctx, visit, index.In("key_id", keyID))
}

func (s *Store) each(ctx context.Context, visit func(DeadLetter) error, filters ...index.Query) error {
	if count, err := s.Count(ctx); count == 0 {
		return err
	}
	for hit, err := range s.scan(ctx, true, filters...) {
		if err != nil {
			return err
		}
		var letter stored
		if err := json.Unmarshal(hit.Source, &letter); err != nil || letter.Version > version {
			return fmt.Errorf("the dead letter %q cannot be read by this version; upgrade trino2es", hit.ID)
		}
		if err := visit(letter.deadLetter()); err != nil {
			return err
		}
	}
	return nil
}

// asJSON returns text as it is if it is JSON, and otherwise, as when it was cut short, as a JSON string.
func asJSON(text string) jsontext.Value {
	if value := jsontext.Value(text); value.IsValid() {
		return value
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // it came out of JSON, so it is UTF-8
	return quoted
}

// KeyHashes returns the distinct key hashes of the rows that have dead letters, in order.
func (s *Store) KeyHashes(ctx context.Context) (keys []int32, err error) {
	if count, err := s.Count(ctx); count == 0 {
		return nil, err
	}
	for hit, err := range s.scan(ctx, false) {
		if err != nil {
			return nil, err
		}
		key, err := strconv.ParseInt(string(hit.Sort[0]), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the dead letter %q has no key hash: %w", hit.ID, err)
		}
		keys = append(keys, int32(key))
	}
	return slices.Compact(keys), nil
}

// Clear removes the dead letters that a run has not renewed: those of the given keys, or with nil all of them.
func (s *Store) Clear(ctx context.Context, runID string, keyIDs []string) error {
	filters := []index.Query{index.Not(index.In("run_id", runID))}
	if keyIDs != nil {
		filters = append(filters, index.In("key_id", keyIDs...))
	}
	var ops []*index.Op
	for hit, err := range s.scan(ctx, false, filters...) {
		if errors.Is(err, index.ErrNoIndex) {
			return nil
		}
		if err != nil {
			return err
		}
		// The version spares a dead letter that was renewed since the search's view was taken.
		ops = append(ops, &index.Op{Action: index.Delete, ID: []byte(hit.ID), Version: hit.Version})
		if len(ops) == clearAtOnce {
			if err := s.documents.Write(ctx, unpiped, ops); err != nil {
				return err
			}
			ops = nil
		}
	}
	return s.documents.Write(ctx, unpiped, ops)
}
