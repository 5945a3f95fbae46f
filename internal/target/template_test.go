package target

import (
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/index"
	"trino2es/internal/job"
)

func TestWhichDynamicTemplateMapsAColumn(t *testing.T) {
	const text, stored = `{"type":"text"}`, `{"type":"object","enabled":false}`
	for name, c := range map[string]struct{ rule, derived, want string }{
		"by name":               {`"match":"*_txt","mapping":` + text, keyword, text},
		"by one of some names":  {`"match":["x","a_*"],"mapping":` + text, keyword, text},
		"by a regex":            {`"match_pattern":"regex","match":"a_t.t","mapping":` + text, keyword, text},
		"a dot is no wildcard":  {`"match":"a_t.t","mapping":` + text, keyword, ""},
		"unless it is left out": {`"path_match":"r.*","unmatch":"a*","mapping":` + text, keyword, ""},
		"by kind":               {`"match_mapping_type":"long","mapping":{"type":"double"}`, `{"type":"short"}`, `{"type":"double"}`},
		"another kind":          {`"match_mapping_type":"string","mapping":` + text, `{"type":"date"}`, ""},
		"no condition":          {`"mapping":` + text, keyword, ""},
		"placeholders":          {`"match":"*","mapping":{"type":"{dynamic_type}","analyzer":"{name}"}`, keyword, `{"type":"text","analyzer":"a_txt"}`},
		"no type":               {`"match":"*","mapping":{"index":false}`, `{"type":"short"}`, `{"type":"short","index":false}`},
		"not every object":      {`"match":"*","mapping":{"index":false}`, stored, ""},
		"the keys of a map":     {`"path_match":"r.a_txt.*","mapping":` + text, stored, `{"type":"object"}`},
	} {
		templates := mappingOf(t, `{"all":[{"t":{`+c.rule+`}}]}`)["all"].([]any)
		field := dynamicField(templates, "r.a_txt", mappingOf(t, c.derived))
		if c.want == "" {
			require.Nil(t, field, name)
		} else {
			require.JSONEq(t, c.want, field.String(), name)
		}
	}
}

func TestARebuildGivesOnlyDerivedFieldsToATemplate(t *testing.T) {
	live := liveIndex(t, `{"mappings":{"_meta":{"trino2es":{"created":true,"derived":{"a":"keyword","r":"row","r.x":"keyword"}}},
		"properties":{"a":`+keyword+`,"b":{"type":"keyword"},"r":{"properties":{"x":`+keyword+`}}}}}`)
	template := index.Definition{Mapping: mappingOf(t, `{"properties":{"a":{"type":"text"},"b":{"type":"text"},"r":{"type":"nested"}}}`)}
	d, err := newDesign(job.Job{}, mappingOf(t, `{"properties":{"a":`+keyword+`,"b":`+keyword+`,"r":{"properties":{"x":`+keyword+`}}}}`), template, live)
	require.NoError(t, err)
	for path, want := range map[string]string{"a": "text", "b": "keyword", "r": "nested", "r.x": "keyword"} {
		require.Equal(t, want, d.Mapping.Find(path).Type(), path)
	}
	require.Equal(t, map[string]string{"r.x": "keyword"}, d.derived)
}

func TestARebuildKeepsTheGuessedFieldsOfALookup(t *testing.T) {
	live := liveIndex(t, `{"mappings":{"_meta":{"trino2es":{"created":true}},"properties":{"p":{"properties":{"n":{"type":"long"}}}}}}`)
	j := job.Job{Lookups: []job.Lookup{{Into: "p", Format: "json"}}}
	require.NoError(t, live.migrateFor(j))
	d, err := newDesign(j, mappingOf(t, `{"properties":{"p":{"type":"object","enabled":false}}}`), index.Definition{}, live)
	require.NoError(t, err)
	require.Equal(t, live.Mapping.Find("p"), d.Mapping.Find("p"))
}

func TestDriftNamesWhatNoRunChanges(t *testing.T) {
	live := liveIndex(t, `{"mappings":{"properties":{"t":{"type":"text"},"r":{"type":"nested","properties":{"n":{"type":"long"}}}}},
		"settings":{"index.analysis.filter.f.type":"length","index.analysis.filter.f.max":"3"}}`)
	for _, c := range []struct{ mappings, settings, want string }{
		{`{"properties":{"r":{"properties":{"n":{"type":"long","store":false}}}}}`, `{"analysis.filter.f":{"type":"length","max":3}}`, ""},
		{`{"properties":{"r":{"properties":{"n":{"type":"double"}}}}}`, `{}`, "maps r.n as long, where the job now gives double"},
		{`{"properties":{"t":{"fields":{"raw":{"type":"keyword"}}}}}`, `{}`, "does not map t.raw"},
		{`{"properties":{"t":{"norms":false}}}`, `{}`, "the norms of t as the default, where the job gives false"},
		{`{"dynamic":"strict"}`, `{}`, "has dynamic as the default, where the job gives strict"},
		{`{}`, `{"analysis.filter.f":{"type":"length"}}`, `the filter f as {"max":"3","type":"length"}`},
		{`{}`, `{"analysis.analyzer.a":{"type":"simple"}}`, "lacks the job's analyzer a"},
	} {
		drift, err := live.drift(job.Job{Mappings: jsontext.Value(c.mappings), Settings: jsontext.Value(c.settings)})
		require.NoError(t, err)
		if c.want == "" {
			require.Empty(t, drift)
			continue
		}
		require.Len(t, drift, 1, c.want)
		require.Contains(t, drift[0], c.want)
	}
}
