package document

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichFieldsSearchesCanBeTrustedOn(t *testing.T) {
	const id = `"a":{"properties":{"id":{"type":"long"}}}`
	for text, want := range map[string]struct{ ownValue, late bool }{
		`{"properties":{` + id + `}}`:                                                                  {ownValue: true},
		`{"dynamic":"strict","properties":{` + id + `,"b":{"copy_to":["id"]}}}`:                        {ownValue: true},
		`{"dynamic":"false","properties":{` + id + `}}`:                                                {ownValue: true, late: true},
		`{"properties":{"a":{"type":"text","fields":{"id":{"type":"keyword"}}}}}`:                      {ownValue: true, late: true},
		`{"properties":{` + id + `,"b":{"copy_to":"a.id"}}}`:                                           {},
		`{"properties":{` + id + `},"dynamic_templates":[{"t":{"mapping":{"copy_to":["a.{name}"]}}}]}`: {},
		`{"properties":{` + id + `},"runtime":{"a.id":{"type":"long"}}}`:                               {},
		`{"properties":{"a":{"type":"nested","properties":{"id":{"type":"long"}}}}}`:                   {},
		`{"properties":{"a":{"properties":{"id":{"type":"long","script":"emit(1)"}}}}}`:                {},
	} {
		var mapping Mapping
		require.NoError(t, json.Unmarshal([]byte(text), &mapping))
		require.Equal(t, want.ownValue, mapping.SearchesOwnValue("a.id"), text)
		require.Equal(t, want.late, mapping.MayBeMappedLate("a.id"), text)
	}
}
