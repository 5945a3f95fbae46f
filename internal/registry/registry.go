// Package registry reads what a schema registry's serializers write: Avro and JSON Schema, as JSON.
package registry

import (
	"context"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"trino2es/internal/credentials"
	"trino2es/internal/fault"
)

const (
	// frameBytes is a zero byte and the schema's id, which come before the data.
	frameBytes = 5
	// maxReferences bounds the schemas that one schema is made of.
	maxReferences = 1000
	// askAgainAfter is for an id that the registry does not know, as one of its replicas may be behind.
	askAgainAfter = time.Minute
)

// Connection is how to reach a registry. The zero value is none.
type Connection struct {
	// URL holds no credentials, so errors may quote it.
	URL, User, Password string
	// CA is in PEM, and is trusted beside the system's.
	CA string
}

// IsFramed reports whether data begins with a zero byte and a schema id, as a registry's serializers write it. No text does.
func IsFramed(data []byte) bool { return len(data) >= frameBytes && data[0] == 0 && SchemaID(data) > 0 }

// SchemaID returns the id in framed data.
func SchemaID(data []byte) int { return int(int32(binary.BigEndian.Uint32(data[1:]))) }

// Registry asks for each schema once. It is safe for concurrent use.
type Registry struct {
	server string
	client *sr.Client

	mu      sync.Mutex
	schemas map[int]schema
}

// schema is a cached answer of the registry. read turns data into JSON, or returns nil if the data does not fit.
// read itself is nil for a schema that cannot be used.
type schema struct {
	read  func(data []byte) jsontext.Value
	asked time.Time
}

// Open does not contact the server.
func Open(conn Connection) (*Registry, error) {
	options := []sr.ClientOpt{sr.URLs(conn.URL), sr.UserAgent("trino2es"), sr.HTTPClient(credentials.ClientTrusting(conn.CA))}
	if conn.User != "" {
		options = append(options, sr.BasicAuth(conn.User, conn.Password))
	}
	client, err := sr.NewClient(options...)
	return &Registry{server: "the schema registry at " + conn.URL, client: client, schemas: map[int]schema{}}, err
}

// JSON reads framed data by the schema that it was written with. It returns nil if the registry has no such
// schema of Avro or JSON, or the data does not fit it.
func (r *Registry) JSON(ctx context.Context, framed []byte) (jsontext.Value, error) {
	s, err := r.schema(ctx, SchemaID(framed))
	if s.read == nil {
		return nil, err
	}
	return s.read(framed[frameBytes:]), nil
}

// Reads reports whether the registry has a schema of Avro or JSON with an id.
func (r *Registry) Reads(ctx context.Context, id int) (bool, error) {
	s, err := r.schema(ctx, id)
	return s.read != nil, err
}

// HasSubject reports whether schemas are registered under a name, such as TOPIC-key.
func (r *Registry) HasSubject(ctx context.Context, subject string) (bool, error) {
	versions, err := r.client.SubjectVersions(ctx, subject)
	return len(versions) > 0, r.classify(err)
}

func (r *Registry) schema(ctx context.Context, id int) (schema, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, known := r.schemas[id]
	if known && (s.read != nil || time.Since(s.asked) < askAgainAfter) {
		return s, nil
	}
	found, err := r.client.SchemaByID(ctx, id)
	switch {
	case err != nil:
	case found.Type == sr.TypeJSON:
		s.read = SortedJSON
	case found.Type == sr.TypeAvro:
		var parsed *avro.Schema
		if parsed, err = r.parse(ctx, found, new(avro.SchemaCache), map[sr.SchemaReference]bool{}); parsed != nil {
			s.read = func(data []byte) jsontext.Value { return readAvro(parsed, data) }
		}
	}
	if err = r.classify(err); err == nil {
		s.asked = time.Now()
		r.schemas[id] = s
	}
	return s, err
}

// parse parses an Avro schema, after those that it refers to. It returns nil for one that is not valid Avro.
func (r *Registry) parse(
	ctx context.Context, s sr.Schema, named *avro.SchemaCache, seen map[sr.SchemaReference]bool,
) (*avro.Schema, error) {
	for _, reference := range s.References {
		if seen[reference] || len(seen) == maxReferences {
			continue
		}
		seen[reference] = true
		inner, err := r.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			_, err = r.parse(ctx, inner.Schema, named, seen)
		}
		if err != nil {
			return nil, err
		}
	}
	parsed, _ := named.Parse(s.Schema, asInTrino...) // its data then counts as unreadable
	return parsed, nil
}

// classify explains a registry's error. "No such schema" is not an error, but a 404 for a wrong URL is.
// A refusal's body is left out, as a gateway may echo the credentials in it.
func (r *Registry) classify(err error) error {
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case err == nil || (answered && refusal.StatusCode == http.StatusNotFound && refusal.ErrorCode/100 == http.StatusNotFound):
		return nil
	case !answered:
		return fault.Network(err, r.server, "KAFKA_SCHEMA_REGISTRY_URL")
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return fault.Permanentf("%s refused the credentials (HTTP %d); check its user and password", r.server, refusal.StatusCode)
	}
	return fmt.Errorf("%s answered HTTP %d; check that it is up, and that KAFKA_SCHEMA_REGISTRY_URL is right", r.server, refusal.StatusCode)
}
