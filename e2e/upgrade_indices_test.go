package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// storedIndex is all that the search server holds of an index.
type storedIndex struct {
	Aliases   object           `json:"aliases"`
	Settings  object           `json:"settings"`
	Mappings  json.RawMessage  `json:"mappings"`
	Documents []storedDocument `json:"documents"`
}

type storedDocument struct {
	ID      string          `json:"_id"`
	Routing string          `json:"_routing,omitempty"`
	Source  json.RawMessage `json:"_source"`
}

// serverSettings begin the names of the settings that a server gives an index by itself.
var serverSettings = []string{
	"index.uuid", "index.provided_name", "index.creation_date", "index.version.", "index.replication.", "index.routing.allocation.",
	"index.resize.", "index.routing_partition_size",
}

// storedIndices reads Index and the indices that belong to it: generations and dead letters.
func (e *env) storedIndices() map[string]storedIndex {
	e.t.Helper()
	indices := decodeJSON[map[string]storedIndex](e.t, e.Search("GET", e.Index+","+e.Index+"-*?flat_settings&expand_wildcards=all", ""))
	for name, index := range indices {
		maps.DeleteFunc(index.Settings, func(setting string, _ any) bool {
			return slices.ContainsFunc(serverSettings, func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
		})
		index.Documents = e.storedDocuments(name)
		indices[name] = index
	}
	return indices
}

type storedHit struct {
	storedDocument
	SeqNo int `json:"_seq_no"`
}

func (e *env) storedHits(index string) []storedHit {
	e.t.Helper()
	e.Search("POST", index+"/_refresh", "")
	hits := decodeJSON[struct{ Hits struct{ Hits []storedHit } }](e.t,
		e.Search("POST", index+"/_search", `{"size":1000,"seq_no_primary_term":true}`)).Hits.Hits
	slices.SortFunc(hits, func(a, b storedHit) int { return strings.Compare(a.ID, b.ID) })
	return hits
}

func (e *env) storedDocuments(index string) (documents []storedDocument) {
	e.t.Helper()
	for _, hit := range e.storedHits(index) {
		documents = append(documents, hit.storedDocument)
	}
	return documents
}

func (e *pinnedCase) recordIndices() {
	e.t.Helper()
	e.writePinnedJSON("indices/"+e.name+".json", e.storedIndices(), 3)
}

func (e *pinnedCase) recordedIndices() map[string]storedIndex {
	e.t.Helper()
	return decodeJSON[map[string]storedIndex](e.t, e.recorded("indices/"+e.name+".json"))
}

// restoredIndex is an index as the release left it, on the test's server.
type restoredIndex struct {
	storedIndex
	// env has the index itself as Index, not its alias.
	env    *env
	hits   []storedHit
	writes int
}

var lastFullComparison = regexp.MustCompile(`"compared_all":"[^"]+"`)

// restoreIndices creates the case's indices, and returns them by what follows Index in their names.
func (e *pinnedCase) restoreIndices() map[string]restoredIndex {
	e.t.Helper()
	restored := map[string]restoredIndex{}
	compared := time.Now().Add(-e.sinceFullComparison).Format(time.RFC3339)
	for name, index := range e.recordedIndices() {
		index.Mappings = lastFullComparison.ReplaceAll(index.Mappings, fmt.Appendf(nil, `"compared_all":%q`, compared))
		e.Search("PUT", name, encodeJSON(e.t, object{"aliases": index.Aliases, "settings": index.Settings, "mappings": index.Mappings}))
		e.restoreDocuments(name, index.Documents)

		own := e.With(e.t)
		own.Index = name
		restored[strings.TrimPrefix(name, e.Index)] = restoredIndex{index, own, own.storedHits(name), own.Writes()}
	}
	return restored
}

func (e *env) restoreDocuments(index string, documents []storedDocument) {
	e.t.Helper()
	if len(documents) == 0 {
		return
	}
	var bulk strings.Builder
	for _, doc := range documents {
		action := object{"_id": doc.ID}
		if doc.Routing != "" {
			action["routing"] = doc.Routing
		}
		fmt.Fprintf(&bulk, "%s\n%s\n", encodeJSON(e.t, object{"create": action}), doc.Source)
	}
	reply := e.Search("POST", index+"/_bulk", bulk.String())
	require.False(e.t, decodeJSON[struct{ Errors bool }](e.t, reply).Errors, "%.2000s", reply)
}

// RequireUntouched checks that the server has seen no write, and that the index is otherwise as it was.
func (r restoredIndex) RequireUntouched() {
	t := r.env.t
	t.Helper()
	r.RequireOnly(0, 0)
	now := r.env.storedIndices()[r.env.Index]
	require.Equal(t, r.Aliases, now.Aliases)
	require.Subset(t, now.Settings, r.Settings)
	require.Equal(t, r.usersMappings(r.Mappings), r.usersMappings(now.Mappings))
}

// usersMappings leaves out the parts that are trino2es's own, which a later version may add to.
func (r restoredIndex) usersMappings(text []byte) object {
	mappings := decodeJSON[object](r.env.t, text)
	for _, part := range []string{"_meta", "properties"} {
		fields, _ := mappings[part].(object)
		delete(fields, "trino2es")
	}
	templates, _ := mappings["dynamic_templates"].([]any)
	mappings["dynamic_templates"] = append([]any{}, slices.DeleteFunc(templates, func(template any) bool {
		return strings.HasPrefix(encodeJSON(r.env.t, template), `{"trino2es:`)
	})...)
	return mappings
}

// RequireOnly checks that the server has seen so many documents come and go, and none rewritten.
func (r restoredIndex) RequireOnly(added, deleted int) {
	t := r.env.t
	t.Helper()
	now := map[string]storedHit{}
	for _, hit := range r.env.storedHits(r.env.Index) {
		now[hit.ID] = hit
	}
	kept := 0
	for _, before := range r.hits {
		if after, ok := now[before.ID]; ok {
			require.Equal(t, before.SeqNo, after.SeqNo, "the document %s was rewritten:\n%s\n%s", before.ID, before.Source, after.Source)
			kept++
		}
	}
	require.Equal(t, added, len(now)-kept, "documents added")
	require.Equal(t, deleted, len(r.hits)-kept, "documents deleted")
	require.Equal(t, added+deleted, r.env.Writes()-r.writes, "the server's count of writes")
}

// recordedMeta is the part of _meta.trino2es that tests look at.
type recordedMeta struct {
	Jobs map[string]struct {
		Cursor struct{ Value string }
	}
	Restore object
}

func (r restoredIndex) Meta() recordedMeta {
	return decodeJSON[struct {
		Meta struct{ Trino2es recordedMeta } `json:"_meta"`
	}](r.env.t, r.Mappings).Meta.Trino2es
}
