package apply

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

func TestPagesThatRunTogetherShareTheRowsOfSpreadBatches(t *testing.T) {
	rows := func(split bool, page run.Page) int {
		size := sizeFor(run.PageTask{Plan: run.Plan{Index: run.Index{Naming: run.Naming{Split: split}}}, Page: page})
		return size.rows * size.atOnce
	}
	require.Equal(t, 5000, rows(true, run.Page{Rows: 750_000, Buckets: bucket.Share(1, 2)}))
	require.Equal(t, 3000, rows(true, run.Page{Rows: 750_000, Buckets: bucket.Share(1, 4)}))
	require.Equal(t, 3000, rows(true, run.Page{Rows: 100_000, Range: &run.Range{}}))
	require.Equal(t, 3000, rows(true, run.Page{Rows: 1000}))
	require.Equal(t, 10_000, rows(true, run.Page{Rows: 1_500_000, Buckets: bucket.Share(0, 1)}))
}

func TestOnlyAJobThatLeavesPagingAloneGetsFewPagesAndLargeBatches(t *testing.T) {
	inFlight := func(j job.Job) (pages, rowsEach int) {
		task := run.PageTask{Plan: run.Plan{Request: run.Request{Job: j}}, Page: run.Page{Rows: 1_000_000}}
		if j.PageBy != "" {
			task.Page.Range = &run.Range{Column: j.PageBy}
		}
		task.Plan.FitPages()
		size := sizeFor(task)
		return task.Plan.PagesAtOnce(), size.rows * size.atOnce
	}
	pages, rows := inFlight(job.Job{})
	require.Equal(t, []int{2, 9000}, []int{pages, rows})
	for _, j := range []job.Job{{PageBy: "day"}, {PageRows: 1000}, {MaxScans: 8}, {PagesAtOnce: 4}} {
		pages, rows := inFlight(j)
		require.Equal(t, []int{4, 3000}, []int{pages, rows}, "%+v", j)
	}
}
