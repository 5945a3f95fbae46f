package target

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/index"
)

var (
	// parsers are the steps that make an object of a text.
	parsers = []string{"json", "geoip", "user_agent", "uri_parts", "attachment"}
	// converters are the others that may leave a field with another type than its column's, or take it away.
	converters = []string{"convert", "date", "bytes", "set", "rename", "remove", "join", "split", "foreach"}
)

// ingest is what the pipelines on the way into an index do to fields.
type ingest struct {
	steps []step
}

// step is one processor of a pipeline.
type step struct {
	kind string
	processor
	text jsontext.Value
}

// ingestInto reads the pipelines that the job's documents pass through, and those that they call.
func (sp spec) ingestInto(ctx context.Context, settings index.Settings) (in ingest, err error) {
	names := pipelinesOf(sp.Job, settings)
	for i := 0; i < len(names); i++ {
		processors, _, err := sp.Indices.Pipeline(ctx, names[i])
		if err != nil {
			return in, err
		}
		for _, named := range processors {
			for kind, options := range named {
				s := step{kind: kind, text: options}
				_ = json.Unmarshal(options, &s.processor) // a list of fields leaves Field empty
				in.steps = append(in.steps, s)
			}
		}
		for _, called := range index.Named(processors, "/pipeline/name") {
			if !slices.Contains(names, called) {
				names = append(names, called)
			}
		}
	}
	return in, nil
}

// parsed lists the fields in which a step leaves an object that it made of a text.
func (in ingest) parsed() (paths []string) {
	for _, s := range in.steps {
		switch {
		case !slices.Contains(parsers, s.kind):
		case s.Target != "":
			paths = append(paths, s.Target)
		case s.kind == "json" && !strings.Contains(string(s.text), `"add_to_root":true`):
			paths = append(paths, s.Field)
		}
	}
	return paths
}

// reshapes reports whether the mapping may see something else in a field than its column holds.
func (in ingest) reshapes(path string) bool {
	holds := func(outer string) bool { return strings.HasPrefix(path+".", outer+".") }
	return slices.ContainsFunc(in.parsed(), holds) || slices.ContainsFunc(in.steps, func(s step) bool {
		switch {
		case s.kind == "script" || s.kind == "remove":
			return mentions(string(s.text), path)
		case !slices.Contains(converters, s.kind):
			return false
		case s.kind == "rename":
			return holds(s.Field) || holds(s.Target)
		case s.Target != "" || s.kind == "date":
			return holds(s.Target)
		}
		return holds(s.Field)
	})
}

// mentions reports whether a text has the first part of a path as a word.
func mentions(text, path string) bool {
	name, _, _ := strings.Cut(path, ".")
	return regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `(\W|$)`).MatchString(text)
}

// mayTouch reports whether a pipeline may read or change a field.
func (in ingest) mayTouch(path string) bool {
	name, _, _ := strings.Cut(path, ".")
	return slices.ContainsFunc(in.steps, func(s step) bool {
		namesIt := s.kind != index.OnFailure && strings.Contains(string(s.text), name)
		return s.kind == "pipeline" || s.kind == "script" || namesIt
	})
}
