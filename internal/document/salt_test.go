package document_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/sqltype"
)

func TestSaltsAreThoseOfTheRelease(t *testing.T) {
	text, err := os.ReadFile("../../e2e/testdata/release-1/salts.json")
	require.NoError(t, err)
	var recorded []struct {
		Job     jsontext.Value   `json:"job"`
		Secret  string           `json:"secret"`
		Columns []sqltype.Column `json:"columns"`
		Salt    string           `json:"salt"`
	}
	require.NoError(t, json.Unmarshal(text, &recorded))
	require.NotEmpty(t, recorded)
	for _, r := range recorded {
		j, err := job.FromJSON(r.Job)
		require.NoError(t, err)
		style, err := logstash.Style(j, r.Columns, r.Secret)
		require.NoError(t, err)
		e, err := document.NewEncoder(j, r.Columns, style)
		require.NoError(t, err)
		require.Equal(t, r.Salt, e.Salt(), j.Name)
	}
}

// A field of these types that the salt left out would change documents without rewriting them.
func TestTheSaltListsEveryOptionOfIDsShapesAndLookups(t *testing.T) {
	source, err := os.ReadFile("salt.go")
	require.NoError(t, err)
	for _, options := range []any{job.ID{}, job.LogstashID{}, job.LogstashShape{}, job.Lookup{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(options)) {
			if !field.Anonymous {
				require.Contains(t, string(source), "."+field.Name, "%T", options)
			}
		}
	}
}
