package target

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// openSearchVersions is where OpenSearch's numbers in index.version.created begin.
const openSearchVersions = 100_000_000

var vectorTypes = []string{denseVector, "sparse_vector", "rank_vectors"}

// IsSynthetic reports whether an index puts each _source together from its fields, and so gives back
// other text than it was sent: arrays are sorted, nulls are gone, and dates have another form.
func IsSynthetic(x *index.Info) bool {
	source, _ := x.Mapping["_source"].(map[string]any)
	mode := strings.ToLower(x.Settings.Text("index.mapping.source.mode"))
	indexMode := x.Settings.Text("index.mode")
	isAsked := mode == "synthetic" || source["mode"] == "synthetic"
	isDerived := x.Settings.Text("index.derived_source.enabled") == "true"
	isDefault := mode == "" && (indexMode == "logsdb" || indexMode == "time_series")
	return isAsked || isDerived || isDefault
}

// Withheld returns patterns of the fields that an index takes, and leaves out of the documents that it gives back.
// It refuses a job with merge that would lose another writer's fields that way. own are the job's fields.
func Withheld(x *index.Info, j job.Job, own []string) ([]string, error) {
	source, _ := x.Mapping["_source"].(map[string]any)
	withheld := textsOf(source["excludes"])
	if j.Merge {
		if err := requireWholeSource(x.Name, x.Mapping, own); err != nil {
			return nil, err
		}
	}
	if !withholdsVectors(x) {
		return withheld, nil
	}
	for _, path := range vectorsIn("", x.Mapping) {
		if j.Merge && !isAmong(own, path) {
			return nil, job.Mistakef("merge", "would lose the vectors in %s, which %s leaves out of the documents that it gives back; "+
				"make the index with the setting index.mapping.exclude_source_vectors: false", path, x.Name)
		}
		withheld = append(withheld, path)
	}
	return withheld, nil
}

// checkMerge refuses, before anything is changed, a job with merge whose index would not give back what others wrote.
func (sp spec) checkMerge(ctx context.Context, live *Index, replaces bool) error {
	switch {
	case !sp.Job.Merge:
		return nil
	case live != nil && !replaces:
		_, err := Withheld(live.Info, sp.Job, sp.Encoder.Fields())
		return err
	}
	next, err := sp.nextDesign(ctx, live)
	if err != nil {
		return err
	}
	return requireWholeSource(sp.Job.Index, next.Mapping, sp.Encoder.Fields())
}

// requireWholeSource fails if a mapping's _source leaves out anything but the job's own fields. merge writes a
// document from its _source, so the rest would be gone from the index.
func requireWholeSource(name string, mapping document.Mapping, own []string) error {
	const remedy = "rebuild the index with a whole _source, or take merge out"
	source, _ := mapping["_source"].(map[string]any)
	if len(textsOf(source["includes"])) > 0 {
		return job.Mistakef("merge", "would destroy the fields that are not in _source.includes of %s; %s", name, remedy)
	}
	for _, pattern := range textsOf(source["excludes"]) {
		if !isAmong(own, pattern) {
			return job.Mistakef("merge", "would destroy %s, which is in _source.excludes of %s; %s", pattern, name, remedy)
		}
	}
	return nil
}

// isAmong reports whether a path, or the top-level field that it begins with, is one of some fields.
func isAmong(fields []string, path string) bool {
	top, _, _ := strings.Cut(path, ".")
	return slices.Contains(fields, top) || slices.Contains(fields, path)
}

func withholdsVectors(x *index.Info) bool {
	// Indices made by Elasticsearch 9.2 or later leave vectors out by default. A serverless cluster shows no version,
	// and counts as new.
	const since = 9_035_000
	if setting := x.Settings.Text("index.mapping.exclude_source_vectors"); setting != "" {
		return setting == "true"
	}
	created, err := strconv.Atoi(x.Settings.Text("index.version.created"))
	return err != nil || (created >= since && created < openSearchVersions)
}

func vectorsIn(prefix string, mapping document.Mapping) (paths []string) {
	fields := mapping.Properties()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(vectorTypes, fields[name].Type()) {
			paths = append(paths, prefix+name)
		}
		paths = append(paths, vectorsIn(prefix+name+".", fields[name])...)
	}
	return paths
}
