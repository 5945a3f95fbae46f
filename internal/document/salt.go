package document

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// version is the format of documents, of default ids and of the hashes. It is part of every
// row hash, so raising it rewrites every document.
const version = 1

// Salt is everything that shapes a document besides its row. Changing any of it rewrites the documents.
//
// The lists in this file are a stored format. An option that shapes documents joins the end of
// its list, and adds nothing while it is unset.
func (e *Encoder) Salt() string {
	columns := make([]string, len(e.columns))
	for i, column := range e.columns {
		columns[i] = strconv.Quote(column.Name) + " " + column.Type.String()
	}
	slices.Sort(columns)
	j := e.job
	options := listed(
		option{"key", sqltype.Names(e.Key())},
		option{"id", idOptions(j.ID)},
		option{"routing", strings.ToLower(j.Routing)},
		option{"pipeline", j.Pipeline},
		option{"merge", j.Merge},
		option{"logstash", shapeOptions(j.Logstash)},
		option{"lookups", lookupOptions(j.Lookups)},
		option{"index", e.Indices.salt()},
		option{"pipeline_edit", e.PipelineEdit},
		option{"embeddings", embeddingOptions(j.Embeddings)},
	)
	return fmt.Sprintf("%d\n%s\n%s%s", version, strings.Join(columns, ","), options, secretLine(e.style.Secret))
}

// KeySalt is everything that may shape a key's hash besides its values. A wider integer changes nothing.
func (e *Encoder) KeySalt() (salt string) {
	for _, column := range e.Key() {
		kind := column.Type.Kind
		if kind.IsInteger() {
			kind = sqltype.BigInt
		}
		salt += fmt.Sprintf("%q %s,", column.Name, kind)
	}
	return salt
}

// IDSalt is everything that may shape a document's id besides its row.
func (e *Encoder) IDSalt() string {
	salt := e.KeySalt() + string(idOptions(e.job.ID)) + secretLine(e.style.Secret)
	if e.IDs.AreCustom() && slices.ContainsFunc(e.Key(), func(c sqltype.Column) bool { return c.Type.Kind == sqltype.Timestamp }) {
		salt += e.zone.String()
	}
	return salt
}

// secretLine changes with the secret. It is too short to test guesses of the secret against.
func secretLine(secret string) string {
	if secret == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(secret))
	return fmt.Sprintf("\n%x", sum[:2])
}

func idOptions(id *job.ID) jsontext.Value {
	if id == nil {
		return nil
	}
	var logstash jsontext.Value
	if l := id.Logstash; l != nil {
		logstash = listed(append([]option{
			{"method", l.Method}, {"source", l.Source},
			{"concatenate_sources", l.ConcatenateSources}, {"concatenate_all_fields", l.ConcatenateAllFields},
			{"base64encode", l.Base64Encode}, {"key_env", l.KeyEnv}, {"target", l.Target},
			{"document_id", l.DocumentID}, {"columns", l.Columns}, {"add_field", l.AddField},
		}, runtimeOptions(l.LogstashRuntime)...)...)
	}
	return listed(option{"template", id.Template}, option{"logstash", logstash})
}

func shapeOptions(s *job.LogstashShape) jsontext.Value {
	if s == nil {
		return nil
	}
	return listed(append([]option{
		{"remove_field", s.RemoveField}, {"rename", s.Rename}, {"json", s.JSON}, {"id_field", s.IDField},
	}, runtimeOptions(s.LogstashRuntime)...)...)
}

func runtimeOptions(r job.LogstashRuntime) []option {
	return []option{
		{"jvm_time_zone", r.JVMTimeZone}, {"jdbc_default_timezone", r.JDBCDefaultTimezone},
		{"version", r.Version}, {"jdk", r.JDK}, {"lowercase_column_names", r.LowercaseColumnNames},
	}
}

func lookupOptions(lookups []job.Lookup) []jsontext.Value {
	if lookups == nil {
		return nil
	}
	all := make([]jsontext.Value, len(lookups))
	for i, l := range lookups {
		all[i] = listed(
			option{"topic", l.Topic},
			option{"column", l.Column},
			option{"into", l.Into},
			option{"format", l.Format},
			option{"kafka", l.Kafka},
		)
	}
	return all
}

// embeddingOptions leaves out the connection: a model gives the same vectors wherever it is served.
func embeddingOptions(embeddings []job.Embedding) (all []jsontext.Value) {
	for _, e := range embeddings {
		var chunks job.Chunks
		if e.Chunks != nil {
			chunks = *e.Chunks
		}
		from := make([]string, len(e.From))
		for i, name := range e.From {
			from[i] = strings.ToLower(name)
		}
		all = append(all, listed(
			option{"from", from},
			option{"into", e.Into},
			option{"model", e.Model},
			option{"size", chunks.Size},
			option{"overlap", chunks.Overlap},
		))
	}
	return all
}

type option struct {
	name  string
	value any
}

// listed writes the options that are set as a JSON object, in the order given.
func listed(options ...option) jsontext.Value {
	var set []string
	for _, o := range options {
		if !reflect.ValueOf(o.value).IsZero() {
			value, _ := json.Marshal(o.value, json.Deterministic(true)) // a job that was read from JSON can be written
			set = append(set, `"`+o.name+`":`+string(value))
		}
	}
	return jsontext.Value("{" + strings.Join(set, ",") + "}")
}
