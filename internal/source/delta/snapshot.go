package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/source/partitions"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// snapshot is a table as Trino reads it, which may be from its cache. $history would not serve in its place: that has
// no id of the table, and leaves out a commit that does not describe itself.
type snapshot struct {
	Schema   string `json:"schemaName"`
	Table    string `json:"tableName"`
	Location string `json:"location"`
	Number   *int64 `json:"readVersion"`
	Metadata struct {
		ID          string            `json:"id"`
		Created     int64             `json:"createdTime"`
		Schema      string            `json:"schemaString"`
		PartitionBy []string          `json:"partitionColumns"`
		Properties  map[string]string `json:"configuration"`
	} `json:"metadataEntry"`
	Protocol struct {
		ReaderFeatures []string `json:"readerFeatures"`
	} `json:"protocolEntry"`
	columns []column
}

// column is one of a table's, as Delta's protocol writes it.
type column struct {
	Name string `json:"name"`
	// Type is a name, or an object for a nested type.
	Type     jsontext.Value `json:"type"`
	Metadata struct {
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	} `json:"metadata"`
}

// snapshot finds the table in the details of a query that scans it. This one matches no file.
func (t Table) snapshot(ctx context.Context) (found snapshot, err error) {
	sql := "SELECT 1 UNION ALL SELECT 1 FROM " + t.sql("") + ` WHERE "$path" = '' LIMIT 1`
	_, schema, table := versioned.SplitName(t.name)
	err = t.trino.Inspect(ctx, sql, func(details []byte) (err error) {
		found, err = findSnapshot(details, schema, table)
		return err
	})
	return found, err
}

// handle matches what comes before a scanned table in a query's details. Its place there differs between versions of Trino.
var handle = regexp.MustCompile(`"connectorHandle"\s*:`)

func findSnapshot(details []byte, schema, table string) (found snapshot, err error) {
	for _, at := range handle.FindAllIndex(details, -1) {
		var s snapshot
		// A row filter may scan further tables, of any kind.
		if json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewReader(details[at[1]:])), &s) != nil {
			continue
		}
		if s.Schema != schema || s.Table != table || s.Number == nil || s.Metadata.ID == "" {
			continue
		}
		if found.Number != nil && found.Location != s.Location {
			return found, errors.New("a row filter reads another table of the same name")
		}
		found = s
	}
	if found.Number == nil {
		return found, statement.ErrForgotten
	}
	var row struct {
		Fields []column `json:"fields"`
	}
	if err := json.Unmarshal([]byte(found.Metadata.Schema), &row); err != nil {
		return found, fmt.Errorf("its schema cannot be read: %w", err)
	}
	found.columns = row.Fields
	return found, nil
}

func (s snapshot) hasChangeFeed() bool {
	return strings.EqualFold(s.Metadata.Properties["delta.enableChangeDataFeed"], "true")
}

// mapsColumns reports whether columns may have other names in the files, and so in a plan.
func (s snapshot) mapsColumns() bool {
	mode := s.Metadata.Properties["delta.columnMapping.mode"]
	return mode != "" && !strings.EqualFold(mode, "none")
}

// trinoTypes has Trino's name for each type that Delta names otherwise.
var trinoTypes = map[string]string{
	"string": "varchar", "long": "bigint", "short": "smallint", "byte": "tinyint", "float": "real", "binary": "varbinary",
	"timestamp": "timestamp(3) with time zone", "timestamp_ntz": "timestamp(6)",
}

// partitionColumns returns those by which a listing would show changes.
func (s snapshot) partitionColumns() (columns []versioned.Column) {
	// A file whose deletion vector is exchanged, as by RESTORE, may keep its name, its size and its number of rows.
	if slices.Contains(s.Protocol.ReaderFeatures, "deletionVectors") {
		return nil
	}
	for _, name := range s.Metadata.PartitionBy {
		at := slices.IndexFunc(s.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
		if at < 0 {
			continue
		}
		typeName := strings.Trim(string(s.columns[at].Type), `"`)
		typeName = cmp.Or(trinoTypes[typeName], typeName)
		columns = append(columns, versioned.Column{Name: s.columns[at].Name, TypeName: typeName, Partition: true})
	}
	return partitions.Usable(columns)
}
