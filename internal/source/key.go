package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// Key is one value of a relation's key, whether or not a row has it.
type Key struct {
	// Row has the key's hash and its columns. The others are NULL.
	Row Row
	// conditions compare the bare columns with constants, which is what Trino can push down.
	// Without any, the key is looked for by its hash.
	conditions []string
}

// KeyOf returns the key of a row that has been read. Trino must read the whole query to find its rows.
func KeyOf(row Row) Key { return Key{Row: Row{Key: row.Key, Values: slices.Clone(row.Values)}} }

// keyText is equal for rows that have the same key.
func (s Shape) keyText(row Row) (text string) {
	for _, column := range s.Key {
		text += fmt.Sprintf("%#v,", row.Values[sqltype.Find(s.Columns, column.Name)])
	}
	return text
}

// narrowTo returns the conditions that find a key's rows, and keeps the rows of other keys from each.
func (r *Relation) narrowTo(key Key, each func(Row) error) (conditions []string, _ func(Row) error) {
	if len(key.conditions) > 0 {
		return key.conditions, each
	}
	wanted := r.shape.keyText(key.Row)
	return []string{fmt.Sprintf("%s = %d", r.keyHash, key.Row.Key)}, func(row Row) error {
		if r.shape.keyText(row) != wanted {
			return nil
		}
		return each(row)
	}
}

// Key reads what a person typed for each of the key's columns, with nil for NULL. It reads no table.
// Bytes are typed in base64 and nested values in JSON, as documents have them.
func (r *Relation) Key(ctx context.Context, typed []*string) (key Key, err error) {
	selected := []string{"false AS " + deletedColumn, "0 AS " + unmetColumn}
	for i, column := range r.shape.Key {
		name := quoteName(column.Name)
		value, err := r.typedSQL(ctx, column, typed[i])
		if err != nil {
			return key, keyMistake(err)
		}
		condition := name + " = " + value
		switch kind := column.Type.Kind; {
		case typed[i] == nil:
			condition = name + " IS NULL"
		case kind.IsNested(): // Trino 434 fails to compare one that holds a NULL
			condition = digest(name, column.Type, "", 0) + " = " + digest(value, column.Type, "", 0)
		case kind == sqltype.Real || kind == sqltype.Double: // these can be NaN
			condition = name + " IS NOT DISTINCT FROM " + value
		}
		selected = append(selected, value+" AS "+name)
		key.conditions = append(key.conditions, condition)
	}
	from := "FROM (SELECT " + strings.Join(selected, ", ") + ")"
	err = r.read(ctx, rowQuery{from: from, keysOnly: true}, func(row Row) error {
		key.Row = row
		return nil
	})
	return key, keyMistake(err)
}

func (r *Relation) typedSQL(ctx context.Context, column sqltype.Column, typed *string) (string, error) {
	switch t := column.Type; {
	case typed == nil:
		return fmt.Sprintf("CAST(NULL AS %s)", t), nil
	case t.Kind == sqltype.Varbinary:
		return "from_base64(" + sqltype.Quote(*typed) + ")", nil
	case t.Kind.IsNested() || t.Kind == sqltype.JSON || t.Kind == sqltype.Variant:
		return fmt.Sprintf("CAST(json_parse(%s) AS %s)", sqltype.Quote(*typed), t), nil
	case t.Kind.IsTemporal():
		bound, err := r.Bound(ctx, column, *typed)
		if err != nil {
			return "", err
		}
		return literal(*bound, t), nil
	}
	return literal(*typed, column.Type), nil
}

// keyMistake puts Trino's refusal of a typed value down to the person. Other errors stay as they are.
func keyMistake(err error) error {
	if mistake, ok := errors.AsType[*job.Mistake](err); ok {
		return job.Mistakef("", "--key: %s", mistake.Message)
	}
	if statement.Failed(err) && fault.IsPermanent(err) {
		return job.Mistakef("", "--key: a value is not of its column's type: %s", run.Clip(err.Error(), 500))
	}
	return err
}
