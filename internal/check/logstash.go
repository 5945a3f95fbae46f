package check

import (
	"context"
	"fmt"

	"trino2es/internal/connect"
	"trino2es/internal/index"
	"trino2es/internal/logstash"
)

// checkLogstashIDs says what narrow ids will lose, and whether they are the ids that the index has.
func checkLogstashIDs(
	ctx context.Context, ids *logstash.IDs, source connect.Source, documents connect.Reader, sample [][]any, report *Report,
) error {
	if ids.ExpectedCollisions(1<<32) > 0 {
		rows, err := source.Count(ctx, nil)
		if err != nil {
			return err
		}
		report.Warnings = append(report.Warnings, collisionWarning(ids.ExpectedCollisions(rows), rows))
	}
	if report.Documents == 0 || len(sample) == 0 {
		return nil
	}
	return matchLogstashIDs(ctx, ids, documents, sample, report)
}

func collisionWarning(lost float64, rows int64) string {
	loss := fmt.Sprintf("about %.0f", lost)
	if lost < 1 {
		loss = "less than one"
	}
	return fmt.Sprintf("MURMUR3 ids have only 32 bits, so keys can collide: "+
		"the expected loss is %s of these %d rows (116 of a million), each reported as rejected; "+
		"for wide ids, take id out of the job and run `trino2es backfill --rebuild`", loss, rows)
}

func matchLogstashIDs(ctx context.Context, ids *logstash.IDs, documents connect.Reader, sample [][]any, report *Report) error {
	found, err := documents.Count(ctx, index.WithIDs(ids.Of(sample)))
	if err != nil {
		return err
	}
	// Only foreign documents are evidence: those that trino2es wrote match the job's settings even if these are wrong.
	match, err := ids.Match(sample, func(ids []string) (int64, error) {
		return documents.Count(ctx, index.All(index.Foreign(), index.WithIDs(ids)))
	})
	if err != nil {
		return err
	}
	size := match.Sampled
	switch {
	case match.Change != "":
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"the ids do not match Logstash's, so a run would write rows a second time: "+
				"%d of %d sampled ids are on its documents, but %d would be with `%s` under id.logstash",
			match.Found, size, match.Best, match.Change))
	case found*2 < size:
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"the ids may not match Logstash's: only %d of %d sampled ids are in the index, "+
				"and no other time zone or version does better; "+
				"unless those rows are new, compare id.logstash with the pipeline before a run writes them a second time", found, size))
	default:
		report.Notes = append(report.Notes, fmt.Sprintf("the ids match: %d of %d sampled ids are in the index", found, size))
	}
	return nil
}
