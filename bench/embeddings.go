package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/embed"
	"trino2es/internal/embed/embedtest"
	"trino2es/internal/job"
	"trino2es/internal/localtrino"
)

const (
	// modelTexts take the real model long enough that the start of a run counts for little.
	modelTexts = 3000
	// vectorTexts are in pages of vectorPageRows, so that a worker has as many pages at once as it would of a large table.
	vectorTexts    = 12_000
	vectorPageRows = 2000
	// textsInRequest is as many as a worker sends.
	textsInRequest = 64
)

// textsQuery has about rows orders, each with a text of its own that is as long as a product's description.
func textsQuery(ctx context.Context, rows float64) (string, error) {
	table, err := keptTable(ctx, "orders", 0.02)
	text := `format('Order %s of %s, %s, by %s. %s. %s', orderkey, orderdate, orderpriority, clerk, comment, comment)`
	// TPC-H uses one key in four.
	return fmt.Sprintf("SELECT orderkey, totalprice, %s AS text FROM %s WHERE orderkey <= %.0f", text, table, 4*rows), err
}

// modelRate has the real model embed the same texts alone, and for a load, in turns.
func (b *bench) modelRate(ctx context.Context) error {
	return b.repeat(rounds{warm: 1, kept: 2}, func(int) error {
		rows := modelTexts * b.scale
		if b.warming {
			rows /= 10
		}
		query, err := textsQuery(ctx, rows)
		if err != nil {
			return err
		}
		if err := b.modelAlone(ctx, query); err != nil {
			return err
		}
		return b.loadVectors(ctx, modelLoad, b.embeddingJob(query, embedtest.RealModel), embedtest.RealURL)
	})
}

// modelAlone times ready-made requests, whose answers are read and thrown away.
func (b *bench) modelAlone(ctx context.Context, query string) error {
	texts, err := textsOf(ctx, query)
	if err != nil {
		return err
	}
	if err := dropIndices(ctx); err != nil {
		return err
	}
	var bodies [][]byte
	for input := range slices.Chunk(texts, textsInRequest) {
		bodies = append(bodies, encode(object{"model": embedtest.RealModel, "input": input}))
	}
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(embed.DefaultRequests)
	start := time.Now()
	for _, body := range bodies {
		senders.Go(func() error { return request(ctx, http.MethodPost, embedtest.RealURL+"/embeddings", body, nil) })
	}
	if err := senders.Wait(); err != nil {
		return fmt.Errorf("%w; `dev/stack up embeddings` starts the model", err)
	}
	b.record(modelCeiling, sample{Rows: int64(len(texts)), Seconds: time.Since(start).Seconds()})
	return nil
}

func textsOf(ctx context.Context, query string) (texts []string, _ error) {
	rows, err := localtrino.DB().QueryContext(ctx, "SELECT text FROM ("+query+")")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, rows.Err()
}

// wideVectors loads from the stand-in, which answers at once, so that the worker holds as many vectors as it ever will.
func (b *bench) wideVectors(ctx context.Context) error {
	query, err := textsQuery(ctx, vectorTexts*b.scale)
	if err != nil {
		return err
	}
	model := embedtest.NewServer()
	defer model.Close()
	j := b.embeddingJob(query, "stand-in-1536")
	j.PageRows = vectorPageRows
	if err := b.loadVectors(ctx, wideLoad, j, model.URL); err != nil {
		return err
	}
	if rows := b.results[wideLoad][0].Rows; int64(model.Count()) != rows {
		return fmt.Errorf("the model embedded %d texts for %d rows", model.Count(), rows)
	}
	return nil
}

func (b *bench) embeddingJob(query, model string) job.Job {
	j := b.programs.newJob("vectors", query, "orderkey")
	j.Embeddings = []job.Embedding{{From: []string{"text"}, Into: "vector", Model: model}}
	return j
}

// loadVectors records a load into a new index, which must then have a vector for each row.
func (b *bench) loadVectors(ctx context.Context, name string, j job.Job, modelURL string) error {
	if err := dropIndices(ctx); err != nil {
		return err
	}
	programs := b.programs
	programs.env = []string{"EMBEDDINGS_URL=" + modelURL}
	s, err := programs.sync(ctx, j)
	if err != nil {
		return err
	}
	var vectors struct {
		Count int64 `json:"count"`
	}
	if err := search(ctx, http.MethodGet, j.Index+"/_count?q=_exists_:vector", nil, &vectors); err != nil {
		return err
	}
	if vectors.Count != s.Rows {
		return fmt.Errorf("%s has %d vectors, but the query has %d rows", j.Index, vectors.Count, s.Rows)
	}
	b.record(name, s)
	return nil
}
