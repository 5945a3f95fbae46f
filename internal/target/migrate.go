package target

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"trino2es/internal/job"
	"trino2es/internal/run"
)

// All that reads what earlier releases stored is in this file. A record is migrated as it is read, and is stored in
// the present format with its next change.

// migration brings a record up to a version. stored is the record's JSON, and r what the present format reads of it.
type migration struct {
	name    string
	version int
	apply   func(stored jsontext.Value, r *Record) error
}

// Version 2 only added fields.
var migrations = []migration{
	{name: "cursor and witness become a position", version: 3, apply: joinPosition},
}

func readRecord(stored jsontext.Value) (r Record, err error) {
	if err := json.Unmarshal(stored, &r); err != nil {
		return r, err
	}
	for _, m := range migrations {
		if r.Version >= m.version {
			continue
		}
		if err := m.apply(stored, &r); err != nil {
			return r, fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return r, nil
}

// joinPosition keeps a cursor's value, but as void: nothing says which definitions its rows came from. It drops the
// record of commits for the same reason. So each job compares every row once, which rewrites none.
func joinPosition(stored jsontext.Value, r *Record) error {
	var old struct {
		Jobs map[string]struct {
			Cursor *struct {
				Column string `json:"column"`
				Value  string `json:"value"`
				Digest string `json:"digest"`
			} `json:"cursor"`
			Witness     run.Checksum `json:"witness"`
			ComparedAll time.Time    `json:"compared_all"`
		} `json:"jobs"`
	}
	if err := json.Unmarshal(stored, &old); err != nil {
		return err
	}
	for name, was := range old.Jobs {
		position := run.Position{Checksum: was.Witness, ComparedAll: was.ComparedAll}
		if cursor := was.Cursor; cursor != nil {
			position.Job = cursor.Digest
			position.Cursor = &run.Cursor{Column: cursor.Column, Value: &cursor.Value, Void: true}
		}
		r.Edit(name, func(owner *Owner) { owner.Position = position })
	}
	return nil
}

// migrateFor does the migration that needs the job, and the index's whole mapping: version 1 did not record which
// fields were derived from columns, so they are told by their looks.
func (x *Index) migrateFor(j job.Job) error {
	if !x.Record.Created || x.Record.Derived != nil {
		return nil
	}
	own, err := ownDefinition(j)
	if err != nil {
		return err
	}
	x.Record.Derived = map[string]string{}
	for path, field := range fieldsOf(x.Mapping) {
		// The server mapped the fields of a JSON lookup by guessing. People may search them, so they are not derived.
		isLookedUp := slices.ContainsFunc(j.Lookups, func(l job.Lookup) bool {
			return l.IsJSON() && strings.HasPrefix(path+".", l.Into+".")
		})
		isChosen := own.Mapping.Find(path)["type"] != nil
		if field.LooksDerived() && !isChosen && !isLookedUp && !isStamp(path) {
			x.Record.Derived[path] = kindOf(field)
		}
	}
	return nil
}

// previousGeneration returns the name of the one that served before live, or "". Version 1 did not record it, so there
// it is the job's finished generation with the next lower number.
func previousGeneration(ctx context.Context, indices Indices, home string, j job.Job, live *Index) (string, error) {
	if live.Record.Previous != "" || live.Record.Pattern != "" {
		return live.Record.Previous, nil
	}
	generations, err := generationsOf(ctx, indices, home)
	if err != nil {
		return "", err
	}
	previous := ""
	for _, g := range generations {
		if g.Name == live.Name {
			return previous, nil
		}
		if g.Record.Building == "" && g.Record.isOwnedBy(j.Name) {
			previous = g.Name
		}
	}
	return "", nil
}

// keepsBracedIndex returns a warning if the job owns an index from when braces in a name were only text. The job then
// goes on writing that one index.
func keepsBracedIndex(ctx context.Context, indices Indices, j job.Job) (warning []string, err error) {
	if j.Index != strings.ToLower(j.Index) { // no index has such a name
		return nil, nil
	}
	x, err := Find(ctx, indices, j.Index)
	if err != nil || x == nil || !x.Record.isOwnedBy(j.Name) {
		return nil, err
	}
	return []string{fmt.Sprintf("the job keeps its one index, whose name %s has braces in it; to say so, write index: %q, "+
		"or delete that index to get one for each value", j.Index, job.EscapeIndex(j.Index))}, nil
}
