package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// trial tests sample documents against the index's definition, as a run would leave it.
type trial struct {
	index.Definition
	piped bool
	// barred says why rows may not go to some of the indices that they name.
	barred map[string]string
	// tried and refused count documents. sure counts the refusals that no pipeline can avert.
	tried, refused, sure int
	// first says why the first refused document was refused.
	first string
}

// newTrial starts a trial, and sets the encoder's date formats to the index's.
// For a job with an index for each value, it tests the index of the first row that can be written.
func newTrial(ctx context.Context, conn *connect.Conn, rows []source.Row, barred map[string]string, report *Report) (*trial, error) {
	var name string
	for _, row := range rows {
		_, doc, err := conn.Encoder.Append(nil, row.Key, row.Hash, row.Values)
		if err == nil && doc.Refusal == "" && barred[string(doc.Index)] == "" {
			name = string(doc.Index)
			break
		}
	}
	definition, fit, err := conn.Set.Planned(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(fit.Unwritable) > 0 {
		return nil, job.Mistakef("", "%s", fit.Unwritable[0])
	}
	for _, warning := range fit.Rounded {
		if !slices.Contains(report.Warnings, warning) {
			report.Warnings = append(report.Warnings, warning)
		}
	}
	conn.Encoder.UseFormats(fit.Formats)
	return &trial{Definition: definition, piped: fit.Piped, barred: barred}, nil
}

// try counts a document, which may have a Refusal already.
func (t *trial) try(doc *document.Document) {
	refusal := cmp.Or(doc.Refusal, t.barred[string(doc.Index)])
	if refusal != "" {
		t.sure++
	} else {
		refusal = t.Mapping.Refusal(doc, t.Settings.Text("index.mapping.ignore_malformed") == "true")
		if refusal != "" && t.piped {
			refusal += " (unless the pipeline changes that)"
		}
	}
	t.tried++
	if refusal == "" {
		return
	}
	t.refused++
	if t.first == "" {
		t.first = fmt.Sprintf("the row with the key %s would be rejected: %s", run.Clip(string(doc.KeyJSON), 200), refusal)
	}
}

// conclude fails a job none of whose rows would go in, and warns if some would not.
func (t *trial) conclude(report *Report) error {
	switch {
	case t.refused == 0:
	case t.sure == t.tried || (t.refused == t.tried && !t.piped):
		return job.Mistakef("", "no row that was tried would go in; %s", t.first)
	default:
		report.Warnings = append(report.Warnings, t.first)
	}
	return nil
}

// refusedIndices says why rows may not go to some of the indices that they name.
func refusedIndices(ctx context.Context, conn *connect.Conn, plan run.Plan, names []string) (map[string]string, error) {
	if !plan.Index.Split {
		return nil, nil
	}
	layout, err := conn.Set.Reopen(ctx, plan.Index)
	if err != nil {
		return nil, err
	}
	if err := conn.Set.Include(ctx, layout, names); err != nil {
		return nil, err
	}
	if err := conn.Set.Misfits(ctx, layout, plan.Write.Encoding.Formats); err != nil {
		return nil, err
	}
	return layout.Refusals(), layout.Validate(ctx)
}
