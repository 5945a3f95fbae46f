// Package importer turns Logstash pipelines into jobs, without asking any server.
//
// It follows one symbolic event from each jdbc input through the filters. Each elasticsearch
// output that the event reaches becomes a job, whose query computes what the filters did.
package importer

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

const (
	// maxJobs bounds the jobs of an import, and so its pipelines.
	maxJobs = 1000
	// maxWork bounds inputs times bytes of configuration, as each input walks its whole pipeline.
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
	// Draft marks a job that would not write what Logstash wrote. apply passes over its file.
	Draft bool `json:"draft"`

	job                  job.Job
	input, output        conf.Position
	label                string // tells it from other jobs on its index
	split                bool   // has an index for each value
	partial              bool   // takes only some of its input's rows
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
		work += len(p.Inputs) * len(p.text)
		if work > maxWork {
			const tooLarge = "is too large: inputs times bytes of configuration is past the limit of %d; import it in parts"
			return nil, &conf.Error{At: p.at, Message: fmt.Sprintf(tooLarge, maxWork)}
		}
	}
	for _, p := range pipelines {
		if err := im.translate(p); err != nil {
			return nil, err
		}
	}
	if len(im.jobs) == 0 && len(im.of(problem, blocker)) == 0 {
		const noInput = "has no input, so there is nothing to import; if the pipeline is split over files, give their folder"
		return nil, &conf.Error{At: conf.Position{File: path}, Message: noInput}
	}
	im.nameJobs()
	result := &Result{Jobs: im.jobs}
	im.connect(result)
	im.checkSharing()
	for i := range im.jobs {
		im.finish(&im.jobs[i])
	}
	result.Variables = append(result.Variables, im.secrets...)
	result.Notes = im.of(note)
	result.Problems = im.of(problem, blocker)
	return result, nil
}

type importer struct {
	findings
	options Options
	jobs    []Job
	secrets []Variable // the fingerprints' keys
}

func (im *importer) translate(p *pipeline) error {
	first := len(im.jobs)
	reached := map[*conf.Plugin]bool{}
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
			im.problemf(node.Plugin.At, "the %s input is left out, as a job reads Trino alone; "+
				"keep it in Logstash, or read its data through a Trino catalog", node.Plugin.Name)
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

// finish settles whether a job is ready.
func (im *importer) finish(j *Job) {
	j.job.Name = j.Name
	if len(j.findings.of(blocker)) == 0 {
		if err := readBack(j.job); err != nil {
			j.findings.blockf(j.input, "the job is not valid: %v", err)
		}
	}
	j.File = j.Name + ".yaml"
	j.Draft = len(j.findings.of(blocker)) > 0
	if j.Draft {
		j.File += ".draft"
	}
	im.findings = append(im.findings, j.findings...)
}

// readBack validates a job as a worker would, which holds it to the limits of size too.
func readBack(j job.Job) error {
	data, err := json.Marshal(j, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = job.FromJSON(data)
	}
	return err
}
