package check

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// tryModels sends each model one text of our own, and holds its dimensions against the index's definition.
func tryModels(ctx context.Context, conn *connect.Conn, j job.Job, planned index.Definition, report *Report) error {
	models, err := conn.OpenModels()
	if err != nil {
		return err
	}
	for n, e := range j.Embeddings {
		dimensions, err := models[n].Dimensions(ctx, e.Model)
		if err != nil {
			return err
		}
		if planned.Mapping, err = conn.Set.PlanVectors(planned, e, dimensions); err != nil {
			return err
		}
		if !report.Exists {
			report.Mapping = planned.Mapping
		}
		report.Notes = append(report.Notes, fmt.Sprintf("The field %s is a %s, for the %d dimensions that the model %s gives for %s.",
			e.Path(), planned.Mapping.Find(e.Path()).Type(), dimensions, e.Model, strings.Join(e.From, " and ")))
	}
	return nil
}
