// Package e2e tests the two binaries from the outside, on the servers that `make up` starts.
// It imports nothing of the product. docs/testing.md describes the harness.
package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

const (
	localOpenSearch    = "http://127.0.0.1:9200"
	localElasticsearch = "http://127.0.0.1:9201"
)

// The servers, reached directly. Tests give the product a proxy instead when they stage a fault.
var (
	trinoURL          = cmp.Or(os.Getenv("TRINO_URL"), "http://e2e@127.0.0.1:8080")
	searchURL         = cmp.Or(os.Getenv("ELASTICSEARCH_URL"), localOpenSearch)
	temporalAddress   = cmp.Or(os.Getenv("TEMPORAL_ADDRESS"), "127.0.0.1:7233")
	temporalNamespace = cmp.Or(os.Getenv("TEMPORAL_NAMESPACE"), "default")
)

func secondSearchURL() string {
	other := localElasticsearch
	if searchURL == other {
		other = localOpenSearch
	}
	return cmp.Or(os.Getenv("SECOND_ELASTICSEARCH_URL"), other)
}

var binDir string

// Each binary is built once, by the first test that needs it.
var (
	// cliBinary is started hundreds of times, each of which the race detector would cost half a second.
	cliBinary = builder("trino2es", "../starter", false)
	// racingCLIBinary is for the commands that run a worker or a view of their own.
	racingCLIBinary = builder("trino2es-racing", "../starter", true)
	workerBinary    = builder("trino2es-worker", "../worker", hasRaceDetector())
	// fastWorkerBinary is for large loads, which the race detector slows tenfold.
	fastWorkerBinary = builder("trino2es-worker-fast", "../worker", false)
)

func TestMain(m *testing.M) {
	// Tests mostly wait for servers and timers, so more run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	flag.Parse()

	var err error
	if binDir, err = os.MkdirTemp("", "trino2es-e2e-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

func builder(name, pkg string, race bool) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(binDir, name)
		build := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-buildvcs=false", "-ldflags=-w", "-o", path, pkg)
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return path, nil
	})
}

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
