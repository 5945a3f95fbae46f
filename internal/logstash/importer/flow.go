package importer

import (
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

// flow is the way of one jdbc input's rows through a pipeline.
type flow struct {
	findings
	event
	importer *importer
	pipeline *pipeline
	input    *conf.Plugin

	// base is what the input decides of each of its jobs. Its query is the bare statement.
	base        job.Job
	statementAt conf.Position
	order       []ordering
	runtime     job.LogstashRuntime
	trino       connection
}

func (f *flow) expand(text string) (string, []string) { return f.importer.expand(text) }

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

// walk visits the plugins that the input's rows reach.
func (f *flow) walk(nodes []conf.Node, visit func(*conf.Plugin)) {
	for _, node := range nodes {
		if node.Plugin != nil {
			visit(node.Plugin)
		}
		for _, c := range node.Cases {
			t := always
			if c.Condition != nil {
				t = f.test(c.At, *c.Condition)
			}
			if t == never {
				continue
			}
			if t == sometimes && matters(node) {
				f.blockf(c.At, "this condition differs from row to row, and the draft takes every row through all its branches; write it as WHERE or CASE in the query")
			}
			if f.walk(c.Body, visit); t == always {
				break
			}
		}
	}
}

// matters is false of a conditional that only prints.
func matters(node conf.Node) bool {
	return slices.ContainsFunc(plugins([]conf.Node{node}), func(p *conf.Plugin) bool { return p.Name != "stdout" })
}
