package document

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/job"
	"trino2es/internal/registry"
	"trino2es/internal/sqltype"
)

// Getter returns a key's value in a table. With a registry.Unreadable, it returns the value as it is stored.
type Getter func(key []byte) (value []byte, found bool, err error)

type lookup struct {
	job.Lookup
	column int
	label  []byte
	get    Getter
}

// Lookups copies values from tables into documents.
type Lookups struct {
	columns []sqltype.Column
	zone    *time.Location
	all     []lookup
	// writesNull is set for a job with merge: a missing entry is written as null, as a field left out would keep its
	// old value.
	writesNull bool
}

func newLookups(j job.Job, columns []sqltype.Column, zone *time.Location, fields []string) (*Lookups, error) {
	ls := &Lookups{columns: columns, zone: zone, writesNull: j.Merge}
	taken := slices.Clone(fields)
	for _, l := range j.Lookups {
		column, err := FindColumn(columns, "lookups", l.Column)
		if err != nil {
			return nil, err
		}
		if isReserved(l.Into) || slices.Contains(taken, l.Into) {
			return nil, job.Mistakef("lookups", "the field name %q is taken; give into another", l.Into)
		}
		taken = append(taken, l.Into)
		ls.all = append(ls.all, lookup{Lookup: l, column: column, label: label(l.Into)})
	}
	return ls, nil
}

// Use gives the job's i-th lookup its table. Every lookup needs one before a row is encoded.
func (ls *Lookups) Use(i int, get Getter) { ls.all[i].get = get }

// HasBinaryKeys reports whether the job's i-th lookup is by a varbinary, which is a key's own bytes.
func (ls *Lookups) HasBinaryKeys(i int) bool {
	return ls.columns[ls.all[i].column].Type.Kind == sqltype.Varbinary
}

// Exist reports whether the job has any lookup.
func (ls *Lookups) Exist() bool { return len(ls.all) > 0 }

// write writes the looked-up fields, and returns a token for each entry that they depend on.
func (ls *Lookups) write(w *writer, values []any, d *Document) (tokens []string, err error) {
	for i, l := range ls.all {
		var value []byte
		found := false
		var unread registry.Unreadable
		if values[l.column] != nil {
			key := ls.key(l.column, values[l.column])
			value, found, err = l.get(key)
			if err != nil && !errors.As(err, &unread) {
				return nil, err
			}
			tokens = append(tokens, token(i, key, value, found))
		}
		switch {
		case !found && ls.writesNull:
			w.buf = append(append(w.buf, l.label...), "null,"...)
		case !found:
		case unread != "":
			d.Refusal = fmt.Sprintf("its value in the topic %s fits no Avro or JSON schema that the registry has: %s", l.Topic, unread)
		case l.IsJSON():
			compact, err := jsontext.AppendFormat(nil, value)
			if err != nil {
				d.Refusal = fmt.Sprintf("its value in the topic %s is not JSON: %v", l.Topic, err)
				continue
			}
			w.buf = append(append(append(w.buf, l.label...), compact...), ',')
		case !utf8.Valid(value):
			d.Refusal = fmt.Sprintf("its value in the topic %s is not UTF-8 text", l.Topic)
		default:
			w.buf = append(appendString(append(w.buf, l.label...), value), ',')
		}
	}
	if len(tokens) > 0 {
		// 53 bits pass unharmed through tools that read JSON numbers as doubles.
		d.Lookups = int64(xxhash.Sum64String(strings.Join(tokens, " ")) >> 11)
	}
	return tokens, nil
}

func (ls *Lookups) key(column int, value any) []byte {
	if raw, ok := value.([]byte); ok {
		return raw
	}
	w := writer{zone: ls.zone}
	w.text(&ls.columns[column].Type, value)
	return w.buf
}

// token names a lookup, what it found, and the key: enough to tell later whether it still holds.
func token(lookup int, key, value []byte, found bool) string {
	digest := ""
	if found {
		digest = strconv.FormatUint(xxhash.Sum64(value), 36)
	}
	return strconv.Itoa(lookup) + ":" + digest + ":" + base64.RawURLEncoding.EncodeToString(key)
}

// IsStale reports whether the entry behind a document's token has changed since.
func (ls *Lookups) IsStale(stored string) (bool, error) {
	parts := strings.Split(stored, ":")
	i, err := strconv.Atoi(parts[0])
	if err != nil || i < 0 || i >= len(ls.all) || len(parts) != 3 {
		return true, nil
	}
	key, err := base64.RawURLEncoding.DecodeString(parts[2])
	if err != nil {
		return true, nil
	}
	value, found, err := ls.all[i].get(key)
	if errors.As(err, new(registry.Unreadable)) {
		err = nil // the row is rejected when it is read
	}
	return token(i, key, value, found) != stored, err
}
