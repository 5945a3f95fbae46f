package importer

import (
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/logstash/conf"
)

const freshStart = "give the job a key and no id, and fill the index anew with `trino2es backfill --rebuild`"

// identity is a document_id on its way to becoming a job's id.
type identity struct {
	at    conf.Position
	value *value
	hash  *fingerprint
	// bound maps each field reference that the id reads to its column, or to "" if it has none.
	bound map[string]string
	key   []string
	// replaces is true if a row took the place of an earlier one with its id.
	replaces bool
}

// readID finds the id's fingerprint. Its columns are bound once the document's are known.
func (s *settings) readID(j *job.Job, q *projection, replaces bool) {
	at := s.at("document_id")
	text := s.text("document_id")
	if text == "" {
		s.blockf(at, "there is no document_id, so the server made up an id for each document, "+
			"and no job can find those again; %s", freshStart)
		return
	}
	id := &identity{at: at, value: s.sprintf(text), bound: map[string]string{}, replaces: replaces}
	for _, p := range flattened(id.value) {
		switch {
		case p.value.kind != hashKind:
		case id.hash != nil && id.hash != p.value.hash:
			s.blockf(at, "an id made of two fingerprints cannot be reproduced; %s", freshStart)
		default:
			id.hash = p.value.hash
		}
	}
	j.ID = &job.ID{Logstash: &job.LogstashID{}}
	q.id = id
	if id.hash != nil {
		*j.ID.Logstash = id.hash.options
	}
}

// nameKey names the variable for the fingerprint's key, if it has one, after the job's index.
func (im *importer) nameKey(j *job.Job, q *projection) {
	if q.id == nil {
		return
	}
	if h := q.id.hash; h != nil && h.key.raw != "" && !strings.HasPrefix(h.options.Method, "MURMUR3") {
		j.ID.Logstash.KeyEnv = im.keyVariable(h.key, j.Index)
	}
}

// isBare reports whether the id is its fingerprint and nothing more.
func (id *identity) isBare() bool { return id.hash != nil && len(flattened(id.value)) == 1 }

// flattened lists a format's pieces, with the formats among them opened up.
func flattened(v *value) (parts []part) {
	if v.kind != formatKind {
		return []part{{value: v}}
	}
	for _, p := range v.parts {
		if p.value.kind == formatKind {
			parts = append(parts, flattened(p.value)...)
		} else {
			parts = append(parts, p)
		}
	}
	return parts
}

// bindID tells the id which column holds each field that it reads. Ids are made from columns in
// their own types, never from SQL's text for them, which is not Logstash's.
func (q *projection) bindID(j *job.Job) {
	if q.id == nil {
		return
	}
	id := j.ID.Logstash
	h := q.id.hash
	if h != nil {
		q.bindSources(id)
	}
	if !q.id.isBare() {
		id.DocumentID = q.formatOf(q.id.value, id)
	}
	fromColumns := len(q.id.key) > 0
	// One id in two indices was two documents.
	for _, name := range q.indexedBy {
		if !slices.Contains(q.id.key, name) {
			q.id.key = append(q.id.key, name)
		}
	}
	// chooseLatest needs the key. It may add a column, which withhold must then keep out of the fingerprint.
	if q.id.replaces {
		q.chooseLatest(j)
	}
	if id.ConcatenateAllFields {
		q.withhold(h)
	}
	for reference, name := range q.id.bound {
		path := pathOf(reference)
		found := len(path) == 1 && q.fieldName(name) == path[0]
		if name == "" {
			found = !q.hasField(path[0])
		}
		if !found {
			put(&id.Columns, reference, name)
		}
	}
	switch unsure := q.open && h != nil && (id.ConcatenateAllFields || (len(h.sources) > 1 && len(q.indexedBy) == 0)); {
	case unsure: // the key is left to the run, which can see the columns behind the *
	case !fromColumns && len(q.of(blocker)) == 0:
		q.blockf(q.id.at, "the id is made from no column, "+
			"so every row had the same one (fields are in lower case by default); %s", freshStart)
	default:
		j.Key = q.id.key
	}
}

