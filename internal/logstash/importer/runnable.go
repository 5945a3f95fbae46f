package importer

import (
	"errors"

	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/sqltype"
)

// checkRunnable checks a job against its columns as a run will, as far as that can be done without their types.
func (q *projection) checkRunnable(j job.Job) {
	if len(q.of(blocker)) > 0 {
		return
	}
	var columns []sqltype.Column
	add := func(name string, kind sqltype.Kind) {
		if name != "" && sqltype.Find(columns, name) < 0 {
			columns = append(columns, sqltype.Column{Name: name, Type: sqltype.Type{Kind: kind}})
		}
	}
	for _, c := range q.items {
		if c.value.kind == jsonKind {
			add(c.name, sqltype.JSON)
		}
		add(c.name, sqltype.Varchar)
	}
	if q.open && j.ID.Logstash.ConcatenateAllFields {
		add(q.alias("column", false), sqltype.Varchar) // for those that the * hides
	}
	style, err := logstash.Style(j, columns, "any secret")
	if err == nil {
		_, err = document.NewEncoder(j, columns, style)
	}
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		q.blockf(q.at, "the job would not run: %v", mistake)
	}
}

// checkSharing makes drafts of the jobs that cannot have one index between them.
func (im *importer) checkSharing() {
	type place struct{ connection, index string }
	writers := map[place][]*Job{}
	for i := range im.jobs {
		if j := &im.jobs[i]; j.Index != "" {
			at := place{j.job.Elasticsearch, j.Index}
			writers[at] = append(writers[at], j)
		}
	}
	for _, jobs := range writers {
		for _, j := range jobs {
			for _, other := range jobs {
				switch {
				case other == j:
					continue
				case j.input == other.input && (j.partial || other.partial):
					j.findings.blockf(j.output, "another output sends some of this input's rows to %s too, "+
						"and a row cannot pass from one job to another; make them one output, and import again", j.Index)
				case j.job.DeletedWhen != "" || other.job.DeletedWhen != "":
					j.findings.blockf(j.output, "another input writes %s too, "+
						"and a job with deleted_when must have its index to itself; "+
						"join the statements with UNION ALL, and import again", j.Index)
				case j.split:
					j.findings.blockf(j.output, "another job writes %s too, and an index for each value has one owner; "+
						"join the statements with UNION ALL, and import again", j.Index)
				default:
					continue
				}
				break
			}
		}
	}
}
