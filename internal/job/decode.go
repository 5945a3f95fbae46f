package job

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"slices"
	"strings"

	"trino2es/internal/tree"
)

var (
	errEmpty    = Mistakef("", "is empty; a job needs query, key and index")
	errNoObject = Mistakef("", "a job is an object with the fields name, query, key and index")
)

// FromJSON reads and validates a job. Its errors are *Mistake.
func FromJSON(data []byte) (Job, error) {
	j, err := decode(data)
	if err == nil {
		err = j.Validate()
	}
	return j, shorten(err)
}

func decode(data []byte) (Job, error) {
	var j Job
	if len(bytes.TrimSpace(data)) == 0 {
		return j, errEmpty
	}
	if err := Decode(data, &j); err != nil {
		return j, err
	}
	return j, j.checkSizes()
}

// Decode reads JSON that a person wrote into a struct, and names the field of any *Mistake in it.
func Decode(data []byte, into any, options ...json.Options) error {
	if err := checkJSON(data); err != nil {
		return err
	}
	return asMistake(unmarshal(data, into, options...))
}

func checkJSON(data []byte) error {
	if len(data) > maxJSONBytes {
		return Mistakef("", "is %d bytes of JSON; the limit is %d", len(data), maxJSONBytes)
	}
	return inField("", tree.CheckJSON(data, nil))
}

// decodeOptions refuse an unknown field, and take a known one however people spell its name or value.
var decodeOptions = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.MatchCaseInsensitiveNames(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(decodeBool),
		json.UnmarshalFunc(decodeWhole[int]),
		json.UnmarshalFunc(decodeWhole[int64]),
	)),
)

func unmarshal(data []byte, into any, options ...json.Options) error {
	return json.Unmarshal(data, into, json.JoinOptions(options...), decodeOptions)
}

// asMistake puts the decoder's error in the user's words.
func asMistake(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return shorten(explain(fieldPath(semantic.JSONPointer), semantic))
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := fieldPath(syntactic.JSONPointer)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return Mistakef(field, "is given twice; keep one")
		}
		return shorten(inField(field, syntactic.Err))
	}
	return err
}

func notAField(field, name string, of reflect.Type) error {
	if of == reflect.TypeFor[Job]() && foldName(name) == varsField {
		return Mistakef(field, "is filled in by the command line, never by a worker; give the finished job, "+
			"as `trino2es schedule-command` does")
	}
	known := fieldNames(of)
	if hint := Suggest(name, known); hint != "" {
		return Mistakef(field, "is not a field%s", hint)
	}
	return Mistakef(field, "is not a field; the fields here are %s", strings.Join(known, ", "))
}

// decodeBool also takes the words that older YAML reads as booleans.
func decodeBool(data []byte, value *bool) error {
	switch strings.ToLower(strings.Trim(string(data), `"`)) {
	case "true", "yes", "on":
		*value = true
	case "false", "no", "off", "null":
		*value = false
	default:
		return errors.New("must be true or false")
	}
	return nil
}

// decodeWhole also takes digits in quotes, as templates write them.
func decodeWhole[T int | int64](data []byte, value *T) error {
	if json.Unmarshal(bytes.Trim(data, `"`), value) != nil {
		return errors.New("must be a whole number")
	}
	return nil
}

func explain(field string, err *json.SemanticError) error {
	if errors.Is(err, json.ErrUnknownName) {
		return notAField(field, err.JSONPointer.LastToken(), err.GoType)
	}
	switch kind := err.GoType.Kind(); {
	case field == "":
		return errNoObject
	case err.Err != nil:
		return Mistakef(field, "%v", err.Err)
	case kind == reflect.Struct:
		return Mistakef(field, "must be an object with the fields %s", strings.Join(fieldNames(err.GoType), ", "))
	case kind == reflect.Map:
		return Mistakef(field, "must be an object, such as {old: new}")
	case kind == reflect.Slice:
		return Mistakef(field, "must be a list")
	default:
		return Mistakef(field, "must be text; put it in quotes")
	}
}

func fieldPath(pointer jsontext.Pointer) string {
	return strings.Join(slices.Collect(pointer.Tokens()), ".")
}

func below(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// fieldsOf returns the fields of a struct that a job file can set, each under its name there.
func fieldsOf(t reflect.Type) (fields []reflect.StructField) {
	for _, field := range reflect.VisibleFields(t) {
		field.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		isListed := slices.ContainsFunc(fields, func(other reflect.StructField) bool { return other.Name == field.Name })
		if field.Name != "" && !isListed {
			fields = append(fields, field)
		}
	}
	return fields
}

func fieldNames(t reflect.Type) (names []string) {
	for _, field := range fieldsOf(t) {
		names = append(names, field.Name)
	}
	return names
}
