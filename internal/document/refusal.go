package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// integerBits gives the width of each type of integer field.
var integerBits = map[string]int{"byte": 8, "short": 16, "integer": 32, "long": 64}

var (
	floatTypes = []string{"float", "double", "half_float", "scaled_float", "unsigned_long"}
	textTypes  = []string{"keyword", "text", "match_only_text", "wildcard", "constant_keyword", "search_as_you_type", "binary"}
	// objectTypes take nothing but objects.
	objectTypes = []string{"object", "nested", "flattened", "flat_object"}
	// pointText is "lat,lon", a geohash, or well-known text.
	pointText = regexp.MustCompile(`(?i)^\s*([-+.\de]+\s*,[-+.\de\s,]+|[0-9b-hjkmnp-z]*|POINT\s*\(.*\))\s*$`)
)

// Refusal says why an index with this mapping would reject a document, and what to do about it.
// It knows the common causes, and is empty on any doubt. lenient is the setting ignore_malformed.
func (m Mapping) Refusal(d *Document, lenient bool) string {
	if routing, _ := m["_routing"].(map[string]any); fmt.Sprint(routing["required"]) == "true" && len(d.Routing) == 0 {
		return "the mapping requires a routing value; name its column in routing"
	}
	for name, value := range membersInOrder(d.Row()) {
		if m.Find(name).Type() == "join" && len(d.Routing) == 0 && isChild(value) {
			return fmt.Sprintf("the join field %s makes it a child, which must be routed to its parent; "+
				"name the column with the parent's id in routing", name)
		}
	}
	return inspection{lenient: lenient}.object("", m, d.Row())
}

func isChild(join jsontext.Value) bool {
	parent := members(join)["parent"]
	return parent != nil && parent.Kind() != 'n'
}

// inspection holds what a field inherits from those around it.
type inspection struct{ strict, lenient bool }

func (in inspection) object(prefix string, mapping Mapping, object jsontext.Value) string {
	if dynamic := mapping["dynamic"]; dynamic != nil {
		in.strict = dynamic == "strict"
	}
	runtime, _ := mapping["runtime"].(map[string]any)
	for name, value := range membersInOrder(object) {
		field := mapping.Find(name)
		outer, rest, dotted := strings.Cut(name, ".")
		namesInnerField := dotted && field == nil && mapping.Find(outer) != nil
		if namesInnerField && mapping["subobjects"] == nil {
			name = outer
			field = mapping.Find(outer)
			value = slices.Concat([]byte("{"), label(rest), value, []byte("}"))
		}
		if field == nil && in.strict && runtime[name] == nil {
			return fmt.Sprintf("the mapping is dynamic: strict, and lacks %s%s; "+
				"leave that out of the query, map it in the index, or run `trino2es backfill --rebuild`", prefix, name)
		}
		if refusal := in.value(prefix+name, field, value); refusal != "" {
			return refusal
		}
	}
	return ""
}

func (in inspection) value(path string, field Mapping, value jsontext.Value) string {
	kind := value.Kind()
	fieldType := field.Type()
	if lenient, set := field["ignore_malformed"]; set {
		in.lenient = fmt.Sprint(lenient) == "true"
	}
	switch {
	case fieldType == "alias":
		return fmt.Sprintf("the field %s is mapped as an alias of %v, and cannot be written; "+
			"rename the column with AS", path, field["path"])
	case kind == '{' && fieldType == "date_range":
		bounds := map[string]Mapping{}
		for _, name := range rangeBounds {
			bounds[name] = boundOf(field)
		}
		return inspection{}.object(path+".", Object(bounds), value)
	case field == nil || kind == 'n' || fmt.Sprint(field["enabled"]) == "false":
		return ""
	case kind == '[':
		for _, element := range membersInOrder(value) {
			if fieldType == "geo_point" && element.Kind() == '0' { // [lon, lat]
				break
			}
			if refusal := in.value(path, field, element); refusal != "" {
				return refusal
			}
		}
		return ""
	case kind == '{' && (fieldType == "object" || fieldType == "nested"):
		return in.object(path+".", field, value)
	}
	advice := in.advice(field, value)
	if advice == "" {
		return ""
	}
	if format, ok := field["format"].(string); ok {
		fieldType += fmt.Sprintf(" with the format %q", format)
	}
	return fmt.Sprintf("the field %s is mapped as %s, which does not take %.60s; %s", path, fieldType, value, advice)
}

// advice says how to make a value suit a field. It is empty if the value does.
func (in inspection) advice(field Mapping, value jsontext.Value) string {
	fieldType := field.Type()
	isObject := value.Kind() == '{'
	text := string(value)
	_ = json.Unmarshal(value, &text) // unquotes a string; any other value keeps its JSON text
	takes, checked := takesText(field, text)
	switch {
	case slices.Contains(objectTypes, fieldType) && value.Kind() == '"' && jsontext.Value(text).IsValid():
		return "it is JSON in a varchar, so use json_parse in the query"
	case slices.Contains(objectTypes, fieldType) && !isObject:
		return "give it a row, a map or json, or rename the column with AS"
	case isObject && (checked || slices.Contains(textTypes, fieldType)):
		return "make text of it with json_format(CAST(x AS json)), rename the column with AS, or map it as an object"
	case in.lenient:
		return ""
	case fieldType == "geo_point" && !isPoint(value, text):
		return "give it ST_Point(lon, lat) or a row with the fields lat and lon, or map other shapes as geo_shape"
	case checked && !takes && isDate(field):
		return "make a date or a timestamp of it in the query, which is then written in the field's format"
	case checked && !takes:
		return "convert it in the query, or give the field another type in mappings"
	}
	return ""
}

// takesText reports whether a field can read a value. checked is false for the field types that it does not judge.
func takesText(field Mapping, text string) (takes, checked bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch fieldType := field.Type(); {
	case integerBits[fieldType] > 0:
		limit := math.Ldexp(1, integerBits[fieldType]-1)
		return text == "" || (err == nil && math.Abs(number) <= limit), true
	case slices.Contains(floatTypes, fieldType):
		return text == "" || err == nil, true
	case fieldType == "boolean":
		return text == "" || text == "true" || text == "false", true
	case fieldType == "ip":
		_, err := netip.ParseAddr(text)
		return err == nil, true
	case isDate(field):
		return slices.ContainsFunc(formatsOf(field), func(f dateFormat) bool { return f.reads == nil || f.reads.MatchString(text) }), true
	}
	return true, false
}

func isPoint(value jsontext.Value, text string) bool {
	if value.Kind() != '{' {
		return value.Kind() == '"' && pointText.MatchString(text)
	}
	fields := members(value)
	return (fields["lat"] != nil && fields["lon"] != nil && len(fields) == 2) || fields["coordinates"] != nil || fields["geohash"] != nil
}
