package target

import "trino2es/internal/run"

// Cursor is the highest value of a column up to which a job's rows are in the index.
type Cursor struct {
	Column string `json:"column"`
	Value  string `json:"value"`
	// Digest changes with the query and the documents' shape, which makes the cursor void.
	Digest string `json:"digest"`
	// Origin is what the rows up to Value came from. A cursor without one is void.
	Origin run.Origin `json:"origin,omitzero"`
}
