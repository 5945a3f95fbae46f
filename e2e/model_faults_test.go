//go:build model

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

// plantedFault takes a safeguard out of the worker, by putting a statement at the start of a function.
type plantedFault struct {
	file, function, statement string
	// The first steps of the seed's sequence meet the fault, and complaint is a pattern of what the model then says.
	// After a change to model.Draw, look for other seeds.
	seed      uint64
	steps     int
	complaint string
	// A fault of following is met instead by one commit under a join.
	join   model.Option
	commit model.Step
}

var plantedFaults = map[string]plantedFault{
	"a checksum that always matches": {
		file: "run/position.go", function: "NewChecksum", statement: "documents = bucket.Fingerprint{}",
		seed: 974, steps: 4, complaint: `has the documents \[\]`,
	},
	"no deletes by default": {
		file: "decide/deletes.go", function: "Missing", statement: `if j.DeleteMissing == nil { return "" }`,
		seed: 29, steps: 3, complaint: `the document .* has no row`,
	},
	"a pipeline's edit is missed": {
		file: "target/pipeline.go", function: "PipelineEdit", statement: `return ""`,
		seed: 33, steps: 3, complaint: `has the document .*"price".*, and not`,
	},
	"a cursor outlives a view": {
		file: "changes/changes.go", function: "continues", statement: "before.Definitions = now.Definitions",
		seed: 10, steps: 4, complaint: `has the document .*"extra":1,.*, and not`,
	},
	"a cursor outlives a history": {
		file: "changes/changes.go", function: "continues", statement: "before.Tables = now.Tables",
		seed: 6, steps: 6, complaint: `the document .* has no row`,
	},
	"merge keeps a former field": {
		file: "target/owner.go", function: "Former", statement: "return nil",
		seed: 108, steps: 4, complaint: `has the document .*"label".*, and not`,
	},
	"the server guesses a double's type": {
		file: "target/guess.go", function: "pinGuessable", statement: "return nil",
		seed: 17, steps: 3, complaint: `a search of .*"price"|it asks for attention`,
	},
	"the old values of links are ignored": {
		file: "source/diff.go", function: "changedValues", statement: `return c.valuesNow(ctx, read, read.links, "true")`,
		join: model.Children, commit: model.Step{Action: model.LastChildren, Table: model.Items},
		seed: 2, complaint: `the document .* has no row|it does not count`,
	},
	"a hop is skipped": {
		file: "source/routes.go", function: "hop", statement: "return nil, nil",
		join: model.FourTables, commit: model.Step{Action: model.Reprice, Table: model.Parts},
		seed: 2, complaint: `has the document .*"extra".*, and not`,
	},
}

func TestTheModelFindsFaults(t *testing.T) {
	t.Parallel()
	for name, fault := range plantedFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			worker := fault.build(t)
			sequence, at := fault.sequence()
			_, err := playOn(t, at, func() (string, error) { return worker, nil }, sequence)
			require.Error(t, err, "%v", sequence)
			require.Regexp(t, fault.complaint, err.Error())
			t.Log(err)

			_, err = playOn(t, at, workerBinary, sequence)
			require.NoError(t, err, "the safeguard is all that the case lacks")
		})
	}
}

func (f plantedFault) sequence() (model.Sequence, venue) {
	sequence, at := drawFor(f.seed, false)
	sequence.Steps = sequence.Steps[:f.steps]
	if f.join != "" {
		sync := model.Running(model.Sync)
		sequence = model.Sequence{Seed: f.seed, Job: model.Job{f.join}, Steps: []model.Step{sync, f.commit, sync}}
	}
	return sequence, at
}

// build returns the path of a worker that has the fault.
func (f plantedFault) build(t *testing.T) string {
	original, err := filepath.Abs("../internal/" + f.file)
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	opening := regexp.MustCompile(`(?m)^func (\(.*?\) )?` + f.function + `\(.*\{$`)
	require.Len(t, opening.FindAll(source, -1), 1, "%s in %s", f.function, f.file)

	dir := t.TempDir()
	changed, overlay, worker := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "worker")
	require.NoError(t, os.WriteFile(changed, opening.ReplaceAll(source, []byte("$0\n"+f.statement)), 0o600))
	require.NoError(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace":{%q:%q}}`, original, changed), 0o600))
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-overlay", overlay, "-o", worker, "../worker")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return worker
}
