package document

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spaolacci/murmur3"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// maxIDBytes is Elasticsearch's limit. One longer id would make it refuse the whole request.
const maxIDBytes = 512

// keyIDBytes is the size of the hash that a default id stands for.
const keyIDBytes = 16

// These bytes never occur in UTF-8, so no two keys are encoded alike.
const (
	endOfValue  = 0xFF
	nullValue   = 0xFE
	openNested  = 0xFD
	closeNested = 0xFC
)

// templatePart is a column's value, or text when column is negative.
type templatePart struct {
	text   string
	column int
}

// IDScheme gives rows the ids that another program gave them.
type IDScheme interface {
	// Append writes a row's id. An error says why the row can have none.
	Append(dst []byte, values []any) ([]byte, error)
	// Key names the columns that the ids are made of. They are the key of a job that has none.
	Key() []string
	Warnings() []string
}

// IDs gives rows their ids: by a scheme, by a template, or else as the hash of the key.
type IDs struct {
	columns  []sqltype.Column
	zone     *time.Location
	key      []int
	scheme   IDScheme
	template []templatePart
}

func newIDs(j job.Job, columns []sqltype.Column, zone *time.Location, scheme IDScheme) (_ *IDs, err error) {
	ids := &IDs{columns: columns, zone: zone, scheme: scheme}
	if len(j.Key) == 0 && scheme != nil {
		j.Key = scheme.Key()
	}
	for _, name := range j.Key {
		i, err := FindColumn(columns, "key", name)
		if err != nil {
			return nil, err
		}
		ids.key = append(ids.key, i)
	}
	if j.ID != nil && j.ID.Template != "" {
		ids.template, err = parseTemplate(j, columns)
	}
	return ids, err
}

func parseTemplate(j job.Job, columns []sqltype.Column) (template []templatePart, err error) {
	pattern, err := job.ParsePattern("id.template", j.ID.Template)
	if err != nil {
		return nil, err
	}
	template = []templatePart{{pattern.Texts[0], -1}}
	for i, name := range pattern.Columns {
		column, err := FindColumn(columns, "id.template", name)
		if err != nil {
			return nil, err
		}
		template = append(template, templatePart{column: column}, templatePart{pattern.Texts[i+1], -1})
	}
	if len(pattern.Columns) == 0 {
		return nil, job.Mistakef("id.template", "names no column, so every row would have the same id; write it like \"{%s}\"", j.Key[0])
	}
	return template, nil
}

// AreCustom reports whether ids are not the default ones, so that two keys may share one.
func (ids *IDs) AreCustom() bool { return ids.scheme != nil || ids.template != nil }

// FollowKey reports whether a row's key is enough to give its id.
func (ids *IDs) FollowKey() bool {
	return !slices.ContainsFunc(ids.template, func(p templatePart) bool { return p.column >= 0 && !slices.Contains(ids.key, p.column) })
}

// KeysOf returns the keys, each as a person types it, that may give an id. complete means that no other key can.
func (ids *IDs) KeysOf(id string) (keys [][]*string, complete bool) {
	if !ids.AreCustom() {
		sum, err := base64.RawURLEncoding.DecodeString(id)
		return nil, err != nil || len(sum) != keyIDBytes
	}
	const textColumnText = 3
	if len(ids.template) != textColumnText || !slices.Equal(ids.key, []int{ids.template[1].column}) {
		return nil, false
	}
	if kind := ids.columns[ids.key[0]].Type.Kind; kind != sqltype.Varchar && !kind.IsInteger() {
		return nil, false
	}
	text, hasPrefix := strings.CutPrefix(id, ids.template[0].text)
	text, hasSuffix := strings.CutSuffix(text, ids.template[2].text)
	if !hasPrefix || !hasSuffix {
		return nil, true
	}
	if text == "null" {
		return [][]*string{{&text}, {nil}}, true
	}
	return [][]*string{{&text}}, true
}

// Warnings says what is allowed but risky about the job's ids.
func (ids *IDs) Warnings() []string {
	if ids.scheme != nil {
		return ids.scheme.Warnings()
	}
	if !ids.FollowKey() {
		return []string{"id.template uses a column outside the key: when its value changes the row gets a second document, " +
			"and the first stays unless the job deletes documents with no row"}
	}
	return nil
}

// Append writes a row's id. An error says why the row can have none.
func (ids *IDs) Append(dst []byte, values []any) (_ []byte, err error) {
	start := len(dst)
	switch {
	case ids.scheme != nil:
		if dst, err = ids.scheme.Append(dst, values); err != nil {
			return dst, err
		}
	case ids.template != nil:
		w := writer{buf: dst, zone: ids.zone}
		for _, part := range ids.template {
			if part.column < 0 {
				w.buf = append(w.buf, part.text...)
			} else {
				w.text(&ids.columns[part.column].Type, values[part.column])
			}
		}
		dst = w.buf
	default:
		return ids.appendKeyID(dst, values), nil
	}
	switch size := len(dst) - start; {
	case size == 0:
		return dst, errors.New("its id is empty")
	case size > maxIDBytes:
		return dst, fmt.Errorf("its id is %d bytes long; the limit is %d", size, maxIDBytes)
	}
	return dst, nil
}

// KeyID returns a row's Document.KeyID.
func (ids *IDs) KeyID(values []any) string { return string(ids.appendKeyID(nil, values)) }

// appendKeyID writes the default id. Elasticsearch stores URL-safe base64 as the 16 bytes that it stands for.
func (ids *IDs) appendKeyID(dst []byte, values []any) []byte {
	start := len(dst)
	for _, i := range ids.key {
		dst = appendKeyValue(dst, &ids.columns[i].Type, values[i])
	}
	first, second := murmur3.Sum128(dst[start:])
	var sum [keyIDBytes]byte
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
