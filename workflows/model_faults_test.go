package workflows

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
	"trino2es/internal/run"
	"trino2es/internal/target"
)

// Each of these worlds keeps from the core what one of its safeguards goes by, which is as good as taking that out.
func TestTheModelFindsFaults(t *testing.T) {
	for name, fault := range map[string]struct {
		world func(*twinWorld) model.World
		// needs are the options of a job that can meet the fault.
		needs []model.Option
	}{
		"a checksum that always matches": {func(w *twinWorld) model.World { return gullible{w} }, []model.Option{model.Cursor}},
		"no deletes by default":          {func(w *twinWorld) model.World { return hoarding{w} }, []model.Option{model.Bare}},
		"a pipeline's edit is missed":    {func(w *twinWorld) model.World { return opaquePipeline{w} }, []model.Option{model.Pipeline}},
		"a cursor outlives a history":    {func(w *twinWorld) model.World { return oneHistory{w} }, []model.Option{model.Cursor}},
		"a cursor outlives a view":       {opaqueViews, []model.Option{model.Cursor, model.View}},
	} {
		t.Run(name, func(t *testing.T) {
			faulty := func() model.World { return fault.world(newTwinWorld(t)) }
			for seed := range uint64(1000) {
				sequence := model.Draw(seed, twinsAreAble)
				if slices.ContainsFunc(fault.needs, func(option model.Option) bool { return !sequence.Job.Has(option) }) {
					continue
				}
				if _, err := model.Play(faulty(), sequence); err == nil {
					continue
				}
				sequence = shrink(sequence, faulty)
				t.Log(sequence)
				require.LessOrEqual(t, len(sequence.Steps), 5)
				_, err := model.Play(newTwinWorld(t), sequence)
				require.NoError(t, err, "the safeguard is all that the case lacks")
				return
			}
			t.Fatal("no sequence failed")
		})
	}
}

// gullible makes the index seem to be as the job left it, whatever has happened to it.
type gullible struct{ *twinWorld }

func (w gullible) Run(j model.Job, command model.Command, fault model.Fault) model.Outcome {
	ctx := w.t.Context()
	if j.Has(model.Split) {
		return w.twinWorld.Run(j, command, fault)
	}
	x, err := target.Find(ctx, w.cluster.Indices, twinNames.Index)
	require.NoError(w.t, err)
	if x != nil && x.Record.Jobs[twinNames.Job].Position.Checksum != (run.Checksum{}) {
		now, err := target.Tally(ctx, w.cluster.Documents(x.Name), true)
		require.NoError(w.t, err)
		x.Record.Edit(twinNames.Job, func(owner *target.Owner) { owner.Position.Checksum.Documents = run.NewChecksum(now, nil).Documents })
		require.NoError(w.t, x.Save(ctx))
	}
	return w.twinWorld.Run(j, command, fault)
}

// hoarding takes an unset delete_missing for false.
type hoarding struct{ *twinWorld }

func (w hoarding) Run(j model.Job, command model.Command, fault model.Fault) model.Outcome {
	if !j.Has(model.DeleteMissing) {
		j = append(slices.Clone(j), model.KeepMissing)
	}
	return w.twinWorld.Run(j, command, fault)
}

// opaquePipeline shows none of the pipeline's steps.
type opaquePipeline struct{ *twinWorld }

func (w opaquePipeline) SetPipeline(redacts bool) {
	w.servers.SetPipeline(twinNames.Pipeline, hider(redacts))
}

// oneHistory passes a table that is rolled back or made again off as one with a new commit.
type oneHistory struct{ *twinWorld }

func (w oneHistory) Maintain(chore model.Chore, tables model.Tables) {
	if chore == model.RollBack || chore == model.Replace || chore == model.Remake {
		w.Commit(tables)
	} else {
		w.twinWorld.Maintain(chore, tables)
	}
}

func opaqueViews(w *twinWorld) model.World {
	w.hidesViews = true
	return w
}
