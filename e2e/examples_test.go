package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	exampleIndex = regexp.MustCompile(`(?m)^(index|alias): "?`)
	exampleTable = regexp.MustCompile(`(?m)^CREATE TABLE (\S+) ([^;]+);`)
)

func readExample(t *testing.T, name string) string {
	text, err := os.ReadFile("../examples/shop/" + name)
	require.NoError(t, err)
	return string(text)
}

// Found returns the ids that a search of an index finds, in order.
func (e *env) Found(index, search string) (ids []string) {
	e.t.Helper()
	for _, hit := range decodeJSON[struct{ Hits struct{ Hits []hit } }](e.t, e.Search("POST", index+"/_search", search)).Hits.Hits {
		ids = append(ids, hit.ID)
	}
	slices.Sort(ids)
	return ids
}

// shop runs the examples as they are, but for the names of their tables and indices.
type shop struct {
	*env
	tables *strings.Replacer
}

func newShop(e *env) shop {
	var names []string
	for _, table := range exampleTable.FindAllStringSubmatch(readExample(e.t, "tables.sql"), -1) {
		names = append(names, table[1], e.Table(table[2]))
	}
	return shop{e, strings.NewReplacer(names...)}
}

func (s shop) sync(example string) runResult {
	text := exampleIndex.ReplaceAllString(s.tables.Replace(readExample(s.t, example+".yaml")), "${0}"+s.Name+"_")
	return s.Sync(s.File(s.Name+"_"+example+".yaml", text))
}

func (s shop) search(example string) []string {
	request, body, _ := strings.Cut(readExample(s.t, example+".http"), "\n")
	return s.Found(s.Name+"_"+strings.TrimSuffix(strings.TrimPrefix(request, "GET "), "/_search"), body)
}

func TestExamples(t *testing.T) {
	e := newEnv(t)
	e.Worker()
	shared := newShop(e)
	for name, test := range map[string]func(*testing.T, shop){
		"products": func(t *testing.T, s shop) {
			require.Empty(t, s.sync("products").Warnings)
			require.Equal(t, []string{"a1"}, s.search("products"))
			require.Equal(t, []string{"b1"}, s.Found(s.Name+"_products", `{"query":{"match":{"title":"cafe"}}}`))
			s.SQL(s.tables.Replace("UPDATE iceberg.shop.offers SET price = price + 100 WHERE sku = 'a1'"))
			result := s.sync("products")
			require.Equal(t, "keys", result.Compared, result.Because)
			require.Equal(t, 1, result.Written)
			require.Empty(t, s.search("products"))
		},
		"tickets": func(t *testing.T, s shop) {
			require.Equal(t, tally{Rows: 3, Written: 3}, s.sync("tickets").tally)
			require.Equal(t, []string{"acme-1"}, s.search("tickets"))
			require.Equal(t, []string{"acme-1", "acme-2", "globex-1"}, s.Found(s.Name+"_tickets", `{}`))
		},
		"customers": func(t *testing.T, s shop) {
			s.sync("customers")
			require.Equal(t, []string{"1", "2"}, s.search("customers"))
			s.SQL(s.tables.Replace("UPDATE iceberg.shop.customers SET deleted_at = TIMESTAMP '2024-06-01', updated_at = TIMESTAMP '2024-06-01' WHERE id = 1"))
			require.Equal(t, "cursor", s.sync("customers").Compared)
			require.Equal(t, []string{"2"}, s.search("customers"))
		},
		"stock": func(t *testing.T, s shop) {
			s.sync("stock")
			require.Equal(t, []string{"a1", "a2"}, s.search("stock"))
			s.SQL(s.tables.Replace("INSERT INTO iceberg.shop.stock_changes VALUES (6, 'update', 'a1', 9), (7, 'delete', 'a2', NULL), (8, 'insert', 'b1', 1)"))
			require.Equal(t, "cursor", s.sync("stock").Compared)
			require.Equal(t, []string{"b1"}, s.search("stock"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shop{e.With(t), shared.tables})
		})
	}
}

func TestThePageOfExamplesShowsTheFilesAsTheyAre(t *testing.T) {
	page, err := os.ReadFile("../docs/guides/examples.md")
	require.NoError(t, err)
	shopPart, _, _ := strings.Cut(string(page), "## A hybrid search")
	for _, language := range []string{"yaml", "http"} {
		files, err := filepath.Glob("../examples/shop/*." + language)
		require.NoError(t, err)
		require.Len(t, files, 4, "TestExamples must run each")
		require.Equal(t, len(files), strings.Count(shopPart, "```"+language))
		for _, file := range files {
			require.Contains(t, string(page), fmt.Sprintf("(../%s)\n\n```%s\n%s```", file, language, readExample(t, filepath.Base(file))))
		}
	}
}
