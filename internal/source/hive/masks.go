package hive

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
	"trino2es/internal/sqltype"
)

// requireUnmasked fails if the job's user sees other values than a listing needs: under a mask on a partition column,
// it would pick the wrong partitions. The query's own details do not tell, as the query need not name that column.
func (t Table) requireUnmasked(ctx context.Context, partitionColumns []versioned.Column) error {
	names := []string{`"$path"`, `"$file_size"`, `"$file_modified_time"`}
	for _, column := range partitionColumns {
		names = append(names, sqltype.QuoteName(column.Name))
	}
	var uses struct {
		Tables []struct {
			Columns []struct {
				Name string `json:"column"`
				Mask string `json:"mask"`
			} `json:"columns"`
		} `json:"referencedTables"`
	}
	sql := fmt.Sprintf("SELECT %s FROM %s LIMIT 0", strings.Join(names, ", "), versioned.SQLName(t.name, ""))
	err := t.trino.Inspect(ctx, sql, func(details []byte) error {
		if json.Unmarshal(details, &uses, jsontext.AllowInvalidUTF8(true)) != nil || len(uses.Tables) == 0 {
			return statement.ErrNoDetails
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the files of %s cannot be listed (%w)", t.name, err)
	}
	for _, table := range uses.Tables {
		for _, column := range table.Columns {
			if column.Mask != "" {
				return fmt.Errorf("the files of %s cannot be listed, as its column %s has a mask", t.name, column.Name)
			}
		}
	}
	return nil
}
