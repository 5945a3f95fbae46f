package run

import "maps"

// Version identifies a query's result: two reads at equal versions give the same rows.
type Version struct {
	// Digest covers the query's definitions, as Origin does, and the clock if one of them reads that.
	Digest string `json:"digest"`
	// Tables gives the snapshot of each. The ids are text, as JSON's readers may round large numbers.
	Tables map[string]string `json:"tables"`
}

// Equal reports whether two versions are the same.
func (v Version) Equal(other Version) bool {
	return v.Digest == other.Digest && maps.Equal(v.Tables, other.Tables)
}

// Mark says which commits an index holds. The index is right, except for rows that commits after From touched.
type Mark struct {
	// Job is a digest of all in the job that decides what the index should hold.
	Job string `json:"job"`
	// From was taken before the run read any row, and To after its last read.
	From Version `json:"from"`
	To   Version `json:"to"`
	// Rows is how many the query had, less the rejected ones.
	Rows int64 `json:"rows"`
}

// Idle is all that there is to say of a run that has nothing to do.
type Idle struct {
	// Rows is how many the run would have compared.
	Rows    int64 `json:"rows"`
	Foreign int64 `json:"foreign,omitzero"`
}

// Untouched is the part of the index that no new commit has touched, and that a run passes over.
type Untouched struct {
	// Documents counts the job's documents outside the run's scope.
	Documents int64 `json:"documents"`
	// Leftover counts the job's documents in the whole index that had no row. A job without delete_missing keeps such
	// documents.
	Leftover int64 `json:"leftover,omitzero"`
}

// Origin is what the rows behind a cursor came from. The cursor holds only while that does.
type Origin struct {
	// Definitions is a digest of the job's SQL, of the views, row filters, masks and functions that it uses, and of
	// the columns that it reads. It is empty if the origin is unknown.
	Definitions string `json:"definitions"`
	// Tables gives the snapshot of each Iceberg table.
	Tables map[string]string `json:"tables,omitempty"`
	// Newest, in a plan, gives each table's last commit as the run began, which may be one that was rolled back.
	Newest map[string]string `json:"newest,omitempty"`
}

// IsZero reports whether the origin is unknown.
func (o Origin) IsZero() bool { return o.Definitions == "" }
