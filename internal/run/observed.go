package run

import (
	"encoding/json/jsontext"
	"time"

	"trino2es/internal/sqltype"
)

// maxObservedAge is how long what a tick saw may serve its run. An older version would be as safe, since a run need only
// take its version before its reads, but a run that was kept waiting should not pass over what came meanwhile.
const maxObservedAge = 10 * time.Second

// Observed is what a tick has asked Trino about its query, so that the run which it starts need not ask again.
type Observed struct {
	// Version is the PlanVersion of the tick's worker.
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	// Servers are that worker's.
	Servers ServerSet        `json:"servers,omitempty"`
	Columns []sqltype.Column `json:"columns"`
	// Explained is a source.Explained.
	Explained jsontext.Value `json:"explained"`
}

// IsFresh reports whether a run that begins now can go by it. o may be nil.
func (o *Observed) IsFresh(now time.Time) bool {
	return o != nil && o.Version == PlanVersion && now.Sub(o.At).Abs() < maxObservedAge
}
