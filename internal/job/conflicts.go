package job

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// clusterName is the name of an index or an alias on one cluster.
type clusterName struct{ connection, name string }

func (j Job) onCluster(name string) clusterName {
	return clusterName{cmp.Or(j.Elasticsearch, "default"), name}
}

// indexRows is a map key that is equal for jobs that write the same rows, by the same key, to one index.
type indexRows struct {
	index clusterName
	rows  string
}

// Hazards returns the likely mistakes that only the servers could rule out: jobs that would fight over an index,
// and stray braces in an index's name. Each job is reported against one other.
func (s Set) Hazards() (findings Findings) {
	// Each holds the first job of its kind.
	writers := map[clusterName]*File{}
	deleters := map[clusterName]*File{}
	byRows := map[indexRows]*File{}
	for _, f := range s.Files {
		j := f.Job
		if j.Index == "" {
			continue
		}
		pattern, err := j.IndexPattern()
		if mistake, stray := errors.AsType[*Mistake](err); stray {
			findings = append(findings, f.place(mistake))
			continue
		}
		// Whatever their columns are called, patterns with the same text give the same names.
		index := j.onCluster(strings.Join(pattern.Texts, "*"))
		rows := indexRows{index, fmt.Sprintf("%q", []any{strings.TrimSpace(j.Query), j.Trino, j.Catalog, j.Schema, j.Key})}
		rival := deleters[index]
		if j.Deletes() {
			rival = writers[index]
			deleters[index] = cmp.Or(deleters[index], f)
		}
		duplicate := byRows[rows]
		hasDefaultIDs := j.ID == nil && j.Logstash == nil
		switch {
		case rival != nil:
			findings = append(findings, f.findingf("index",
				"%s is also written by the job in %s, and one job would delete the other's documents; choose another index",
				j.Index, rival.Path))
		case duplicate != nil && j.Query != "" && hasDefaultIDs && duplicate.Job.ID == nil:
			findings = append(findings, f.findingf("index",
				"%s gets the same rows from the job in %s, so those of one job would all be rejected; choose another index",
				j.Index, duplicate.Path))
		}
		writers[index] = cmp.Or(writers[index], f)
		byRows[rows] = cmp.Or(duplicate, f)
	}
	for _, f := range s.Files {
		findings = append(findings, takenNames(f, writers)...)
	}
	return findings
}

// takenNames finds a job's index and alias among the names that other jobs need.
func takenNames(f *File, writers map[clusterName]*File) (findings Findings) {
	j := f.Job
	for _, named := range []struct{ field, name string }{{"index", j.Index}, {"alias", j.Alias}} {
		index, isRejects := strings.CutSuffix(named.name, "-rejects")
		other := writers[j.onCluster(index)]
		if isRejects && other != nil {
			findings = append(findings, f.findingf(named.field,
				"%s is where the job in %s keeps its dead letters; choose another name", named.name, other.Path))
		}
	}
	if other := writers[j.onCluster(j.Alias)]; other != nil && other != f {
		findings = append(findings, f.findingf("alias", "%s is the index of the job in %s; choose another name", j.Alias, other.Path))
	}
	return findings
}
