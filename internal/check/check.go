// Package check says what a job would do, for the command of that name.
package check

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/observe"
	"trino2es/internal/reconcile"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/target"
)

const sampleRows = 100

// Report is what was found out about a job.
type Report struct {
	Job     string         `json:"job"`
	Index   string         `json:"index"`
	Columns []ReportColumn `json:"columns"`
	Key     []string       `json:"key"`
	// Exists means that Mapping is the index's own, and not the one that a run would create.
	Exists    bool             `json:"index_exists"`
	Documents int64            `json:"documents"`
	Mapping   document.Mapping `json:"mapping"`
	// Indices counts those of a job with one for each value. Mapping is then that of the last by name.
	Indices int `json:"indices,omitzero"`
	// Sample is nil if the query has no rows.
	Sample *ReportSample `json:"sample,omitzero"`
	Reading
	Notes    []string `json:"notes,omitzero"`
	Warnings []string `json:"warnings,omitzero"`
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

// Job tries a job against the servers, and writes nothing. readOnly means that the credentials are not those of a worker.
func Job(ctx context.Context, env *connect.Env, j job.Job, readOnly bool) (*Report, error) {
	request := run.Request{Job: j, Kind: run.Backfill, DryRun: true}
	o, err := observe.Start(ctx, env, request, nil)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	plan, err := reconcile.PlanFrom(ctx, o)
	if err != nil {
		return nil, err
	}
	conn, err := env.Open(plan)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := conn.OpenLookups(ctx); err != nil {
		return nil, err
	}
	var warnings []string
	if !readOnly {
		if warnings, err = tryPrivileges(ctx, conn.Cluster, plan); err != nil {
			return nil, err
		}
	}
	report := &Report{Job: j.Name, Index: j.Index, Warnings: slices.Concat(plan.Flaws, plan.Warnings, warnings)}
	if err := describeIndex(ctx, conn, plan, report); err != nil {
		return nil, err
	}
	for _, column := range conn.Encoder.Key() {
		report.Key = append(report.Key, column.Name)
	}
	for _, column := range plan.Columns {
		described := ReportColumn{Name: column.Name, Type: column.Type.String(), Field: conn.Encoder.Field(column.Name)}
		if field := report.Mapping.Find(described.Field); field != nil {
			described.MappedAs = field.Type()
		}
		report.Columns = append(report.Columns, described)
	}
	for _, lookup := range j.Lookups {
		note := fmt.Sprintf("The field %s holds the value that the topic %s has for %s.", lookup.Into, lookup.Topic, lookup.Column)
		report.Notes = append(report.Notes, note)
	}
	rows, err := trySomeRows(ctx, conn, plan, report)
	if err != nil {
		return nil, err
	}
	report.Reading = findReading(ctx, o, j)
	style, err := env.Servers.Style(j, plan.Columns)
	if ids, inherited := style.IDs.(*logstash.IDs); inherited && err == nil {
		err = checkLogstashIDs(ctx, ids, conn.Source, conn.Cluster.Documents(plan.Index.Name), rows, report)
	}
	return report, err
}

func describeIndex(ctx context.Context, conn *connect.Conn, plan run.Plan, report *Report) (err error) {
	name := conn.Cluster.Home(plan.Job)
	if plan.Index.Split && plan.Index.Name != "" {
		members, err := target.Members(ctx, conn.Cluster.Indices, plan.Index.Name)
		if err != nil {
			return err
		}
		report.Indices = len(members)
		if len(members) > 0 {
			name = slices.Max(slices.Collect(maps.Keys(members)))
		}
	}
	info, err := conn.Cluster.Indices.Inspect(ctx, name)
	if err != nil {
		return err
	}
	if info == nil || (plan.Index.Split && report.Indices == 0) {
		definition, err := conn.Set.Fresh(ctx)
		report.Mapping = definition.Mapping
		return err
	}
	report.Exists = true
	report.Mapping = info.Mapping
	report.Documents, err = conn.Cluster.Documents(plan.Index.Name).Count(ctx, index.All())
	return err
}

// trySomeRows returns some rows' values, and puts the first one's document in the report.
func trySomeRows(ctx context.Context, conn *connect.Conn, plan run.Plan, report *Report) (values [][]any, err error) {
	var rows []source.Row
	names := map[string]bool{}
	err = conn.Source.Sample(ctx, sampleRows, func(row source.Row) error {
		row.Values = slices.Clone(row.Values)
		rows = append(rows, row)
		values = append(values, row.Values)
		if name := conn.Encoder.Indices.Of(row.Values); name != "" && row.Unmet == "" {
			names[name] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	barred, err := refusedIndices(ctx, conn, plan, slices.Sorted(maps.Keys(names)))
	if err != nil {
		return nil, err
	}
	trial, err := newTrial(ctx, conn, rows, barred, report)
	if err != nil {
		return nil, err
	}
	if err := tryModels(ctx, conn, plan.Job, trial.Definition, report); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, row := range rows {
		_, doc, err := connect.Encode(conn.Encoder, nil, row)
		if err != nil {
			return nil, err
		}
		if row.Unmet == "" {
			if seen[string(doc.KeyID)] {
				doc.Refusal = "another row has the same key"
			}
			seen[string(doc.KeyID)] = true
		}
		trial.try(&doc)
		if report.Sample == nil {
			report.Sample = &ReportSample{string(doc.ID), doc.Body}
		}
	}
	return values, trial.conclude(report)
}
