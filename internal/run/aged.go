package run

import (
	"fmt"
	"slices"

	"trino2es/internal/bucket"
)

// Age is why one of a job's several indices takes no writes. A lifecycle policy or a person has meant it so, and no run
// undoes that. The zero value is an index that takes them.
type Age string

// The values of Age. All but Closed can be read.
const (
	Blocked Age = "blocked"
	// ReadOnly keeps the definition and the aliases as they are too.
	ReadOnly Age = "read-only"
	// Mounted is served from a snapshot, and can never be written.
	Mounted Age = "mounted from a snapshot"
	Closed  Age = "closed"
)

// Remedy says what to type so that an index of this age takes writes.
func (a Age) Remedy(name string) string {
	switch a {
	case Closed:
		return fmt.Sprintf("open it with `POST %s/_open`", name)
	case ReadOnly:
		return fmt.Sprintf("lift the block with `PUT %s/_settings {\"index.blocks.read_only\": null}`", name)
	case Mounted:
		return "replace it with `trino2es backfill --rebuild`"
	}
	return fmt.Sprintf("lift the block with `PUT %s/_settings {\"index.blocks.write\": null}`", name)
}

// Aged is what a run knows of those of a job's indices that take no writes. They go by the names that rows give them.
type Aged struct {
	Ages map[string]Age `json:"ages,omitempty"`
	// Behind are those that are not known to equal their rows, whatever this run finds. They are in order.
	Behind []string `json:"behind,omitempty"`
	// ClosedSum sums up the documents of the closed ones, as the last run saw them. It is part of the index's checksum.
	ClosedSum bucket.Fingerprint `json:"sealed,omitzero"`
	// Unseen counts the rows of the closed ones that are not behind. It is set if the run reads any row.
	Unseen int64 `json:"unseen,omitzero"`
	// MayDouble means that an open one may have kept the document of a key's other row. Both rows then have documents,
	// so fingerprints match and prove nothing.
	MayDouble bool `json:"may_double,omitzero"`
}

// With returns the fingerprint of all our documents, given that of the ones that searches find.
func (a Aged) With(found bucket.Fingerprint) bucket.Fingerprint {
	found.Add(a.ClosedSum)
	return found
}

// Union returns the names that are in any of some lists, each once and in order. It changes none of the lists.
func Union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
