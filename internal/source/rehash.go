package source

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"trino2es/internal/sqltype"
)

// rehashBytes keeps a statement well below the million characters that Trino takes by default.
const rehashBytes = 400_000

// Hashes returns, in any order, the row hashes of rows whose values are written as documents have them. It reads no
// table. A value that does not come back exactly gives another hash than its row had, or an error.
func (r *Relation) Hashes(ctx context.Context, rows [][]jsontext.Value) (hashes []int64, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return nil, err
	}
	if half := len(rows) / 2; len(text) > rehashBytes && half > 0 {
		first, err := r.Hashes(ctx, rows[:half])
		if err != nil {
			return nil, err
		}
		second, err := r.Hashes(ctx, rows[half:])
		return append(first, second...), err
	}
	columns := make([]string, len(r.shape.Columns))
	for i, column := range r.shape.Columns {
		columns[i] = r.fromDocumentSQL(fmt.Sprintf("v[%d]", i+1), column.Type) + " AS " + quoteName(column.Name)
	}
	table := fmt.Sprintf("(SELECT %s FROM UNNEST(CAST(json_parse(%s) AS array(array(json)))) AS t(v))",
		strings.Join(columns, ", "), sqltype.Quote(string(text)))
	hash, parts := rowHashSQL(r.shape.Columns, r.shape.Salt, r.client.zone.String())
	if len(parts) > 0 {
		table = "(SELECT *, " + strings.Join(parts, ", ") + " FROM " + table + ")"
	}
	err = r.client.query(ctx, "SELECT "+hash+" FROM "+table, func(values []any) error {
		hashes = append(hashes, integer(values[0]))
		return nil
	})
	return hashes, err
}

// fromDocumentSQL turns x, a document's JSON for a value, back into a value of its type.
func (r *Relation) fromDocumentSQL(x string, t sqltype.Type) string {
	text := "CAST(" + x + " AS varchar)"
	switch t.Kind {
	case sqltype.Date, sqltype.UUID, sqltype.IPAddress, sqltype.Time, sqltype.Char:
		return fmt.Sprintf("CAST(%s AS %s)", text, t)
	case sqltype.Timestamp:
		zone := sqltype.Quote(r.client.zone.String())
		return fmt.Sprintf("CAST(at_timezone(from_iso8601_timestamp_nanos(%s), %s) AS %s)", text, zone, t)
	case sqltype.TimestampTZ:
		return fmt.Sprintf("CAST(from_iso8601_timestamp_nanos(%s) AS %s)", text, t)
	case sqltype.Varbinary:
		return "from_base64(" + text + ")"
	}
	return fmt.Sprintf("CAST(%s AS %s)", x, t)
}
