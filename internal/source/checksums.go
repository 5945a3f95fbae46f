package source

import (
	"fmt"

	"trino2es/internal/source/checksum"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// checksumTable returns a table that is known by nothing but its rows.
func (c *Client) checksumTable(name string) versioned.Live {
	return checksum.NewTable(c.trino, name, plainRowHash)
}

// plainRowHash is rowHashSQL for a statement that declares no inline function.
func plainRowHash(columns []sqltype.Column) (hash string, parts []string, err error) {
	for _, column := range columns {
		if lambdaLevels(column.Type) > maxLambdaLevels {
			return "", nil, fmt.Errorf("its column %s has more than %d levels of arrays and maps", column.Name, maxLambdaLevels)
		}
	}
	hash, parts = rowHashSQL(columns, "", "")
	return hash, parts, nil
}
