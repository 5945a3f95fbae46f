package document

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spaolacci/murmur3"

	"trino2es/internal/job"
	"trino2es/internal/logstash"
	"trino2es/internal/sqltype"
)

// maxIDBytes is Elasticsearch's limit. One longer id would make it refuse the whole request.
const maxIDBytes = 512

// These bytes never occur in UTF-8, so no two keys are encoded alike.
const (
	endOfValue  = 0xFF
	nullValue   = 0xFE
	openNested  = 0xFD
	closeNested = 0xFC
)

var templateToken = regexp.MustCompile(`\{\{|\}\}|\{[^{}]+\}|[{}]|[^{}]+`)

// templatePart is a column's value, or text when column is negative.
type templatePart struct {
	text   string
	column int
}

func (e *Encoder) prepareIDs() (err error) {
	switch id := e.job.ID; {
	case id == nil:
		return nil
	case id.Logstash != nil:
		if e.logstashIDs, err = logstash.NewIDs(e.job, e.columns, e.secret); err != nil || len(e.key) > 0 {
			return err
		}
		e.job.Key = e.logstashIDs.Key()
		return e.findKey()
	}
	for _, token := range templateToken.FindAllString(e.job.ID.Template, -1) {
		part := templatePart{token, -1}
		switch {
		case token == "{{" || token == "}}":
			part.text = token[:1]
		case token == "{" || token == "}":
			return job.Mistakef("id.template", "has a stray %s; put a column's name in braces, or double a brace to keep it", token)
		case token[0] == '{':
			if part.column, err = FindColumn(e.columns, "id.template", token[1:len(token)-1]); err != nil {
				return err
			}
		}
		e.template = append(e.template, part)
	}
	if !slices.ContainsFunc(e.template, func(p templatePart) bool { return p.column >= 0 }) {
		return job.Mistakef("id.template", "names no column, so every row would have the same id; write it like \"{%s}\"", e.job.Key[0])
	}
	return nil
}

// HasCustomIDs reports whether ids are not the default ones, so that two keys may share one.
func (e *Encoder) HasCustomIDs() bool { return e.job.ID != nil }

// LogstashIDs returns the job's Logstash ids, or nil.
func (e *Encoder) LogstashIDs() *logstash.IDs { return e.logstashIDs }

// IDsFollowKey reports whether a row's key is enough to give its id.
func (e *Encoder) IDsFollowKey() bool {
	return !slices.ContainsFunc(e.template, func(p templatePart) bool { return p.column >= 0 && !slices.Contains(e.key, p.column) })
}

// Warnings says what is allowed but risky about the job's ids.
func (e *Encoder) Warnings() []string {
	if e.logstashIDs != nil {
		return e.logstashIDs.Warnings()
	}
	if !e.IDsFollowKey() {
		return []string{"id.template uses a column outside the key: when its value changes the row gets a second document, and only delete_missing removes the first"}
	}
	return nil
}

// AppendID writes a row's id. An error says why the row can have none.
func (e *Encoder) AppendID(dst []byte, values []any) (_ []byte, err error) {
	start := len(dst)
	switch {
	case e.logstashIDs != nil:
		if dst, err = e.logstashIDs.Append(dst, values); err != nil {
			return dst, err
		}
	case e.template != nil:
		w := writer{buf: dst, zone: e.zone}
		for _, part := range e.template {
			if part.column < 0 {
				w.buf = append(w.buf, part.text...)
			} else {
				w.text(&e.columns[part.column].Type, values[part.column])
			}
		}
		dst = w.buf
	default:
		return e.appendKeyID(dst, values), nil
	}
	switch size := len(dst) - start; {
	case size == 0:
		return dst, errors.New("its id is empty")
	case size > maxIDBytes:
		return dst, fmt.Errorf("its id is %d bytes long; the limit is %d", size, maxIDBytes)
	}
	return dst, nil
}

// appendKeyID writes the default id. Elasticsearch stores URL-safe base64 as the 16 bytes that it stands for.
func (e *Encoder) appendKeyID(dst []byte, values []any) []byte {
	start := len(dst)
	for _, i := range e.key {
		dst = appendKeyValue(dst, &e.columns[i].Type, values[i])
	}
	first, second := murmur3.Sum128(dst[start:])
	var sum [16]byte
	binary.LittleEndian.PutUint64(sum[:8], first)
	binary.LittleEndian.PutUint64(sum[8:], second)
	return base64.RawURLEncoding.AppendEncode(dst[:start], sum[:])
}

// appendKeyValue leaves out zones and declared digits, so that changing them keeps the ids.
func appendKeyValue(dst []byte, t *sqltype.Type, value any) []byte {
	switch value := value.(type) {
	case nil:
		dst = append(dst, nullValue)
	case string:
		if t.Kind == sqltype.Decimal || t.Kind == sqltype.Timestamp || t.Kind == sqltype.TimestampTZ {
			value = trimFraction(value)
		}
		dst = append(dst, value...)
	case []any:
		dst = append(appendKeyMembers(append(dst, openNested), t, value), closeNested)
	default:
		w := writer{buf: dst}
		w.text(t, value)
		dst = w.buf
	}
	return append(dst, endOfValue)
}

func appendKeyMembers(dst []byte, t *sqltype.Type, members []any) []byte {
	switch t.Kind {
	case sqltype.Array:
		for _, member := range members {
			dst = appendKeyValue(dst, t.Element, member)
		}
	case sqltype.Row:
		for i, member := range members {
			dst = appendKeyValue(dst, &t.Fields[i].Type, member)
		}
	default:
		for _, entry := range sortedEntries(members, func(key any) []byte { return appendKeyValue(nil, t.Key, key) }) {
			dst = appendKeyValue(append(dst, entry.name...), t.Element, entry.value)
		}
	}
	return dst
}

// secretDigest changes with the HMAC key. It is too short to test guesses of the key against.
func (e *Encoder) secretDigest() string {
	sum := sha256.Sum256([]byte(e.secret))
	return fmt.Sprintf("%x", sum[:2])
}
