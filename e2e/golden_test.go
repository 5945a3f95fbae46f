package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// goldenJobs cover every type, every kind of key, and every field of a job that enters the salt.
// Each is listed under the first release that could run it.
var goldenJobs = map[release][]string{
	release1: {
		"types", "nested", "nested_types", "wide", "text_keys", "other_keys", "time_zone",
		"template", "logstash", "logstash_ids", "logstash_shape", "routing", "pipeline", "merge", "lookups",
	},
	release2: {"latest"},
}

// Another id would double a user's documents, and another hash would rewrite all of them.
func TestGoldenDocumentsAreThoseOfTheRelease(t *testing.T) {
	recordIfAsked(t)
	e := newEnv(t)
	e.pinnedServers().Fill()
	e.Worker()
	for r, names := range goldenJobs {
		for _, name := range names {
			t.Run(string(r)+"/"+name, func(t *testing.T) {
				t.Parallel()
				e := e.pinnedCase(t, r, name)
				want := e.recordedIndices()[e.Index].Documents

				require.Equal(t, tally{Rows: len(want), Written: len(want)}, e.Sync(e.pinnedJob(name)).tally)
				require.Equal(t, goldenValues(t, want), goldenValues(t, e.storedDocuments(e.Index)))
			})
		}
	}
}

type goldenValue struct {
	Routing string
	// Body has the stamp in it, and numbers with every digit.
	Body object
}

var anyDigit = regexp.MustCompile(`\d`)

// goldenValues gives documents by id, in a form that does not depend on the order of their fields.
func goldenValues(t *testing.T, documents []storedDocument) map[string]goldenValue {
	values := map[string]goldenValue{}
	for _, doc := range documents {
		body := decodeJSON[object](t, doc.Source)
		// This is the time of the write, so only its form can be the same.
		if written, ok := body["@timestamp"].(string); ok {
			body["@timestamp"] = anyDigit.ReplaceAllString(written, "0")
		}
		values[doc.ID] = goldenValue{doc.Routing, body}
	}
	return values
}
