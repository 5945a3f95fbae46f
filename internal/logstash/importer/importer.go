// Package importer turns Logstash pipelines into jobs, without asking any server.
//
// It follows one symbolic event from each jdbc input through the filters. Each elasticsearch
// output that the event reaches becomes a job, whose query computes what the filters did.
package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

const (
	// maxJobs bounds the jobs of an import, and so its pipelines.
	maxJobs = 1000
	// maxWork bounds the bytes of configuration that are followed, which each input does anew.
	maxWork = 16 << 20
)

// Options are what a pipeline's files do not say about the Logstash that ran them.
type Options struct {
	JVMTimeZone string
	Version     string
	// SupportEscapes is config.support_escapes of logstash.yml.
	SupportEscapes bool
	// LookupEnv resolves ${VAR}.
	LookupEnv func(string) (string, bool)
}

// Result is what an import makes. It holds no secret.
type Result struct {
	Jobs      []Job      `json:"jobs"`
	Variables []Variable `json:"variables"`
	// Notes say what was left out or will differ, where nobody need act.
	Notes []Finding `json:"notes"`
	// Problems need a person.
	Problems []Finding `json:"problems"`

	named map[string][]connection // by kind, where the default connection will not do
}

// Job is one input joined to one output.
type Job struct {
	Name  string `json:"name"`
	Index string `json:"index"`
	File  string `json:"file"`
	// Draft is a job that would not write what Logstash wrote. Its file is not one that apply reads.
	Draft bool `json:"draft"`

	job                  job.Job
	input                conf.Position
	label                string // tells it from other jobs on its index
	findings             findings
	trino, elasticsearch connection
}

// Import reads a configuration file, a folder of them or a pipelines.yml.
// Files that cannot be read or parsed give a *conf.Error.
func Import(path string, options Options) (*Result, error) {
	im := &importer{options: options}
	pipelines, err := im.load(path)
	if err != nil {
		return nil, err
	}
	work := 0
	for _, p := range pipelines {
		if work += len(p.Inputs) * len(p.text); work > maxWork {
			return nil, &conf.Error{At: p.at, Message: fmt.Sprintf("is too large: inputs times bytes of configuration is past the limit of %d; import it in parts", maxWork)}
		}
	}
	for _, p := range pipelines {
		if err := im.translate(p); err != nil {
			return nil, err
		}
	}
	if len(im.jobs) == 0 && len(im.of(problem, blocker)) == 0 {
		return nil, &conf.Error{At: conf.Position{File: path}, Message: "has no input, so there is nothing to import; if the pipeline is split over files, give their folder"}
	}
	im.nameJobs()
	result := &Result{Jobs: im.jobs}
	im.connect(result)
	for i := range im.jobs {
		im.finish(&im.jobs[i])
	}
	result.Variables = append(result.Variables, im.secrets...)
	result.Notes, result.Problems = im.of(note), im.of(problem, blocker)
	return result, nil
}

type importer struct {
	findings
	options Options
	jobs    []Job
	secrets []Variable // the fingerprints' keys
}

func (im *importer) translate(p *pipeline) error {
	first, reached := len(im.jobs), map[*conf.Plugin]bool{}
	for _, node := range p.Inputs {
		switch {
		case node.Plugin == nil:
			im.problemf(node.Cases[0].At, "a conditional cannot stand among inputs, and Logstash refuses it too; move its plugins out")
		case node.Plugin.Name == "jdbc":
			if err := im.follow(p, node.Plugin, reached); err != nil {
				return err
			}
		case node.Plugin.Name == "stdin":
			im.notef(node.Plugin.At, "the stdin input is left out")
		default:
			im.problemf(node.Plugin.At, "the %s input is left out, as a job reads Trino alone; keep it in Logstash, or read its data through a Trino catalog", node.Plugin.Name)
		}
	}
	for _, output := range plugins(p.Outputs) {
		if !reached[output] {
			im.notef(output.At, "the %s output is left out: no jdbc input reaches it", output.Name)
		}
	}
	if len(im.jobs) == first+1 && p.id != "main" {
		im.jobs[first].Name = p.id
	}
	return nil
}

func errTooManyJobs(at conf.Position) error {
	return &conf.Error{At: at, Message: fmt.Sprintf("would give more jobs than the limit of %d; import it in parts", maxJobs)}
}

