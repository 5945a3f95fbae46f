package registry

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
)

// maxReferences bounds the schemas that one schema is made of.
const maxReferences = 1000

// contextPrefix is how a subject names its context, unless that is the default one.
var contextPrefix = regexp.MustCompile(`^:\.[^:]*:`)

// parser parses the Avro schema with an id, and those that it refers to.
type parser struct {
	client *sr.Client
	id     int
	named  avro.SchemaCache
	seen   map[sr.SchemaReference]bool
}

// parse begins with a schema's references, which are in the context of its subject unless they name another.
func (p *parser) parse(ctx context.Context, subject string, s sr.Schema) (*avro.Schema, error) {
	for _, reference := range s.References {
		if !contextPrefix.MatchString(reference.Subject) {
			reference.Subject = contextPrefix.FindString(subject) + reference.Subject
		}
		if p.seen[reference] || len(p.seen) == maxReferences {
			continue
		}
		p.seen[reference] = true
		inner, err := p.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if isAbsent(err) {
			return nil, Unreadable(fmt.Sprintf("the schema %d refers to version %d of %q, which the registry lacks",
				p.id, reference.Version, reference.Subject))
		}
		if err != nil {
			return nil, err
		}
		if _, err := p.parse(ctx, reference.Subject, inner.Schema); err != nil {
			return nil, err
		}
	}
	parsed, err := parseAvro(s.Schema, &p.named)
	if err != nil {
		return nil, Unreadable(fmt.Sprintf("the schema %d is not valid Avro: %v", p.id, err))
	}
	return parsed, nil
}

// asRegistered takes any name, as registries hold names that Avro's specification forbids. Debezium, for one, puts
// the hyphens of a topic's prefix into namespaces.
var asRegistered = append(slices.Clone(asInTrino), avro.WithLaxNames(nil))

// parseAvro parses a schema that data was written with. Defaults play no part in reading that data, and registries
// hold ones that do not fit their fields, so they are left out.
func parseAvro(text string, named *avro.SchemaCache) (*avro.Schema, error) {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	dropDefaults(tree)
	plain, err := json.Marshal(tree, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return named.Parse(string(plain), asRegistered...)
}

func dropDefaults(node any) {
	switch node := node.(type) {
	case map[string]any:
		delete(node, "default")
		for _, member := range node {
			dropDefaults(member)
		}
	case []any:
		for _, element := range node {
			dropDefaults(element)
		}
	}
}
