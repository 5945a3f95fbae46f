package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"time"

	"trino2es/internal/run"
)

// measure times work until its documents are searchable, and checks that there is one for each row.
func measure(ctx context.Context, index, query string, work func() error) (s sample, err error) {
	if s.Rows, err = countRows(ctx, query); err != nil {
		return s, err
	}
	var before indexStats
	err = await(ctx, "merges to end", func() (_ bool, err error) {
		before, err = statsOf(ctx, index)
		return before.Merges.Running == 0, err
	})
	if err != nil {
		return s, err
	}
	serversBefore, err := serverSeconds(ctx)
	if err != nil {
		return s, err
	}
	start := time.Now()
	if err := work(); err != nil {
		return s, err
	}
	if err := search(ctx, http.MethodPost, index+"/_refresh", nil, nil); err != nil {
		return s, err
	}
	s.Seconds = time.Since(start).Seconds()
	if s.Servers, err = serverSeconds(ctx); err != nil {
		return s, err
	}
	for name, seconds := range serversBefore {
		s.Servers[name] -= seconds
	}
	after, err := statsOf(ctx, index)
	s.Writes = after.writes() - before.writes()
	return s, errors.Join(err, requireDocuments(ctx, index, s.Rows))
}

func (b *bench) record(name string, s sample) {
	if b.warming {
		name += " (warming up)"
	}
	log.Printf("%s: %.2f s, %s writes, %s rows read, %.1f CPU s, %.0f MB; the servers' CPU s: %.1f",
		name, s.Seconds, run.Number(s.Writes), run.Number(s.RowsRead), s.CPUSeconds, s.Megabytes, s.serverFigures())
	if s.Comparison.Compared != "" {
		log.Printf("  %d statements took %.2f CPU s; compared %s: %.200s",
			s.Statements, s.StatementSeconds, s.Comparison.Compared, s.Comparison.Because)
	}
	if s.RunSeconds > 0 {
		log.Printf("  the run ended after %.2f s and %d statements", s.RunSeconds, s.Statements)
	}
	if !b.warming {
		b.results[name] = append(b.results[name], s)
	}
}
