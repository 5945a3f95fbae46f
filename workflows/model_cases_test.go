package workflows

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

// These are too rare for the seeds that make test plays. The seed picks the rows.
func TestTheModelsRareCases(t *testing.T) {
	for name, sequence := range map[string]model.Sequence{
		"marked rows' foreign documents come out of order": {Seed: 195, Job: model.Job{model.Template, model.DeletedWhen}},
		"a dropped row's copy is on its own shard": {
			Seed: 605, Job: model.Job{model.Split, model.KeepMissing, model.Template, model.Pipeline, model.Routing},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sequence.Adopted, sequence.Steps = true, []model.Step{{Action: "command", Command: model.Sync}}
			_, err := model.Play(newTwinWorld(t), sequence)
			require.NoError(t, err)
		})
	}
}
