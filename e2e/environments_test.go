package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var environmentName = regexp.MustCompile(`\b(staging|prod)\b`)

// The example runs as it is, but that its two environments have the test's name in front of theirs.
func TestOneFolderServesTwoEnvironments(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	example := os.DirFS("../examples/environments")
	read := func(name string) string {
		text, err := fs.ReadFile(example, name)
		require.NoError(t, err)
		return environmentName.ReplaceAllString(string(text), e.Name+"_$1")
	}
	require.NoError(t, fs.WalkDir(example, "jobs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			e.File(name, read(name))
		}
		return err
	}))
	staging, prod := e.Name+"_staging", e.Name+"_prod"
	for _, env := range []string{staging, prod} {
		t.Cleanup(func() { e.SQL("DROP SCHEMA IF EXISTS iceberg." + env + " CASCADE") })
		e.schedule("trino2es-" + env + "-stores")
		e.schedule("trino2es-" + env + "-products")
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(read("tables.sql"), ";\n"), ";") {
		e.SQL(statement)
	}
	inProd := func(args ...string) []string { return append(args, "--var", "env="+prod, "--var", "replicas=1") }

	require.Equal(t, map[string]string{"_staging-stores": "create", "_staging-products": "create"}, e.apply("jobs/", "--prune"))
	require.Equal(t, map[string]string{"_prod-stores": "create", "_prod-products": "create", "_staging-stores": "kept", "_staging-products": "kept"},
		e.apply(inProd("jobs/", "--prune")...))
	require.Equal(t, map[string]string{"_prod-products": "unchanged", "_prod-stores": "orphan"}, e.apply(inProd("jobs/catalog/products.yaml")...),
		"the file alone is the job that its folder made")

	e.CLI(0, "run", "jobs/")
	e.CLI(0, "run", prod+"-stores", prod+"-products")
	for env, replicas := range map[string]string{staging: "0", prod: "1"} {
		for index, query := range map[string]string{"-stores": "SELECT * FROM iceberg.%s.stores", "-products": "SELECT * FROM iceberg.%s.products"} {
			e.Index = env + index
			var docs []object
			for _, doc := range e.Docs() {
				docs = append(docs, doc)
			}
			require.ElementsMatch(t, e.SQLf(query, env), docs)
			_, settings := e.Settings()
			require.Equal(t, replicas, settings["index.number_of_replicas"])
		}
	}
	checked := e.CLI(0, inProd("status", "--check", "jobs/")...).Output()
	require.Contains(t, checked, prod+"-stores")
	require.NotContains(t, checked, staging)
	require.NotContains(t, checked, "warning")

	require.NoError(t, os.Remove(filepath.Join(e.Dir, "jobs/stores.yaml")))
	require.Equal(t, map[string]string{"_staging-stores": "delete", "_staging-products": "unchanged", "_prod-stores": "kept", "_prod-products": "kept"},
		e.apply("jobs/", "--prune"))
	require.Equal(t, "delete", e.apply(inProd("jobs/", "--prune")...)["_prod-stores"])
}

// With a namespace for each environment, the jobs may have the same names in both. This is production's namespace.
func TestAForgottenVarDoesNotTurnProductionIntoStaging(t *testing.T) {
	e := newEnv(t)
	e.schedule("trino2es-" + e.Name)
	e.File("jobs/_defaults.yaml", "vars: {env: staging}\nschedule: '@yearly'")
	job := e.File("jobs/shop/"+e.Name+".yaml", "query: SELECT '${env}' AS id\nkey: id\nindex: "+e.Index)
	require.Equal(t, map[string]string{"": "create"}, e.apply("jobs", "--var", "env=prod"))

	require.Contains(t, e.CLI(2, "apply", "jobs").Stderr(), "from the jobs of --var 'env=prod' into those of --var 'env=staging'")
	require.Contains(t, e.CLI(2, "run", job).Stderr(), "That is the job of --var 'env=prod'. Give that or")
	require.Contains(t, e.CLI(2, "status", "--check", job, "--var", "env=staging").Stderr(), "That is the job of --var 'env=prod'.")
	require.Equal(t, map[string]string{"": "kept"}, e.apply(t.TempDir(), "--prune"))
	require.Equal(t, map[string]string{"": "unchanged"}, e.apply("jobs", "--var", "env=prod"))

	e.File("jobs/_defaults.yaml", "vars: {env: staging}\nschedule: '@monthly'")
	require.Contains(t, e.CLI(0, "status", job, "--var", "env=prod").Stderr(), "until: trino2es apply "+job+" --var 'env=prod'\n")
	require.Equal(t, map[string]string{"": "update"}, e.apply("jobs", "--yes"))

	e.File("jobs/shop/_defaults.yaml", "schedule: '@yearly'")
	require.Contains(t, e.CLI(2, "apply", "jobs/shop").Stderr(), "change schedules without the defaults in jobs/_defaults.yaml")
	require.Empty(t, e.Indices())
}

func TestThePageOfEnvironmentsShowsTheFilesAsTheyAre(t *testing.T) {
	page, err := os.ReadFile("../docs/guides/environments.md")
	require.NoError(t, err)
	for _, file := range []string{"../examples/environments/jobs/_defaults.yaml", "../examples/environments/jobs/stores.yaml"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Contains(t, string(page), "(../"+file+")\n\n```yaml\n"+string(text)+"```")
	}
}
