package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// readmeCommit matches a statement in the README, and what the run after it prints after the job's name.
var readmeCommit = regexp.MustCompile(`(?m)^trino> (.+)\norders(: .+)$`)

func TestTheReadmesJobPrintsWhatTheReadmeShows(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	example, err := os.ReadFile("../examples/orders.yaml")
	require.NoError(t, err)
	_, job, _ := strings.Cut(string(example), "\n")
	require.Contains(t, string(readme), "# examples/orders.yaml\n"+job+"```")

	e := newEnv(t)
	e.Worker()
	own := strings.NewReplacer(
		"iceberg.demo.orders", e.Table("AS SELECT * FROM tpch.tiny.orders"),
		"iceberg.demo.customers", e.Table("AS SELECT custkey, name AS customer FROM tpch.tiny.customer"),
		"index: orders", "index: "+e.Name,
	)
	file := e.File(e.Name+".yaml", own.Replace(job))
	e.Sync(file)

	commits := readmeCommit.FindAllStringSubmatch(string(readme), -1)
	require.Len(t, commits, 2)
	for _, commit := range commits {
		e.SQL(own.Replace(commit[1]))
		output := e.CLI(0, "run", file).Output()
		require.Contains(t, output, commit[2])
		require.Contains(t, output, "compared only what the changed rows lead to")
	}
}
