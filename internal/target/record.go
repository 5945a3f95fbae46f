package target

import (
	"encoding/json/v2"
	"maps"
	"slices"
	"time"

	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// recordVersion is the format of Record. A field may be added within a version if a program that drops it does no
// harm. migrate.go reads the earlier formats.
const recordVersion = 3

// Record is what trino2es keeps in an index's _meta, so that it goes wherever the index goes.
type Record struct {
	// Version is zero in an index that trino2es has not touched.
	Version int `json:"version"`
	// Created means that the mapping is ours, and gains the columns that the query gains.
	Created bool             `json:"created,omitzero"`
	Jobs    map[string]Owner `json:"jobs,omitzero"`
	// First is the job that had the index to itself before another joined.
	First string `json:"first,omitzero"`
	// Derived gives the type of each field whose mapping came from its column's type, not from a person or a template.
	Derived map[string]string `json:"derived,omitzero"`
	// Restore holds the settings to put back after a load. A nil value is the server's default.
	Restore index.Settings `json:"restore,omitzero"`
	// Building is a digest of the job that a rebuild is filling the index for. Empty once it serves.
	Building string `json:"building,omitzero"`
	// DeadLetters is set in an index of dead letters.
	DeadLetters bool `json:"letters,omitzero"`
	// Templated is set in a new index of dead letters until it has shed the aliases of index templates.
	Templated bool `json:"templated,omitzero"`
	// Previous is the index that served before this one. Empty is none, or unknown.
	Previous string `json:"previous,omitzero"`
	// Withheld are the aliases that an index template gave a generation. They are off it until it serves.
	Withheld index.Aliases `json:"withheld,omitzero"`
	// Clone is the name of this index's clone, set while writes are blocked for cloning. Original is this index's
	// UUID at that time. The clone inherits both, which is how a later try recognises it.
	Clone    string `json:"clone,omitzero"`
	Original string `json:"original,omitzero"`
	// Pattern is set in the home of a job with an index for each value, and Member in each of those indices.
	Pattern string  `json:"pattern,omitzero"`
	Member  *Member `json:"member,omitzero"`
	// Ageing is set in such a home.
	Ageing Ageing `json:"ageing,omitzero"`
}

// Member says which of a job's indices this is. The job's position is in the home.
type Member struct {
	// Of is the alias of the live home, and Name what rows call the index.
	Of   string `json:"of"`
	Name string `json:"name"`
}

func (r *Record) isMemberOf(home string) bool { return r.Member != nil && r.Member.Of == home }

// soleOwner returns the entry of the one job that a home or a member has, whatever it was called then.
func (r *Record) soleOwner() Owner {
	for _, owner := range r.Jobs {
		return owner
	}
	return Owner{}
}

func (r *Record) isOwnedBy(name string) bool {
	_, owns := r.Jobs[name]
	return owns
}

// Owner is a job that writes the index.
type Owner struct {
	Sweeps bool `json:"sweeps,omitzero"`
	Routed bool `json:"routed,omitzero"`
	// Made means that the job created the index, and knows what is in it. An index from before this field was
	// recorded lacks it, so that no upgrade starts deleting there.
	Made bool `json:"made,omitzero"`
	// Fields are the top-level fields that the job has written, and that its documents may still have.
	Fields []string `json:"fields,omitzero"`
	// Pipelines has, for each of the job's indices, the digest of its ingest pipelines' steps as they were last seen.
	// Edits is a digest of the changes to those, and is empty until the first.
	Pipelines map[string]string `json:"pipelines,omitempty"`
	Edits     string            `json:"pipeline_edits,omitzero"`
	// Key and IDs are digests of what the job's key hashes and its ids depend on. Empty is unknown.
	Key string `json:"key,omitzero"`
	IDs string `json:"ids,omitzero"`
	// Merges lists the fields that a job with merge writes, other than its key. It is nil without merge.
	Merges []string `json:"merges,omitzero"`
	// Position says how far the job's documents are known to be right.
	Position run.Position `json:"position,omitzero"`
	// Extras counts the documents with no row that the last run had to leave.
	Extras int64 `json:"extras,omitzero"`
	// Excess says which fields' capacities the query's values exceeded when they were last measured.
	Excess Excess `json:"excess,omitempty"`
	// Keeps means that a run since the last search for such documents had delete_missing: false.
	Keeps bool `json:"keeps,omitzero"`
	// Succeeded is when a run last covered the whole job, or up to an hour before. It is kept here because Temporal
	// forgets old runs.
	Succeeded time.Time `json:"succeeded,omitzero"`
	// AsOf is one that a run reported for this index. Later runs may have reported later ones.
	AsOf time.Time `json:"as_of,omitzero"`
}

// NoteSuccess moves Succeeded at most once an hour, as each change goes through the cluster's master.
func (o *Owner) NoteSuccess() {
	if time.Since(o.Succeeded).Abs() >= time.Hour {
		o.Succeeded = time.Now().UTC().Truncate(time.Millisecond)
	}
}

// NoteAsOf puts a job's as_of in the record. One that has just moved is worth a change of its own only once an hour.
// One that is stuck is stored at once, as every run will report it until the index is right again.
func (x *Index) NoteAsOf(name string, asOf time.Time, isStuck bool) {
	gain := asOf.Sub(x.Record.Jobs[name].AsOf)
	if gain > 0 && (isStuck || gain >= time.Hour || x.isUnsaved()) {
		x.Record.Edit(name, func(owner *Owner) { owner.AsOf = asOf })
	}
}

// Freshness returns what the record knows of a job's documents.
func (x *Index) Freshness(name string) run.Freshness {
	return run.Freshness{AsOf: x.Record.Jobs[name].AsOf, IndexUUID: x.UUID()}
}

func (r *Record) text() string {
	text, _ := json.Marshal(r, json.Deterministic(true)) // it holds only what JSON can
	return string(text)
}

// Edit changes a job's entry, and makes one if there is none.
func (r *Record) Edit(name string, edit func(*Owner)) {
	owner, known := r.Jobs[name]
	if others := r.others(name); !known && len(others) == 1 {
		r.First = others[0]
	}
	if r.Jobs == nil {
		r.Jobs = map[string]Owner{}
	}
	edit(&owner)
	r.Jobs[name] = owner
}

func (r *Record) others(name string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Jobs)), func(other string) bool { return other == name })
}

