// Package model is the model-based test. It draws a job and a sequence of steps from a seed, plays
// them in a World, and after each command holds the index to what a simple model says. It imports
// nothing of the product. One World is the real programs on real servers, and one the core on twins.
package model

import "time"

// World is where a sequence is played. It has two tables, a view, a topic, a pipeline and an index.
type World interface {
	Names() Names
	Commit(tables Tables)
	// Maintain does a chore on the table of rows, which leaves it as in tables.
	Maintain(chore Chore, tables Tables)
	// SetCity changes the topic's entry for a shop.
	SetCity(shop, city string)
	// SetPipeline defines the ingest pipeline. It drops hidden rows, and if it redacts, removes the field price.
	SetPipeline(redacts bool)
	// CreateIndex creates the index Names.IndexOf(shop), as a person would.
	CreateIndex(shop string, mapping map[string]any, shards int)
	// SetAged ages the index Names.IndexOf(shop), or undoes that.
	SetAged(shop string, how Ageing, aged bool)
	// Documents refreshes Names.Index, and returns all that it holds.
	Documents() []Document
	// Search returns what each query finds through a name, an alias or a pattern. It refreshes nothing.
	Search(name string, queries []Query) [][]Document
	// EditRecords passes the _meta of each of the job's indices through a function, as JSON.
	EditRecords(edit func(meta []byte) []byte)
	Put(documents []Document)
	Delete(documents []Document)
	Run(job Job, command Command, fault Fault) Outcome
	// VectorOf returns what EmbeddingModel makes of a text.
	VectorOf(text string) []float32
	// Wake lets a frozen worker go on, and delivers the request that it had sent.
	Wake()
}

// JoinWorld is a World that also has the linked tables. Commit changes those too.
type JoinWorld interface {
	World
	MaintainLinked(table Table, chore Chore, tables Tables)
	// RunDisturbed is Run with no fault. It calls commit once the run has its plan, before the first read of rows.
	RunDisturbed(job Job, command Command, commit func()) Outcome
}

// Row is one row of the table. Every change to a row raises its Seq, but for a chore.
type Row struct {
	ID, Seq int
	// Day is NULL if it is zero, and Shop if it is empty.
	Day  int
	Shop string
	// N is mapped as a number, so the index rejects Bad.
	N string
	// Tag is the one key of a map.
	Tag string
	// Hide makes the pipeline drop the row, and deleted_when mark it.
	Hide bool
	// Price is a double. It is whole in the first rows.
	Price float64
	// Secret is the column that chores drop. It is NULL if it is empty.
	Secret string
	// Extra is a column that only a query with a shape has.
	Extra int
}

// Days is one more than the highest Day.
const Days = 6

// Chore is something done to a table other than inserting, updating or deleting rows.
type Chore string

// The chores. RollBack undoes the last commit. Replace and Remake restate some rows, and leave one out.
const (
	Compact     Chore = "compact the table"
	Expire      Chore = "expire its snapshots"
	Repartition Chore = "partition it otherwise"
	Replace     Chore = "replace it"
	Remake      Chore = "drop it and make it again"
	DropColumn  Chore = "drop a column"
	// RenewColumn leaves the column NULL in every row, whether or not the table had it.
	RenewColumn Chore = "drop a column and add it again"
	RollBack    Chore = "roll it back"
)

// Bad is a value of N that the index rejects.
const Bad = "x"

// Document is one that the index holds.
type Document struct {
	ID, Routing string
	// Shop is the one whose index it is in. It is empty if the job has one index.
	Shop   string
	Source map[string]any
}

// Command is what a user types.
type Command string

// The commands. Ranged is a backfill of the days from RangeFrom up to RangeTo. Forced passes
// --allow-deletes AllowedDeletes.
const (
	Sync     Command = "run"
	Forced   Command = "run, allowing deletes"
	Backfill Command = "backfill"
	Ranged   Command = "backfill a range"
	Repair   Command = "repair"
	Retry    Command = "retry"
	Rebuild  Command = "rebuild"
	Resume   Command = "resume"
	Rollback Command = "rollback"

	RangeFrom, RangeTo = 2, 4
	AllowedDeletes     = 1000
)

// Fault befalls a command at its second write, if it gets that far.
type Fault string

// The faults. A run outlives Kill and Freeze on another worker.
const (
	NoFault Fault = ""
	Cancel  Fault = "cancel"
	// Kill lets the write land, unanswered.
	Kill Fault = "kill"
	// Freeze keeps the write back until Wake.
	Freeze Fault = "freeze"
)

// Outcome is how a command ended.
type Outcome struct {
	Status                  int
	Kind, Error             string
	Compared                string
	Because                 string `json:"compared_because"`
	Rows, Written, Rejected int
	Deleted, Extra          int
	Flaws, Behind           []string
	AsOf                    time.Time `json:"as_of"`
	// Embedded is what the result says, and Sent are the texts that the model got.
	Embedded int
	Sent     []string
	// Struck means that the fault came about.
	Struck bool
}
