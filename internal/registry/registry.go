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

	"github.com/twmb/franz-go/pkg/sr"

	"trino2es/internal/credentials"
	"trino2es/internal/fault"
)

const (
	// frameBytes is a zero byte and the schema's id, which come before the data.
	frameBytes = 5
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
	schemas map[schemaKey]schema
}

type schemaKey struct {
	subject string
	id      int
}

// schema is a cached answer of the registry. read turns data into JSON, or returns nil if the data does not fit.
// read itself is nil for a schema that cannot be used, and flaw then says why.
type schema struct {
	read  func(data []byte) jsontext.Value
	flaw  Unreadable
	asked time.Time
}

// Open does not contact the server.
func Open(conn Connection) (*Registry, error) {
	options := []sr.ClientOpt{sr.URLs(conn.URL), sr.UserAgent("trino2es"), sr.HTTPClient(credentials.ClientTrusting(conn.CA))}
	if conn.User != "" {
		options = append(options, sr.BasicAuth(conn.User, conn.Password))
	}
	client, err := sr.NewClient(options...)
	return &Registry{server: "the schema registry at " + conn.URL, client: client, schemas: map[schemaKey]schema{}}, err
}

// JSON reads framed data by the schema that it was written with. The subject is that of its topic: TOPIC-key or
// TOPIC-value. It returns nil for data that cannot be read, and WhyUnread then says why.
func (r *Registry) JSON(ctx context.Context, subject string, framed []byte) (jsontext.Value, error) {
	s, err := r.schema(ctx, schemaKey{subject, SchemaID(framed)})
	if s.read == nil {
		return nil, err
	}
	return s.read(framed[frameBytes:]), nil
}

// Reads reports whether the registry has a schema of Avro or JSON with an id.
func (r *Registry) Reads(ctx context.Context, subject string, id int) (bool, error) {
	s, err := r.schema(ctx, schemaKey{subject, id})
	return s.read != nil, err
}

// Unreadable is why some framed data cannot be read, though the registry answers.
type Unreadable string

func (u Unreadable) Error() string { return string(u) }

// WhyUnread explains data for which JSON has returned nil. It does not ask the registry again.
func (r *Registry) WhyUnread(subject string, framed []byte) Unreadable {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := SchemaID(framed)
	if flaw := r.schemas[schemaKey{subject, id}].flaw; flaw != "" {
		return flaw
	}
	return Unreadable(fmt.Sprintf("it does not fit the schema %d", id))
}

// HasSubject reports whether schemas are registered under a name, such as TOPIC-key.
func (r *Registry) HasSubject(ctx context.Context, subject string) (bool, error) {
	versions, err := r.client.SubjectVersions(ctx, subject)
	return len(versions) > 0, r.classify(err)
}

func (r *Registry) schema(ctx context.Context, key schemaKey) (schema, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, known := r.schemas[key]
	if known && (s.read != nil || time.Since(s.asked) < askAgainAfter) {
		return s, nil
	}
	read, err := r.reader(ctx, key)
	flaw, unusable := errors.AsType[Unreadable](err)
	if err != nil && !unusable {
		return schema{}, r.classify(err)
	}
	r.schemas[key] = schema{read: read, flaw: flaw, asked: time.Now()}
	return r.schemas[key], nil
}

// reader asks for a schema by its subject too, as a registry's own deserializers do. Each of a registry's contexts
// has its own ids, and the subject tells it which is meant.
func (r *Registry) reader(ctx context.Context, key schemaKey) (func(data []byte) jsontext.Value, error) {
	asking := sr.WithParams(ctx, sr.Subject(key.subject))
	found, err := r.client.SchemaByID(asking, key.id)
	if isAbsent(err) { // a producer may name its subjects in another way
		asking = ctx
		found, err = r.client.SchemaByID(asking, key.id)
	}
	switch {
	case isAbsent(err):
		return nil, Unreadable(fmt.Sprintf("the registry has no schema %d", key.id))
	case err != nil:
		return nil, err
	case found.Type == sr.TypeJSON:
		return SortedJSON, nil
	case found.Type != sr.TypeAvro:
		return nil, Unreadable(fmt.Sprintf("the schema %d is of %s", key.id, found.Type))
	}
	p := parser{client: r.client, id: key.id, seen: map[sr.SchemaReference]bool{}}
	var home string
	if len(found.References) > 0 {
		if home, err = r.subjectOf(asking, key.id); err != nil {
			return nil, err
		}
	}
	parsed, err := p.parse(ctx, home, found)
	if err != nil {
		return nil, err
	}
	return func(data []byte) jsontext.Value { return readAvro(parsed, data) }, nil
}

// subjectOf returns a subject of a schema, with its context in front. It is empty if the registry does not say.
func (r *Registry) subjectOf(ctx context.Context, id int) (string, error) {
	versions, err := r.client.SchemaVersionsByID(ctx, id)
	if len(versions) > 0 {
		return versions[0].Subject, nil
	}
	// Registries from before contexts lack the request, and a role may allow only what a deserializer asks.
	if refusal, answered := errors.AsType[*sr.ResponseError](err); answered && isLasting(refusal.StatusCode) {
		return "", nil
	}
	return "", err
}

func isLasting(status int) bool {
	return status == http.StatusNotFound || status == http.StatusForbidden || status == http.StatusMethodNotAllowed
}

// isAbsent reports whether the registry itself said that it lacks something. A 404 for a wrong URL has no such code.
func isAbsent(err error) bool {
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	return answered && refusal.StatusCode == http.StatusNotFound && refusal.ErrorCode/100 == http.StatusNotFound
}

// classify explains a registry's error. "No such schema" is not an error, but a 404 for a wrong URL is.
// A refusal's body is left out, as a gateway may echo the credentials in it.
func (r *Registry) classify(err error) error {
	refusal, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case err == nil || isAbsent(err):
		return nil
	case !answered:
		return fault.Network(err, r.server, "KAFKA_SCHEMA_REGISTRY_URL")
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return fault.Permanentf("%s refused the credentials (HTTP %d); check its user and password", r.server, refusal.StatusCode)
	}
	return fmt.Errorf("%s answered HTTP %d; check that it is up, and that KAFKA_SCHEMA_REGISTRY_URL is right", r.server, refusal.StatusCode)
}
