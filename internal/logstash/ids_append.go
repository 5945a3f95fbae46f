package logstash

import (
	"errors"

	"trino2es/internal/sqltype"
)

// Append writes the id of a row. Only the key's values are read. An error rejects the row.
func (ids *IDs) Append(dst []byte, values []any) ([]byte, error) {
	out, err := ids.appendFormat(dst, ids.template, values)
	switch {
	case err != nil:
		return dst, err
	case len(out) == len(dst):
		return dst, errors.New("its id is empty")
	}
	return out, nil
}

func (ids *IDs) appendFormat(dst []byte, format []part, values []any) (_ []byte, err error) {
	for _, p := range format {
		switch {
		case p.column == theFingerprint:
			dst, err = ids.appendFingerprint(dst, values)
		case p.column == noColumn || values[p.column] == nil:
			dst = append(dst, p.text...)
		default:
			dst, err = ids.runtime.appendText(dst, &ids.columns[p.column].Type, values[p.column], sprintfStyle)
		}
		if err != nil {
			break
		}
	}
	return dst, err
}

func (ids *IDs) appendFingerprint(dst []byte, values []any) (_ []byte, err error) {
	if column := ids.sources[0].column; !ids.concatenate && column != noColumn {
		t := &ids.columns[column].Type
		value := values[column]
		if elements, ok := value.([]any); ok && t.Kind == sqltype.Array {
			appendElement := func(dst []byte, element any) ([]byte, error) { return ids.appendAlone(dst, t.Element, element) }
			return appendJoined(dst, elements, ",", appendElement)
		}
		return ids.appendAlone(dst, t, value)
	}
	start := len(dst)
	for _, s := range ids.sources {
		if ids.concatenate {
			dst = append(append(append(dst, '|'), s.name...), '|')
		}
		if s.column == noColumn {
			dst, err = ids.appendFormat(dst, s.format, values)
		} else {
			dst, err = ids.runtime.appendText(dst, &ids.columns[s.column].Type, values[s.column], fingerprintStyle)
		}
		if err != nil {
			return dst, err
		}
	}
	if ids.concatenate {
		dst = append(dst, '|')
	}
	return ids.digester.replace(dst, start), nil
}

func (ids *IDs) appendAlone(dst []byte, t *sqltype.Type, value any) ([]byte, error) {
	start := len(dst)
	if n, ok := value.(int64); ok {
		return ids.digester.replace(ids.digester.appendInteger(dst, n), start), nil
	}
	dst, err := ids.runtime.appendText(dst, t, value, fingerprintStyle)
	return ids.digester.replace(dst, start), err
}
