//go:build model

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
)

func TestTheModelFindsACaseWithoutTheWitness(t *testing.T) {
	t.Parallel()
	for seed := uint64(1); seed <= 100; seed++ {
		sequence, server := drawFor(seed)
		if !sequence.Job.Has(model.Cursor) {
			continue
		}
		if _, err := playOn(t, server, gullibleWorker, sequence); err != nil {
			sequence = shrinkOn(t, server, gullibleWorker, sequence)
			t.Logf("%v\nIt shrinks to\n%v", err, sequence)
			_, err = playOn(t, server, workerBinary, sequence)
			require.NoError(t, err, "the witness is all that the case lacks")
			return
		}
	}
	t.Fatal("no sequence failed")
}

// gullibleWorker is a worker whose witness is the same for every index.
var gullibleWorker = sync.OnceValues(func() (string, error) {
	original, err := filepath.Abs("../internal/target/witness.go")
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	changed, overlay, binary := filepath.Join(binDir, "witness.go"), filepath.Join(binDir, "overlay.json"), filepath.Join(binDir, "gullible-worker")
	source = regexp.MustCompile(`(?m)^func NewWitness.*\{$`).ReplaceAll(source, []byte("$0\ndocuments = bucket.Fingerprint{}"))
	if err := os.WriteFile(changed, source, 0o600); err != nil {
		return "", err
	}
	if err := os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace":{%q:%q}}`, original, changed), 0o600); err != nil {
		return "", err
	}
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlay, "-o", binary, "../worker").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return binary, nil
})
