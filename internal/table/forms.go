package table

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"

	"trino2es/internal/fault"
	"trino2es/internal/registry"
)

const otherForms = "have the producer write text, JSON, or Avro with the schema's id in front"

// Lookup returns a function that finds a key's decoded value. It fails on a topic with records that a lookup would
// pass over for their form alone. With binaryKeys, the keys asked for are the topic's own bytes.
// A value that the registry cannot read is returned as it is, with a registry.Unreadable.
func (v *View) Lookup(ctx context.Context, binaryKeys, asJSON bool) (func(key []byte) ([]byte, bool, error), error) {
	var compound []byte
	if !binaryKeys {
		var err error
		if compound, err = v.checkKeys(); err != nil {
			return nil, err
		}
	}
	return func(key []byte) ([]byte, bool, error) {
		value, found, err := v.GetDecoded(ctx, key, asJSON)
		if err == nil && registry.IsFramed(value) {
			err = v.registry.WhyUnread(v.valueSubject(), value)
		}
		if err == nil && !found && compound != nil && !isCompound(key) {
			err = fault.Permanentf("the keys of topic %q have several fields, as in %.200q, and the lookup's column "+
				"has one value; select a column with the whole key in that form", v.topic.name, compound)
		}
		return value, found, err
	}, nil
}

// checkKeys fails if the store has keys that no text matches. If the keys have several fields, it returns one of them.
func (v *View) checkKeys() (compound []byte, err error) {
	v.swap.RLock()
	defer v.swap.RUnlock()
	if failure := v.failure.Load(); failure != nil {
		return nil, *failure
	}
	search := keySearch{store: v.store}
	form := search.unreadable()
	framed := search.first([]byte{0, 0, 0, 0, 1}, []byte{1}, registry.IsFramed)
	glued := search.first([]byte{3}, []byte{4}, isGlued)
	// Text begins with no lower byte than a tab.
	text := search.first([]byte{'\t'}, nil, utf8.Valid)
	first := search.first(nil, nil, func([]byte) bool { return true })
	last := search.last()
	switch {
	case search.err != nil:
		return nil, v.storeFailed(search.err)
	case form != "":
		return nil, fault.Permanentf("topic %q has %s, which trino2es does not read; %s", v.topic.name, form, otherForms)
	case framed != nil:
		remedy := setRegistry
		if v.registry != nil {
			remedy = fmt.Sprintf("the registry has no Avro or JSON schema that reads them (%s), so check that it is the producers' own",
				v.registry.WhyUnread(v.keySubject(), framed))
		}
		return nil, fault.Permanentf("the keys of topic %q, such as %.40q, were written for a schema registry, "+
			"and no text matches them; %s", v.topic.name, framed, remedy)
	case glued != nil:
		return nil, v.refuseGlue("keys")
	case first != nil && text == nil:
		return nil, fault.Permanentf("the keys of topic %q are binary, such as %.40q, and no text matches them; "+
			"look them up by a varbinary column, such as to_big_endian_64(id)", v.topic.name, first)
	case isCompound(keyText(first)) && isCompound(keyText(last)):
		return keyText(first), nil
	}
	return nil, nil
}

// isGlued reports whether data begins as AWS Glue's serializers write it: version 3, a compression, and a UUID.
func isGlued(data []byte) bool {
	return len(data) >= 18 && data[0] == 3 && (data[1] == 0 || data[1] == 5)
}

func (v *View) refuseGlue(part string) error {
	return fault.Permanentf("the %s of topic %q were written for the AWS Glue Schema Registry, "+
		"which trino2es does not read; %s", part, v.topic.name, otherForms)
}

// keySearch finds keys that have values. It keeps the errors.
type keySearch struct {
	store *store
	err   error
}

// first returns the first matching key in from <= key < to, or nil. A nil to is no bound.
func (k *keySearch) first(from, to []byte, matches func(key []byte) bool) []byte {
	within := util.BytesPrefix([]byte{entryPrefix})
	within.Start = storedKey(nil, entryPrefix, from)
	if to != nil {
		within.Limit = storedKey(nil, entryPrefix, to)
	}
	keys := k.store.db.NewIterator(within, nil)
	defer keys.Release()
	for keys.Next() {
		if key := keys.Key()[1:]; !parseEntry(keys.Value()).tombstone && matches(key) {
			return notNull(key)
		}
	}
	k.err = errors.Join(k.err, keys.Error())
	return nil
}

func (k *keySearch) last() []byte {
	keys := k.store.db.NewIterator(util.BytesPrefix([]byte{entryPrefix}), nil)
	defer keys.Release()
	for more := keys.Last(); more; more = keys.Prev() {
		if !parseEntry(keys.Value()).tombstone {
			return notNull(keys.Key()[1:])
		}
	}
	k.err = errors.Join(k.err, keys.Error())
	return nil
}

// unreadable returns the form of a record that no lookup can use, unless each of those has been replaced or deleted.
func (k *keySearch) unreadable() string {
	notes := k.store.db.NewIterator(util.BytesPrefix([]byte{unreadablePrefix}), nil)
	defer notes.Release()
	if notes.Next() {
		return string(parseEntry(notes.Value()).value)
	}
	k.err = errors.Join(k.err, notes.Error())
	return ""
}

// validateForms returns an outdated error for a store that lacks aliases or notes, as it was filled before they were
// kept. The store has no headers, so this reads the topic, once.
func (v *View) validateForms(ctx context.Context, l layout) error {
	next := v.store.state
	if next.Annotated {
		return nil
	}
	for i, at := range next.Positions {
		for from := at.Start; from < at.Next; {
			c, err := v.topic.fetch(ctx, l, i, from)
			if err != nil {
				return err
			}
			if u := prepare(c, len(l.partitions)); len(u.aliases)+len(u.unreadable) > 0 {
				return outdated("it was stored without the forms of its keys")
			}
			if c.next == from {
				return outdated(fmt.Sprintf("partition %d gave nothing at offset %d", i, from))
			}
			from = c.next
		}
	}
	next.Annotated = true
	if err := v.store.commit(new(leveldb.Batch), next); err != nil {
		return v.storeFailed(err)
	}
	return nil
}
