package job

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// node is a JSON value that knows its file. It keeps order, digits and names that are given twice, so that the
// decoder sees what was written. Jobs share the nodes of their defaults, so none is changed once it is made.
type node struct {
	kind jsontext.Kind
	// raw is the JSON of a single value.
	raw jsontext.Value
	// members are those of an object, or a list's items under their positions.
	members []member
	from    *layer
}

type member struct {
	// written is the name before vars were filled in.
	name, written string
	value         *node
}

// parseNode reads JSON that checkJSON has accepted.
func parseNode(data jsontext.Value, from *layer) *node {
	return nextNode(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)), from)
}

func nextNode(decoder *jsontext.Decoder, from *layer) *node {
	n := &node{kind: decoder.PeekKind(), from: from}
	if !n.isNested() {
		raw, _ := decoder.ReadValue()
		n.raw = raw.Clone()
		return n
	}
	_, _ = decoder.ReadToken()
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		name := strconv.Itoa(len(n.members))
		if n.kind == '{' {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		n.members = append(n.members, member{name, name, nextNode(decoder, from)})
	}
	_, _ = decoder.ReadToken()
	return n
}

func (n *node) isNested() bool { return n.kind == '{' || n.kind == '[' }

// text returns a single value as it was written, without quotes.
func (n *node) text() (text string) {
	if n.kind != '"' {
		return string(n.raw)
	}
	_ = json.Unmarshal(n.raw, &text) // the syntax has been checked
	return text
}

// with returns a copy that has other members.
func (n *node) with(members []member) *node {
	return &node{kind: n.kind, members: members, from: n.from}
}

// without returns a copy that lacks some members.
func (n *node) without(drop func(member) bool) *node {
	return n.with(slices.DeleteFunc(slices.Clone(n.members), drop))
}

func (n *node) appendJSON(dst []byte) []byte {
	if !n.isNested() {
		return append(dst, n.raw...)
	}
	dst = append(dst, byte(n.kind))
	for i, m := range n.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.kind == '{' {
			dst = append(appendQuoted(dst, m.name), ':')
		}
		dst = m.value.appendJSON(dst)
	}
	if n.kind == '{' {
		return append(dst, '}')
	}
	return append(dst, ']')
}

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // files and vars are refused unless they are UTF-8
	return dst
}

// origin returns the file that gave a field, or else the nearest value around it, and its path as written there.
func (n *node) origin(field string) (from *layer, written string) {
	rest := foldName(field) + "."
	for {
		at := slices.IndexFunc(n.members, func(m member) bool { return strings.HasPrefix(rest, foldName(m.name)+".") })
		if field == "" || at < 0 {
			return n.from, written
		}
		m := n.members[at]
		rest = strings.TrimPrefix(rest, foldName(m.name)+".")
		written = below(written, m.written)
		n = m.value
	}
}

// hasFields reports whether an object's names are those of a job's fields, and not of the user's choosing.
func hasFields(t reflect.Type) bool { return t != nil && t.Kind() == reflect.Struct }

// memberTypes returns a function that gives the type which a member is decoded into. It gives nil for one that no
// field describes, as within mappings.
func memberTypes(t reflect.Type) func(name string) reflect.Type {
	if t != nil && t.Kind() == reflect.Slice && hasFields(t.Elem()) {
		return func(string) reflect.Type { return t.Elem() }
	}
	var types map[string]reflect.Type
	if hasFields(t) {
		types = map[string]reflect.Type{}
		for _, field := range fieldsOf(t) {
			if field.Type.Kind() == reflect.Pointer {
				field.Type = field.Type.Elem()
			}
			types[foldName(field.Name)] = field.Type
		}
	}
	return func(name string) reflect.Type { return types[foldName(name)] }
}
