package index

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"trino2es/internal/fault"
)

// OnFailure is the type of the step under which Pipeline gives what a pipeline does with a document that fails.
const OnFailure = "on_failure"

// placeholder matches what a document fills in, in the name of a pipeline that a step calls.
var placeholder = regexp.MustCompile(`\{\{.*?\}\}+`)

// Processor is one step of an ingest pipeline: its options, under the name of its type.
type Processor map[string]jsontext.Value

// Pipeline returns all that an ingest pipeline does: its steps, then those for a failure, and then the stored
// scripts that any of them run. A name with placeholders gives one step, which holds every pipeline that it may mean.
func (x Indices) Pipeline(ctx context.Context, name string) (steps []Processor, found bool, err error) {
	var reply map[string]struct {
		Processors []Processor    `json:"processors"`
		OnFailure  jsontext.Value `json:"on_failure,omitzero"`
	}
	pattern := placeholder.ReplaceAllString(name, "*")
	request := func(io.Reader) esapi.Request { return esapi.IngestGetPipelineRequest{PipelineID: escape(pattern)} }
	err = x.client.do(ctx, nil, &reply, request)
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, false, nil
	case err != nil:
		return nil, false, unreadable(err, "the ingest pipeline", name, "cluster:admin/ingest/pipeline/get")
	}
	steps = reply[name].Processors
	if onFailure := reply[name].OnFailure; onFailure != nil {
		steps = append(steps, Processor{OnFailure: onFailure})
	}
	if pattern != name {
		matches, _ := json.Marshal(reply) // they were just read from JSON
		steps = []Processor{{"pipeline": jsontext.Value(`{"any_of":` + string(matches) + `}`)}}
	}
	for _, id := range Named(steps, "/script/id", "/if/id") {
		script, err := x.storedScript(ctx, id)
		if err != nil {
			return nil, false, err
		}
		steps = append(steps, Processor{"script": script})
	}
	return steps, true, nil
}

func (x Indices) storedScript(ctx context.Context, id string) (jsontext.Value, error) {
	var reply struct {
		Script jsontext.Value `json:"script"`
	}
	err := x.client.do(ctx, nil, &reply, func(io.Reader) esapi.Request { return esapi.GetScriptRequest{ScriptID: escape(id)} })
	if hasStatus(err, http.StatusNotFound) { // the rows that reach the step are rejected
		return jsontext.Value("{}"), nil
	}
	return reply.Script, unreadable(err, "the stored script", id, "cluster:admin/script/get")
}

func unreadable(err error, what, name, privilege string) error {
	if !hasStatus(err, http.StatusForbidden) {
		return err
	}
	return fault.Permanentf("the credentials may not read %s %q, so an edit of it would leave the documents stale; "+
		"grant them %s", what, name, privilege)
}

// Canonical writes steps so that equal ones give equal text: a server may give their options in any order.
func Canonical(steps []Processor) jsontext.Value {
	text, _ := json.Marshal(steps) // they were just read from JSON
	value := jsontext.Value(text)
	_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return value
}

// Named returns the texts that steps have under some paths, such as /pipeline/name, at any depth of foreach and
// on_failure.
func Named(steps []Processor, paths ...string) (names []string) {
	decoder := jsontext.NewDecoder(bytes.NewReader(Canonical(steps)))
	for {
		token, err := decoder.ReadToken()
		if err != nil { // the end
			return names
		}
		_, tokens := decoder.StackIndex(decoder.StackDepth())
		isMemberName := tokens%2 == 1
		for _, path := range paths {
			if token.Kind() == '"' && !isMemberName && strings.HasSuffix(string(decoder.StackPointer()), path) {
				names = append(names, token.String())
			}
		}
	}
}