// Sharing says whose documents a job must leave alone. It is nil if the job has the index to itself.
func (r *Record) Sharing(name string) *run.Sharing {
	if len(r.others(name)) == 0 {
		return nil
	}
	sharing := &run.Sharing{Partners: []string{name}}
	own := r.Jobs[name].Merges
	for _, other := range r.others(name) {
		theirs := r.Jobs[other].Merges
		bothMerge := own != nil && theirs != nil
		overlap := slices.ContainsFunc(own, func(field string) bool { return slices.Contains(theirs, field) })
		if bothMerge && !overlap {
			sharing.Partners = append(sharing.Partners, other)
			continue
		}
		sharing.Others = append(sharing.Others, other)
		if other == r.First {
			sharing.First = other
		}
	}
	return sharing
}

// HandOver makes a job the only owner, and returns the jobs that were owners before.
func (r *Record) HandOver(j job.Job) (former []string) {
	former = r.others(j.Name)
	owner := r.Jobs[j.Name]
	owner.Sweeps = j.Deletes()
	for _, name := range former {
		owner.Routed = owner.Routed || r.Jobs[name].Routed
		if len(r.Jobs) == 1 { // the job has been renamed
			owner.Key, owner.IDs = r.Jobs[name].Key, r.Jobs[name].IDs
			owner.Pipelines, owner.Edits = r.Jobs[name].Pipelines, r.Jobs[name].Edits
		}
		owner.Made = false
		owner.Position.Checksum = run.Checksum{} // the others' documents are now the job's to compare
	}
	r.Jobs = map[string]Owner{j.Name: owner}
	r.First = ""
	r.Member = nil
	return former
}

// ResetCursor makes a job's next run read every row.
func (r *Record) ResetCursor(name string) {
	if _, known := r.Jobs[name]; known {
		r.Edit(name, func(owner *Owner) { owner.Position = run.Position{Checksum: owner.Position.Checksum} })
	}
}
