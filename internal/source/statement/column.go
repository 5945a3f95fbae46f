package statement

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strconv"

	"trino2es/internal/sqltype"
)

// MaxTypeDepth leaves a level for each map, within Elasticsearch's default limit of 20.
const MaxTypeDepth = 16

// Column is a column of a result, as Trino describes it.
type Column struct {
	Name      string    `json:"name"`
	Signature signature `json:"typeSignature"`
}

type signature struct {
	RawType   string `json:"rawType"`
	Arguments []struct {
		Kind  string         `json:"kind"`
		Value jsontext.Value `json:"value"`
	} `json:"arguments"`
}

// Type fails for a type that a document cannot hold. The error reads on from the column's name.
func (c Column) Type() (sqltype.Type, error) { return c.Signature.toType(0) }

func typesOf(columns []Column) ([]sqltype.Type, error) {
	types := make([]sqltype.Type, len(columns))
	for i, column := range columns {
		var err error
		if types[i], err = column.Type(); err != nil {
			return nil, fmt.Errorf("Trino sent rows that cannot be read: column %q %w", column.Name, err)
		}
	}
	return types, nil
}

func (s signature) toType(depth int) (sqltype.Type, error) {
	t := sqltype.Type{Kind: sqltype.Kind(s.RawType)}
	if depth > MaxTypeDepth {
		return t, fmt.Errorf("is nested deeper than the limit of %d levels", MaxTypeDepth)
	}
	var numbers []int
	var members []sqltype.Column
	for i, argument := range s.Arguments {
		if number, err := strconv.Atoi(string(argument.Value)); err == nil {
			numbers = append(numbers, number)
			continue
		}
		var member struct {
			signature
			FieldName struct {
				Name string `json:"name"`
			} `json:"fieldName"`
			FieldType *signature `json:"typeSignature"`
		}
		if err := json.Unmarshal(argument.Value, &member); err != nil {
			return t, fmt.Errorf("has a type that cannot be read: %w", err)
		}
		memberType, err := cmp.Or(member.FieldType, &member.signature).toType(depth + 1)
		if err != nil {
			return t, err
		}
		name := cmp.Or(member.FieldName.Name, "field"+strconv.Itoa(i))
		if sqltype.Find(members, name) >= 0 {
			return t, fmt.Errorf("has two fields named %q; cast it to a row with distinct names", name)
		}
		members = append(members, sqltype.Column{Name: name, Type: memberType})
	}
	numbers = append(numbers, 0, 0) // a precision or a scale that is not given is zero

	switch t.Kind {
	case sqltype.Array:
		t.Element = &members[0].Type
	case sqltype.Map:
		t.Key = &members[0].Type
		t.Element = &members[1].Type
	case sqltype.Row:
		t.Fields = members
	case sqltype.Decimal, sqltype.Char, sqltype.Time, sqltype.TimeTZ, sqltype.Timestamp, sqltype.TimestampTZ:
		t.Precision, t.Scale = numbers[0], numbers[1]
	case sqltype.Boolean, sqltype.TinyInt, sqltype.SmallInt, sqltype.Integer, sqltype.BigInt, sqltype.Real, sqltype.Double,
		sqltype.Varchar, sqltype.Varbinary, sqltype.JSON, sqltype.UUID, sqltype.IPAddress, sqltype.Date,
		sqltype.IntervalMonth, sqltype.IntervalDay, sqltype.Geometry, sqltype.Geography,
		sqltype.Number, sqltype.Variant, sqltype.Unknown:
	default:
		return t, fmt.Errorf("has the type %s, which has no JSON form; convert it in the query, as with CAST(x AS varbinary)", s.RawType)
	}
	return t, nil
}
