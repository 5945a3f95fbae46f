package target

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

func mappingOf(t require.TestingT, text string) (mapping document.Mapping) {
	require.NoError(t, json.Unmarshal([]byte(text), &mapping))
	return mapping
}

func liveIndex(t require.TestingT, definition string) *Index {
	var info index.Info
	require.NoError(t, json.Unmarshal([]byte(definition), &info))
	x, err := open(nil, &info)
	require.NoError(t, err)
	return x
}

// designed returns a design's mapping, without what trino2es keeps in it.
func designed(t require.TestingT, own, derived string, live *Index) string {
	j := job.Job{Mappings: jsontext.Value(own)}
	if live != nil {
		require.NoError(t, live.migrateFor(j))
	}
	d, err := newDesign(j, mappingOf(t, `{"properties":`+derived+`}`), index.Definition{}, live)
	require.NoError(t, err)
	require.Equal(t, "integer", d.Mapping.Find("trino2es.key").Type())
	delete(d.Mapping["properties"].(map[string]any), document.StampField)
	delete(d.Mapping, "_meta")
	return d.Mapping.String()
}

const keyword = `{"type":"keyword","ignore_above":8191}`

func TestAJobsMappingsLieOverTheDerivedOnes(t *testing.T) {
	require.JSONEq(t, `{"dynamic":"strict","properties":{
		"a":{"type":"text"}, "b":{"type":"nested","properties":{"a":{"type":"text"},"b":{"type":"integer"}}},
		"c":{"type":"long","index":false}, "d":{"properties":{"x":{"type":"long"}}}, "e":{"type":"keyword"}}}`,
		designed(t, `{"dynamic":"strict","properties":{
			"a":{"type":"text"}, "b":{"type":"nested","properties":{"a":{"type":"text"}}},
			"c":{"index":false}, "d":{"properties":{"x":{"type":"long"}}}, "e":{"type":"keyword"}}}`,
			`{"a":`+keyword+`, "b":{"properties":{"a":`+keyword+`,"b":{"type":"integer"}}}, "c":{"type":"long"}, "d":{"type":"object","enabled":false}, "e":`+keyword+`}`, nil))
}

func TestWhatARebuildMakesOfTheLiveFields(t *testing.T) {
	const words = `"fields":{"words":{"type":"text"}}`
	for name, c := range map[string]struct{ record, live, derived, own, want string }{
		"a hand-made field stays":    {`{}`, `{"a":{"type":"long"}}`, `{"a":` + keyword + `}`, `{}`, `{"a":{"type":"long"}}`},
		"a derived one follows":      {`{"derived":{"a":"long"}}`, `{"a":{"type":"long",` + words + `}}`, `{"a":{"type":"double"}}`, `{}`, `{"a":{"type":"double",` + words + `}}`},
		"inside a row too":           {`{"derived":{"r":"row","r.a":"long"}}`, `{"r":{"properties":{"a":{"type":"long"},"b":{"type":"ip"}}}}`, `{"r":{"properties":{"a":{"type":"double"}}}}`, `{}`, `{"r":{"properties":{"a":{"type":"double"},"b":{"type":"ip"}}}}`},
		"a row becomes a number":     {`{"derived":{"r":"row"}}`, `{"r":{"properties":{"a":{"type":"long"}}}}`, `{"r":{"type":"long"}}`, `{}`, `{"r":{"type":"long"}}`},
		"a dotted name is an object": {`{"derived":{"h.a":"long"}}`, `{"h":{"properties":{"a":{"type":"long"}}}}`, `{"h.a":{"type":"double"}}`, `{}`, `{"h":{"properties":{"a":{"type":"double"}}}}`},
		"unrecorded, by its looks":   {`{"created":true}`, `{"a":` + keyword + `,"b":{"type":"text"}}`, `{"a":{"type":"long"},"b":{"type":"long"}}`, `{}`, `{"a":{"type":"long"},"b":{"type":"text"}}`},
		"the job adds an option":     {`{}`, `{"a":{"type":"text","analyzer":"x"}}`, `{"a":` + keyword + `}`, `{"a":{"type":"text","norms":false}}`, `{"a":{"type":"text","analyzer":"x","norms":false}}`},
		"the job changes the type":   {`{}`, `{"a":{"type":"text","analyzer":"x",` + words + `}}`, `{"a":` + keyword + `}`, `{"a":{"type":"keyword"}}`, `{"a":{"type":"keyword",` + words + `}}`},
	} {
		live := liveIndex(t, `{"mappings":{"_meta":{"trino2es":`+c.record+`},"properties":`+c.live+`}}`)
		require.JSONEq(t, `{"properties":`+c.want+`}`, designed(t, `{"properties":`+c.own+`}`, c.derived, live), name)
	}
}

