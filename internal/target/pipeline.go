package target

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"trino2es/internal/index"
	"trino2es/internal/job"
)

// NoPipeline, as a pipeline's name, turns off the index's default one.
const NoPipeline = "_none"

// NoPipelines is the digest of an index whose documents pass through none.
const NoPipelines = "none"

const (
	defaultPipeline = "index.default_pipeline"
	finalPipeline   = "index.final_pipeline"
)

var (
	addressFields = []string{"_index", "_id", "_routing"}
	// repeatable are the steps that give the same document when they run on it twice.
	repeatable     = []string{"set", "lowercase", "uppercase", "trim", "drop", "fail", "pipeline", index.OnFailure}
	assignsAddress = regexp.MustCompile(`ctx(?:\.|\[['"])(_index|_id|_routing)(?:['"]\])?\s*\+?=[^=]`)
)

// HasPipeline reports whether the index names an ingest pipeline of its own.
func (x *Index) HasPipeline() bool {
	return x.Settings[defaultPipeline] != nil || x.Settings[finalPipeline] != nil
}

// Pipelines returns a digest of the steps that the job's documents pass through on their way into x, which may be
// nil. It is empty if they enter no ingest pipeline. It refuses one that sends documents where no run would find
// them again.
func (k Keeper) Pipelines(ctx context.Context, x *Index) (digest string, err error) {
	var settings index.Settings
	if x != nil {
		settings = x.Settings
	}
	names := pipelinesOf(k.Job, settings)
	if len(names) == 0 {
		return "", nil
	}
	var all []jsontext.Value
	for i := 0; i < len(names); i++ {
		steps, found, err := k.Indices.Pipeline(ctx, names[i])
		if err != nil {
			return "", err
		}
		if !found && names[i] == k.Job.Pipeline {
			return "", job.Mistakef("pipeline", "the cluster has no ingest pipeline %q; create it first", names[i])
		}
		if err := k.checkSteps(names[i], steps); err != nil {
			return "", err
		}
		all = append(all, index.Canonical(steps))
		for _, called := range index.Named(steps, "/pipeline/name") {
			if !slices.Contains(names, called) {
				names = append(names, called)
			}
		}
	}
	return Digest(fmt.Sprintf("%s", all)), nil
}

func (k Keeper) checkSteps(pipeline string, steps []index.Processor) error {
	for _, step := range steps {
		for kind, options := range step {
			var p processor
			_ = json.Unmarshal(options, &p) // options that cannot be read go unchecked here; a moved document shows in the first bulk reply
			if field := p.changedAddress(kind); field != "" {
				return job.Mistakef("pipeline", "%q sets %s in its %s step, so no run could find the documents again to compare or delete them; take that step out", pipeline, field, kind)
			}
			if k.Job.Merge && !slices.Contains(repeatable, kind) {
				return job.Mistakef("merge", "sends the whole document through the index's pipeline %q at each write, and its %s step would work on its own earlier output; do that work in the query", pipeline, kind)
			}
		}
	}
	return nil
}

// PipelinesOfAll returns one digest for all of a job's indices, or NoPipelines. With no index yet it is empty.
func (k Keeper) PipelinesOfAll(ctx context.Context, indices []*Index) (string, error) {
	seen, digests := map[string]bool{}, map[string]bool{}
	for _, x := range indices {
		names := fmt.Sprintf("%q", pipelinesOf(k.Job, x.Settings))
		if seen[names] {
			continue
		}
		digest, err := k.Pipelines(ctx, x)
		if err != nil {
			return "", err
		}
		seen[names], digests[digest] = true, true
	}
	switch {
	case len(digests) == 0:
		return "", nil
	case len(digests) == 1 && digests[""]:
		return NoPipelines, nil
	}
	return Digest(fmt.Sprint(slices.Sorted(maps.Keys(digests)))), nil
}

// PipelineEdit returns what joins the salt when documents pass through pipelines with a digest. The first digest
// that is seen adds nothing, so neither does an upgrade; any other rewrites the documents. empty means that the
// index has none of ours.
func (o *Owner) PipelineEdit(digest string, empty bool) string {
	if o.Pipelines == "" || empty {
		o.Pipelines = digest
	}
	if o.Pipelines == digest {
		return ""
	}
	return Digest(o.Pipelines + digest)
}

// pipelinesOf names the pipelines that a job's documents enter on their way into an index with these settings.
func pipelinesOf(j job.Job, settings index.Settings) []string {
	names := []string{cmp.Or(j.Pipeline, settings.Text(defaultPipeline)), settings.Text(finalPipeline)}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == NoPipeline })
}

// processor has the options by which a pipeline's step can change where a document goes.
type processor struct {
	Field  string `json:"field"`
	Target string `json:"target_field"`
	Source string `json:"source"`
}

func (p processor) changedAddress(kind string) string {
	assigned := assignsAddress.FindStringSubmatch(p.Source)
	switch {
	case kind == "date_index_name" || kind == "reroute":
		return "_index"
	case assigned != nil:
		return assigned[1]
	case slices.Contains(addressFields, p.Target):
		return p.Target
	case p.Target == "" && slices.Contains(addressFields, p.Field):
		return p.Field
	}
	return ""
}
