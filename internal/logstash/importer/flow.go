package importer

import (
	"cmp"
	"fmt"
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

// maxForks bounds the conditions that split an input's rows, as each copies the event.
const maxForks = 256

// flow is the way of one jdbc input's rows through a pipeline.
type flow struct {
	findings
	event
	importer *importer
	pipeline *pipeline
	input    *conf.Plugin
	// here is true of the rows that pass the conditions around the plugin that is being visited.
	here  truth
	forks int

	// base holds the settings that all of this input's jobs share. Its query is the bare statement.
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
	var routed []routedOutput
	filtered := f.event
	f.walk(p.Outputs, func(output *conf.Plugin) {
		reached[output] = true
		switch output.Name {
		case "elasticsearch", "opensearch":
			if f.here.and(filtered.dropped.not()).is(never) {
				f.notef(output.At, "a drop filter takes all the rows that the input on line %d would send here", input.At.Line)
				return
			}
			routed = append(routed, routedOutput{plugin: output, rows: f.here, deleted: never})
		case "stdout", "null":
			f.notef(output.At, "the %s output is left out", output.Name)
		default:
			f.problemf(output.At, "the %s output is left out, as a job writes Elasticsearch alone; "+
				"keep it in Logstash, or send the rows to an elasticsearch output here", output.Name)
		}
	})
	f.event = filtered
	if len(routed) == 0 {
		f.problemf(input.At, "no elasticsearch output takes this input's rows, so it gives no job; "+
			"if the pipeline is split over files, import their folder")
	}
	if len(im.jobs)+len(routed) > maxJobs {
		return errTooManyJobs(p.at)
	}
	for _, o := range f.pairDeletes(routed) {
		im.jobs = append(im.jobs, f.deliver(o))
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
		f.branch(node.Cases, visit)
	}
}

// branch takes the event through the cases of a conditional. If only some rows pass a case,
// it follows both branches and joins the results.
func (f *flow) branch(cases []conf.Case, visit func(*conf.Plugin)) {
	matters := matters(cases)
	for i, c := range cases {
		t := always
		if c.Condition != nil {
			t = f.test(c.At, *c.Condition)
		}
		if t.varies() && f.forks == maxForks {
			t = undecidable(fmt.Sprintf("one more such test than the limit of %d", maxForks))
		}
		then := f.here.and(t)
		otherwise := f.here.and(t.not())
		switch {
		case then.is(never):
		case otherwise.is(never):
			f.walk(c.Body, visit)
			return
		case then.opaque+otherwise.opaque == "":
			f.forks++
			before, here := f.event, f.here
			f.event, f.here = before.given(then), then
			f.walk(c.Body, visit)
			after := f.event
			f.event, f.here = before.given(otherwise), otherwise
			f.branch(cases[i+1:], visit)
			f.event, f.here = joined(t, after, f.event), here
			return
		default:
			if matters {
				f.blockf(c.At, "this condition differs from row to row, and holds %s, which the import cannot write as SQL; "+
					"the draft takes every row through all its branches, so write it as WHERE or CASE in the query",
					cmp.Or(then.opaque, otherwise.opaque))
			}
			dropped := f.dropped
			f.walk(c.Body, visit)
			f.dropped = dropped
		}
	}
}

// matters reports whether a conditional has any plugin other than stdout.
func matters(cases []conf.Case) bool {
	return slices.ContainsFunc(plugins([]conf.Node{{Cases: cases}}), func(p *conf.Plugin) bool { return p.Name != "stdout" })
}