// follow makes the jobs of one jdbc input.
func (im *importer) follow(p *pipeline, input *conf.Plugin, reached map[*conf.Plugin]bool) error {
	f := newFlow(im, p, input)
	f.walk(p.Filters, f.filter)
	var outputs []*conf.Plugin
	f.walk(p.Outputs, func(output *conf.Plugin) {
		switch reached[output] = true; output.Name {
		case "elasticsearch", "opensearch":
			outputs = append(outputs, output)
		case "stdout", "null":
			f.notef(output.At, "the %s output is left out", output.Name)
		default:
			f.problemf(output.At, "the %s output is left out, as a job writes Elasticsearch alone; keep it in Logstash, or send the rows to an elasticsearch output here", output.Name)
		}
	})
	if len(outputs) == 0 {
		f.problemf(input.At, "no elasticsearch output takes this input's rows, so it gives no job; if the pipeline is split over files, import their folder")
	}
	if len(im.jobs)+len(outputs) > maxJobs {
		return errTooManyJobs(p.at)
	}
	for _, output := range outputs {
		im.jobs = append(im.jobs, f.deliver(output))
	}
	im.findings = append(im.findings, f.findings...)
	return nil
}

// plugins lists the plugins of a section, those under conditions too.
func plugins(nodes []conf.Node) (all []*conf.Plugin) {
	for _, node := range nodes {
		if node.Plugin != nil {
			all = append(all, node.Plugin)
		}
		for _, c := range node.Cases {
			all = append(all, plugins(c.Body)...)
		}
	}
	return all
}

var unfitForName = regexp.MustCompile(`[^\pL\pN_]+`)

// slug makes text fit to name a job and its file.
func slug(text string) string {
	runes := []rune(unfitForName.ReplaceAllString(text, "-"))
	return strings.Trim(string(runes[:min(len(runes), 60)]), "-")
}

func (im *importer) nameJobs() {
	writers, taken := map[string]int{}, names{}
	for _, j := range im.jobs {
		writers[j.Index]++
	}
	for i := range im.jobs {
		j := &im.jobs[i]
		name := j.Index
		if writers[j.Index] > 1 && j.Index != "" {
			name += "-" + j.label
		}
		j.Name = taken.claim(cmp.Or(slug(j.Name), slug(name), "job"), "-")
	}
}

// finish settles whether a job is ready.
func (im *importer) finish(j *Job) {
	j.job.Name = j.Name
	if len(j.findings.of(blocker)) == 0 {
		if err := j.job.Validate(); err != nil {
			j.findings.blockf(j.input, "the job is not valid: %v", err)
		}
	}
	j.File, j.Draft = j.Name+".yaml", len(j.findings.of(blocker)) > 0
	if j.Draft {
		j.File += ".draft"
	}
	im.findings = append(im.findings, j.findings...)
}

// names hands out names that differ in more than letter case, as Trino and some file systems need.
type names map[string]int

func (n names) claim(want, separator string) string {
	name, folded := want, strings.ToLower(want)
	for n[strings.ToLower(name)] > 0 {
		n[folded]++
		name = fmt.Sprintf("%s%s%d", want, separator, n[folded])
	}
	n[strings.ToLower(name)]++
	return name
}

// Finding is something to know about a place in the configuration.
type Finding struct {
	conf.Position
	Message string `json:"message"`

	weight weight
}

func (f Finding) String() string { return f.Position.String() + ": " + f.Message }

type weight int

const (
	note    weight = iota
	problem        // needs a person, though the job is right
	blocker        // makes the job a draft
)

type findings []Finding

func (fs *findings) add(w weight, at conf.Position, format string, args []any) {
	*fs = append(*fs, Finding{at, fmt.Sprintf(format, args...), w})
}

func (fs *findings) notef(at conf.Position, format string, args ...any) {
	fs.add(note, at, format, args)
}

func (fs *findings) problemf(at conf.Position, format string, args ...any) {
	fs.add(problem, at, format, args)
}

func (fs *findings) blockf(at conf.Position, format string, args ...any) {
	fs.add(blocker, at, format, args)
}

// of returns the findings of some weights, each once, in the order of the files.
func (fs findings) of(weights ...weight) []Finding {
	kept := slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return !slices.Contains(weights, f.weight) })
	slices.SortFunc(kept, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(kept)
}
