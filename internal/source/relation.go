package source

import (
	"strings"

	"trino2es/internal/sqltype"
)

// Shape says what a query's rows are, and which of them count.
type Shape struct {
	Columns, Key []sqltype.Column
	// Salt must change whenever equal rows would give other documents.
	Salt string
	// LatestBy, if set, names a column: of the rows with one key, only that with its highest value counts.
	LatestBy string
	// FirstBy, if set, names a column: of the rows with one key, that with its highest value is read first.
	// If deleted_when marks that one, the others count as marked too.
	FirstBy string
	// SkipsEstimates means that the query is read under noEstimates.
	SkipsEstimates bool
}

// Relation is a query's result, with a hash of each row's key and one of the whole row.
type Relation struct {
	client *Client
	shape  Shape
	// table is what follows FROM.
	table   string
	keyHash string
	rowHash string
}

// Relation returns the query's result. Closing it closes the client.
func (c *Client) Relation(shape Shape) *Relation {
	c.prepareInline(shape.Columns, c.zone.String())
	if shape.SkipsEstimates {
		c.session = noEstimates
	}
	rowHash, parts := rowHashSQL(shape.Columns, shape.Salt, c.zone.String())
	table := c.judged()
	if len(parts) > 0 {
		table = "(SELECT *, " + strings.Join(parts, ", ") + " FROM " + table + ")"
	}
	return &Relation{
		table:   table,
		client:  c,
		shape:   shape,
		keyHash: "CAST(from_big_endian_32(substr(" + keyDigestSQL(shape.Key) + ", 1, 4)) AS bigint)",
		rowHash: rowHash,
	}
}

// Close frees the connections.
func (r *Relation) Close() { r.client.Close() }

// integer reads a bigint that this package selected. NULL, as the sum of no rows, is zero.
func integer(value any) int64 {
	n, _ := value.(int64)
	return n
}

// text reads a varchar that this package selected.
func text(value any) *string {
	if s, ok := value.(string); ok {
		return &s
	}
	return nil
}
