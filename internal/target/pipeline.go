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
	"trino2es/internal/run"
)

// NoPipeline, as a pipeline's name, turns off the index's default one.
const NoPipeline = "_none"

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
func (s *Set) Pipelines(ctx context.Context, x *Index) (digest string, err error) {
	var settings index.Settings
	if x != nil {
		settings = x.Settings
	}
	names := pipelinesOf(s.Job, settings)
	if len(names) == 0 {
		return "", nil
	}
	var all []jsontext.Value
	for i := 0; i < len(names); i++ {
		steps, found, err := s.Indices.Pipeline(ctx, names[i])
		if err != nil {
			return "", err
		}
		if !found && names[i] == s.Job.Pipeline {
			return "", job.Mistakef("pipeline", "the cluster has no ingest pipeline %q; create it first", names[i])
		}
		if err := s.checkSteps(names[i], steps); err != nil {
			return "", err
		}
		all = append(all, index.Canonical(steps))
		for _, called := range index.Named(steps, "/pipeline/name") {
			if !slices.Contains(names, called) {
				names = append(names, called)
			}
		}
	}
	return run.Digest(fmt.Sprintf("%s", all)), nil
}

func (sp spec) checkSteps(pipeline string, steps []index.Processor) error {
	for _, step := range steps {
		for kind, options := range step {
			var p processor
			// Unreadable options go unchecked here. A moved document still shows in the first bulk reply.
			_ = json.Unmarshal(options, &p)
			if field := p.changedAddress(kind); field != "" {
				return job.Mistakef("pipeline", "%q sets %s in its %s step, "+
					"so no run could find the documents again to compare or delete them; take that step out", pipeline, field, kind)
			}
			if sp.Job.Merge && !slices.Contains(repeatable, kind) {
				return job.Mistakef("merge", "sends the whole document through the index's pipeline %q at each write, "+
					"and its %s step would work on its own earlier output; do that work in the query", pipeline, kind)
			}
		}
	}
	return nil
}

// NotePipelines records in x what the pipelines of each of the job's indices do now, and returns what joins the salt
// for that. empty means that the job has no document yet. The caller saves the record.
func (s *Set) NotePipelines(ctx context.Context, x *Index, empty bool) (edit string, err error) {
	indices := map[string]*Index{soleMember: x}
	if x.Record.Pattern != "" {
		if indices, err = Members(ctx, s.Indices, x.Name); err != nil {
			return "", err
		}
	}
	digests, byNames := map[string]string{}, map[string]string{}
	for name, member := range indices {
		names := fmt.Sprintf("%q", pipelinesOf(s.Job, member.Settings))
		if _, known := byNames[names]; !known {
			if byNames[names], err = s.Pipelines(ctx, member); err != nil {
				return "", err
			}
		}
		digests[name] = byNames[names]
	}
	x.Record.Edit(s.Job.Name, func(owner *Owner) {
		if empty {
			owner.Pipelines = nil
		}
		edit = owner.PipelineEdit(digests)
	})
	return edit, nil
}

// PipelineEdit takes in the present digests of the indices' pipelines, and returns what joins the salt. That changes
// whenever an index's digest does. The first one that is seen changes nothing, so neither does an upgrade.
func (o *Owner) PipelineEdit(digests map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		if before, known := o.Pipelines[name]; known && before != digests[name] {
			o.Edits = run.Digest(o.Edits + name + digests[name])
		}
	}
	o.Pipelines = digests
	return o.Edits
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
