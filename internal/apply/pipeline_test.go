package apply

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// numberedSource gives rows whose key hashes count up from 1.
type numberedSource struct {
	connect.Source
	rows int32
}

func (s numberedSource) Rows(_ context.Context, _ source.Selection, each func(source.Row) error) error {
	for key := int32(1); key <= s.rows; key++ {
		if err := each(source.Row{Key: key, Values: []any{int64(key)}}); err != nil {
			return err
		}
	}
	return nil
}

// heldPage is a pipeline of batches of one row, whose third batch waits for an answer.
type heldPage struct {
	answer, ended chan error
	passed        atomic.Int32
	// checkpoint is the last key hash that the checkpoint moved to, and counted the rows up to it.
	checkpoint, counted atomic.Int32
}

func startHeldPage(t *testing.T, rows int32, size batchSize) *heldPage {
	columns := []sqltype.Column{{Name: "k", Type: sqltype.Type{Kind: sqltype.BigInt}}}
	encoder, err := document.NewEncoder(job.Job{Key: []string{"k"}}, columns, document.Style{})
	require.NoError(t, err)
	h := &heldPage{answer: make(chan error), ended: make(chan error, 1)}
	write := func(_ context.Context, b *batch) error {
		if b.lastKey == 3 {
			if err := <-h.answer; err != nil {
				return err
			}
		}
		b.counts.Rows = int64(len(b.rows))
		h.passed.Add(1)
		return nil
	}
	advance := func(after *int32, counts run.Counts, _ run.Effect) {
		h.checkpoint.Store(*after)
		h.counted.Add(int32(counts.Rows))
	}
	p := &pipeline{
		source: numberedSource{rows: rows}, encoder: encoder, size: size, pageBy: -1, newestBy: -1, stages: []stage{write}, advance: advance,
	}
	go func() { h.ended <- p.run(t.Context(), t.Context(), source.Selection{}) }()
	synctest.Wait()
	return h
}

func (h *heldPage) progress() []int32 {
	return []int32{h.passed.Load(), h.checkpoint.Load(), h.counted.Load()}
}

func TestLaterBatchesPassOneThatIsHeldUpAndTheCheckpointDoesNot(t *testing.T) {
	for _, ahead := range []int{0, 10} {
		synctest.Test(t, func(t *testing.T) {
			h := startHeldPage(t, 100, batchSize{rows: 1, bytes: batchBytes, atOnce: 2, ahead: ahead})
			require.Equal(t, []int32{int32(3 + ahead), 2, 2}, h.progress())

			h.answer <- nil
			require.NoError(t, <-h.ended)
			require.Equal(t, []int32{100, 100, 100}, h.progress())
		})
	}
}

func TestTheCheckpointStaysBeforeABatchThatFailsAfterLaterOnesPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := startHeldPage(t, 100, batchSize{rows: 1, bytes: batchBytes, atOnce: 2, ahead: 10})
		refused := errors.New("refused")
		h.answer <- refused
		require.ErrorIs(t, <-h.ended, refused)
		require.Equal(t, []int32{13, 2, 2}, h.progress())
	})
}
