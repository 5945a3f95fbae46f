package observe

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"unicode/utf8"

	"trino2es/internal/changes"
	"trino2es/internal/decide"
	"trino2es/internal/rejects"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// rejectedRows are the rows that have dead letters, with their documents' ids if a run follows commits.
type rejectedRows struct {
	changes.Rejected
	ids []string
}

// placeRejected finds the rejected rows' values in the columns that their dead letters have: the key's, and page_by.
func (o *Observer) placeRejected(ctx context.Context) (rows rejectedRows, err error) {
	rows.Keys = o.Facts.Rejected
	if len(rows.Keys) == 0 || o.request.Job.Cursor != nil {
		return rows, nil
	}
	rows.Values = map[string]source.Values{}
	for _, column := range o.query.Searchable {
		rows.Values[column.Name] = source.Values{}
	}
	for letter, err := range o.Conn.DeadLetters().Places(ctx) {
		if err != nil {
			return rows, err
		}
		if len(rows.ids) == decide.MaxRejectedKeys {
			clear(rows.Values)
			break
		}
		rows.ids = append(rows.ids, letter.ID)
		for name, values := range rows.Values {
			value, isKnown := o.valueOf(letter, o.Conn.Column(name))
			switch {
			case !isKnown:
				delete(rows.Values, name)
				continue
			case value == nil:
				values.Null = true
			default:
				values.Listed = append(values.Listed, *value)
			}
			rows.Values[name] = values
		}
	}
	return rows, nil
}

// valueOf returns a rejected row's value in a column, which is nil for NULL, and reports whether its dead letter has that.
func (o *Observer) valueOf(letter rejects.Placed, column sqltype.Column) (value *string, isKnown bool) {
	if place := letter.Place; place != nil && strings.EqualFold(place.Column, column.Name) {
		return place.Value, true
	}
	var key map[string]jsontext.Value
	if json.Unmarshal([]byte(letter.Key), &key) != nil { // it was too long to keep
		return nil, false
	}
	// The key is written as a document has it, which for these types is as Trino writes them too.
	stored, kind := key[o.Conn.Encoder.Field(column.Name)], column.Type.Kind
	switch {
	case stored.Kind() == 'n':
		return nil, true
	case stored.Kind() == '0' && kind.IsInteger():
		return new(string(stored)), true
	case stored.Kind() == '"' && (kind == sqltype.Varchar || kind == sqltype.UUID):
		err := json.Unmarshal(stored, &value)
		return value, err == nil && !strings.ContainsRune(*value, utf8.RuneError)
	}
	return nil, false
}