func TestNewColumnsAreLeftToAnOwnersDynamicTemplates(t *testing.T) {
	live := liveIndex(t, `{"mappings":{"dynamic_templates":[{"a":{"match":"a*"}},{"b":{"match":"b*"}}]}}`)
	require.JSONEq(t, `{"dynamic_templates":[{"b":{"match":"c*"}},{"a":{"match":"a*"}}],"properties":{}}`,
		designed(t, `{"dynamic_templates":[{"b":{"match":"c*"}}]}`, `{"new":{"type":"long"}}`, live))
}

func TestWhichSettingsARebuildCarriesOver(t *testing.T) {
	live := liveIndex(t, `{"mappings":{"_meta":{"trino2es":{"restore":{"index.refresh_interval":null}}}},"settings":{
		"index.uuid":"u","index.version.created":"1","index.blocks.write":"true","index.refresh_interval":"30s","index.codec":"best_compression","index.priority":"1",
		"index.analysis.analyzer.a.type":"custom","index.analysis.analyzer.a.tokenizer":"letter","index.analysis.analyzer.b.type":"simple"}}`)
	d, err := newDesign(job.Job{Settings: jsontext.Value(`{"analysis":{"analyzer.a":{"type":"stop"}},"index":{"priority":null,"number_of_shards":2}}`)}, nil, index.Definition{}, live)
	require.NoError(t, err)
	text, err := json.Marshal(d.Settings)
	require.NoError(t, err)
	require.JSONEq(t, `{"index.codec":"best_compression","index.number_of_shards":2,"index.analysis.analyzer.a.type":"stop","index.analysis.analyzer.b.type":"simple"}`, string(text))
	require.Contains(t, live.outline().changesTo(outlineOf(d.Definition)), "the setting index.blocks.write is removed; it was true")
}

func TestARebuildOfAnUnchangedJobChangesNothing(t *testing.T) {
	var fields func(depth int) *rapid.Generator[document.Mapping]
	fields = func(depth int) *rapid.Generator[document.Mapping] {
		field := rapid.Map(rapid.SampledFrom([]string{"long", "double", "keyword"}), func(name string) document.Mapping { return document.Mapping{"type": name} })
		if depth > 0 {
			field = rapid.OneOf(field, fields(depth-1))
		}
		return rapid.Map(rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), field, 1, 3), document.Object)
	}
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		j, derived := job.Job{Mappings: jsontext.Value(fields(2).Draw(t, "own").String())}, fields(2).Draw(t, "derived")
		first, err := newDesign(j, derived, index.Definition{}, nil)
		require.NoError(t, err)
		live := liveIndex(t, fmt.Sprintf(`{"mappings":%s}`, first.Mapping))
		live.Record = Record{Created: true, Derived: first.derived}
		second, err := newDesign(j, derived, index.Definition{}, live)
		require.NoError(t, err)
		require.Empty(t, live.outline().changesTo(outlineOf(second.Definition)))
		drift, err := live.drift(j)
		require.NoError(t, err)
		require.Empty(t, drift)
	})
}
