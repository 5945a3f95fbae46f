package reconcile

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

const sampleRows = 100

// Report is what Check found out about a job.
type Report struct {
	Job     string         `json:"job"`
	Index   string         `json:"index"`
	Columns []ReportColumn `json:"columns"`
	Key     []string       `json:"key"`
	// Exists means that Mapping is the index's own, and not the one that a run would create.
	Exists    bool             `json:"index_exists"`
	Documents int64            `json:"documents"`
	Mapping   document.Mapping `json:"mapping"`
	// Sample is nil if the query has no rows.
	Sample   *ReportSample `json:"sample,omitzero"`
	Notes    []string      `json:"notes,omitzero"`
	Warnings []string      `json:"warnings,omitzero"`
}

// ReportColumn is a column and the field that it becomes.
type ReportColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Field is empty if documents leave the column out, and MappedAs if the index has yet to map it.
	Field    string `json:"field"`
	MappedAs string `json:"mapped_as"`
}

// ReportSample is one row's document.
type ReportSample struct {
	ID       string         `json:"id"`
	Document jsontext.Value `json:"document"`
}

// Check tries a job against the servers, and writes nothing.
func (e *Env) Check(ctx context.Context, j job.Job) (*Report, error) {
	s, err := e.begin(ctx, run.Request{Job: j, Kind: run.Sync, DryRun: true}, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	report := &Report{Job: j.Name, Index: j.Index}
	if err := s.checkIndex(ctx, report); err != nil {
		return nil, err
	}
	for _, column := range s.encoder.Key() {
		report.Key = append(report.Key, column.Name)
	}
	for _, column := range s.plan.Columns {
		described := ReportColumn{Name: column.Name, Type: column.Type.String(), Field: s.encoder.Field(column.Name)}
		if field := report.Mapping.Find(described.Field); field != nil {
			described.MappedAs = field.Type()
		}
		report.Columns = append(report.Columns, described)
	}
	for _, lookup := range s.job.Lookups {
		report.Notes = append(report.Notes, fmt.Sprintf("The field %s holds the value that the topic %s has for %s.", lookup.Into, lookup.Topic, lookup.Column))
	}
	rows, err := s.sampleRows(ctx, report)
	if err != nil {
		return nil, err
	}
	if s.encoder.LogstashIDs() != nil {
		if err := s.checkLogstashIDs(ctx, rows, report); err != nil {
			return nil, err
		}
	}
	report.Warnings = append(s.plan.Warnings, report.Warnings...)
	return report, nil
}

func (s *session) checkIndex(ctx context.Context, report *Report) error {
	info, err := s.prepareTarget(ctx)
	if err != nil {
		return err
	}
	if info == nil {
		if report.Mapping, err = s.encoder.Mapping(); err != nil {
			return err
		}
		return s.index.TryCreate(ctx, s.job.Index, report.Mapping, s.job.Settings)
	}
	s.plan.Target, report.Exists, report.Mapping = info.Name, true, info.Mapping
	if err := s.index.Refresh(ctx, info.Name); err != nil {
		return err
	}
	report.Documents, err = s.index.Count(ctx, info.Name, index.All())
	return err
}

// sampleRows returns some rows' values, and puts the first one's document in the report.
func (s *session) sampleRows(ctx context.Context, report *Report) (rows [][]any, err error) {
	seen, refused := map[string]bool{}, false
	err = s.relation.Sample(ctx, sampleRows, func(row source.Row) error {
		rows = append(rows, slices.Clone(row.Values))
		_, doc, err := s.encoder.Append(nil, row.Key, row.Hash, row.Values)
		if err != nil {
			return err
		}
		if seen[string(doc.KeyID)] {
			doc.Refusal = "another row has the same key"
		}
		seen[string(doc.KeyID)] = true
		if doc.Refusal != "" && !refused {
			refused = true
			s.warnf("the row with the key %s would be rejected: %s", run.Clip(string(doc.KeyJSON), 200), doc.Refusal)
		}
		if report.Sample == nil {
			report.Sample = &ReportSample{string(doc.ID), doc.Body}
		}
		return nil
	})
	return rows, err
}
