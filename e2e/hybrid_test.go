package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func readHybridExample(t *testing.T, name string) string {
	text, err := os.ReadFile("../examples/hybrid/" + name)
	require.NoError(t, err)
	return string(text)
}

// hybridExample runs the example as it is, but for the names of its table and its index.
type hybridExample struct {
	*env
	server, table, job string
}

// loadHybridExample syncs the products. server is the script's word for the search server.
func loadHybridExample(e *env, server string) hybridExample {
	e.Worker()
	created := exampleTable.FindStringSubmatch(readHybridExample(e.t, "tables.sql"))
	table := e.Table(created[2])
	names := strings.NewReplacer(created[1], table, "index: catalog", "index: "+e.Index)
	job := e.File(e.Name+".yaml", names.Replace(readHybridExample(e.t, "catalog.yaml")))
	result := e.Sync(job)
	require.Equal(e.t, 7, result.Written)
	require.Empty(e.t, result.Warnings)
	return hybridExample{e, server, table, job}
}

// search returns the lines that the example's script prints.
func (h hybridExample) search(words string) []string {
	script := func() (string, error) { return filepath.Abs("../examples/hybrid/search") }
	found := h.start(script, "", h.server, h.Index, words).Exits(0)
	return strings.Split(strings.TrimSpace(found.stdout.String()), "\n")
}

func TestTheHybridExample(t *testing.T) {
	e := onElasticsearch(t)
	model := e.standInModel()
	h := loadHybridExample(e, "elasticsearch")
	require.Equal(t, 7, model.Count())

	model.Reset()
	h.SQL("UPDATE " + h.table + " SET price = price + 1")
	require.Equal(t, 7, h.Sync(h.job).Written)
	require.Zero(t, model.Count())

	// The stand-in's vectors mean nothing, so the words choose the first, and the vectors find the rest.
	found := h.search(`"XR-7"`)
	require.Equal(t, "b1 Fjällsko XR-7", found[0])
	require.Len(t, found, 7)
}

func TestThePageOfExamplesShowsTheHybridSearchAsItIs(t *testing.T) {
	page, err := os.ReadFile("../docs/guides/examples.md")
	require.NoError(t, err)
	for name, language := range map[string]string{"catalog.yaml": "yaml", "search": "bash"} {
		require.Contains(t, string(page), fmt.Sprintf("/hybrid/%s)\n\n```%s\n%s```", name, language, readHybridExample(t, name)))
	}
}
