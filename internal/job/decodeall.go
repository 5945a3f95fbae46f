package job

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
)

// decodeAll reads as much of a job as it can from JSON that checkJSON has accepted, and returns every mistake.
// The decoder stops at the first, so that one is cut out of the text and the decoder runs again.
func decodeAll(data jsontext.Value) (j content, mistakes []error, unread fieldSet) {
	data = data.Clone()
	for len(mistakes) <= maxMistakes {
		j = content{}
		err := unmarshal(data, &j)
		if err == nil {
			return j, mistakes, unread
		}
		mistakes = append(mistakes, asMistake(err))

		semantic, _ := errors.AsType[*json.SemanticError](err)
		syntactic, _ := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName) && syntactic != nil:
			data = removeMember(data, int(syntactic.ByteOffset))
		case semantic == nil:
			return j, mistakes, fieldSet{wholeJob}
		case errors.Is(err, json.ErrUnknownName):
			data = removeMember(data, int(semantic.ByteOffset))
			if meant := closest(semantic.JSONPointer.LastToken(), fieldNames(semantic.GoType)); meant != "" {
				unread = append(unread, below(fieldPath(semantic.JSONPointer.Parent()), meant))
			}
		default:
			// A null keeps the positions of a list's other items.
			start := int(semantic.ByteOffset)
			data = slices.Replace(data, start, valueEnd(data, start), []byte("null")...)
			unread = append(unread, fieldPath(semantic.JSONPointer))
		}
	}
	return j, mistakes, fieldSet{wholeJob}
}

// removeMember cuts out the member whose name begins at start, with the comma that sets it apart.
func removeMember(data []byte, start int) []byte {
	nameEnd := valueEnd(data, start)
	colon := nameEnd + bytes.IndexByte(data[nameEnd:], ':')
	before := bytes.TrimSpace(data[:start])
	after := bytes.TrimSpace(data[valueEnd(data, colon+1):])
	before, hadComma := bytes.CutSuffix(before, []byte(","))
	if !hadComma {
		after = bytes.TrimPrefix(after, []byte(","))
	}
	return append(before, after...)
}

// valueEnd returns the offset just past the value that begins at start.
func valueEnd(data []byte, start int) int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data[start:]), jsontext.AllowDuplicateNames(true))
	_ = decoder.SkipValue() // the syntax has been checked
	return start + int(decoder.InputOffset())
}

// fieldSet holds the paths of fields, such as those that could not be read and so must not be reported again as missing.
type fieldSet []string

// wholeJob is the path that holds every field.
const wholeJob = ""

// overlaps reports whether a field is, holds or is part of one in the set.
func (s fieldSet) overlaps(field string) bool {
	holds := func(outer, inner string) bool {
		return outer == wholeJob || strings.HasPrefix(foldName(inner)+".", foldName(outer)+".")
	}
	return slices.ContainsFunc(s, func(other string) bool { return holds(other, field) || holds(field, other) })
}

var dropDelimiters = strings.NewReplacer("_", "", "-", "")

// foldName returns a name as the decoder matches it: page_by, pageBy and Page-By are one field.
func foldName(name string) string { return strings.ToLower(dropDelimiters.Replace(name)) }