func (q *projection) bindSources(id *job.LogstashID) {
	h := q.id.hash
	alone := !id.ConcatenateSources && !id.ConcatenateAllFields
	// Only MURMUR3 of a single source hashes an integer's bytes. Otherwise a conversion to string left the hash the same.
	hashesBytes := alone && strings.HasPrefix(id.Method, "MURMUR3")
	for _, source := range h.sources {
		v := source.value
		for v != nil && v.unconverted != nil && !hashesBytes {
			v = v.unconverted
		}
		switch {
		case v == nil:
			q.notef(h.at, "no field is called %s, so it adds nothing to the fingerprint, as in Logstash", source.name)
			q.bind(source.name, "")
		case v.kind == constantKind || v.kind == formatKind:
			put(&id.AddField, source.name, q.formatOf(v, nil))
		default:
			if alone && !q.open {
				q.id.key = nil // the last source wins
			}
			q.bindValue(source.name, v)
		}
	}
}

// formatOf writes a value as a sprintf format over columns. Only a document_id may hold the fingerprint.
func (q *projection) formatOf(v *value, id *job.LogstashID) string {
	var text strings.Builder
	for _, p := range flattened(v) {
		for p.value.unconverted != nil {
			p.value = p.value.unconverted
		}
		switch {
		case p.value.kind == constantKind:
			text.WriteString(*p.value.known)
			for _, piece := range logstash.Pieces(*p.value.known) {
				if piece.Field != "" {
					q.notef(q.id.at, "no field is called %s, so ids hold the text %s, as in Logstash", piece.Field, piece.Text)
					q.bind(piece.Field, "")
				}
			}
		case p.value.kind == hashKind && id != nil:
			if id.Target == "" {
				id.Target = p.name
			}
			fmt.Fprintf(&text, "%%{%s}", id.Target)
		default:
			fmt.Fprintf(&text, "%%{%s}", p.name)
			q.bindValue(p.name, p.value)
		}
	}
	return text.String()
}

func (q *projection) bindValue(reference string, v *value) {
	switch {
	case v.opaque != "":
		q.blockf(q.id.at, "the id is made from %s, which is %s and cannot be reproduced; %s", reference, v.opaque, freshStart)
		return
	case v.kind == objectKind:
		q.blockf(q.id.at, "the id is made from the object %s, whose text cannot be reproduced; %s", reference, freshStart)
		return
	case v.kind == choiceKind:
		q.blockf(q.id.at, "the id is made from %s, which a condition decides; "+
			"select it with CASE in the statement, and import again", reference)
		return
	case v.kind == jsonKind:
		v = v.computed(sqlKind, textType, "¶")
	}
	path := pathOf(reference)
	name := q.columnFor(v, path[len(path)-1])
	q.bind(reference, name)
	if !slices.Contains(q.id.key, name) {
		q.id.key = append(q.id.key, name)
	}
}

func (q *projection) bind(reference, column string) {
	if old, ok := q.id.bound[reference]; ok && old != column {
		q.blockf(q.id.at, "the id reads %s both before and after a filter changes it; "+
			"copy the field to another name first, and import again", reference)
	}
	q.id.bound[reference] = column
}

// withhold keeps out of a fingerprint of all fields the columns that were not fields when the filter ran.
func (q *projection) withhold(h *fingerprint) {
	names := slices.Concat(h.withheld, sortedKeys(q.id.bound))
	for _, c := range q.items {
		names = append(names, q.fieldName(c.name))
	}
	for _, name := range names {
		wasBehindStar := q.mayHide(name) && !slices.Contains(h.withheld, name) && !q.computes(name)
		if indexOf(h.sources, name) < 0 && !wasBehindStar {
			q.bind(name, "")
		}
	}
}

// keyVariable names the variable for a fingerprint's key.
func (im *importer) keyVariable(key setting, index string) string {
	taken := names{}
	for _, secret := range im.secrets {
		if secret.raw == key.raw {
			return secret.Name
		}
		taken.claim(secret.Name, "_")
	}
	im.secrets = append(im.secrets, key.variable(taken.claim(job.SecretPrefix+variableName(index+"_KEY"), "_")))
	return im.secrets[len(im.secrets)-1].Name
}

func put(m *map[string]string, key, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
