package source

import (
	"context"
	"fmt"
	"strings"

	"trino2es/internal/source/checksum"
	"trino2es/internal/source/delta"
	"trino2es/internal/source/hive"
	"trino2es/internal/source/versioned"
)

// kind is a sort of table that Trino reads only as it is now. Its name and a colon begin each stored version of such a
// table. An Iceberg table's versions are bare numbers.
type kind string

const (
	deltaKind    kind = "delta"
	hiveKind     kind = "hive"
	checksumKind kind = "checksum"
)

// kindOfConnector returns "" if nothing identifies the rows of a connector's tables, other than Iceberg's snapshots.
func kindOfConnector(connector string) kind {
	switch connector {
	case "delta_lake", "delta-lake":
		return deltaKind
	case "hive", "hive-hadoop2":
		return hiveKind
	case "", "iceberg", "system":
		return ""
	}
	return checksumKind
}

// kindOfVersion returns "" for a snapshot of Iceberg.
func kindOfVersion(version string) kind {
	if name, _, isLive := strings.Cut(version, ":"); isLive {
		return kind(name)
	}
	return ""
}

// parseScan reads a scan in a query's plan, and reports whether it is understood.
func (k kind) parseScan(table string, details []string) (versioned.Scan, bool) {
	switch k {
	case deltaKind:
		return delta.ParseScan(table, details)
	case hiveKind:
		return hive.ParseScan(table, details)
	case checksumKind:
		return checksum.ParseScan(table, details)
	}
	return versioned.Scan{}, false
}

// openLive takes a name as catalog.schema.table.
func (c *Client) openLive(k kind, name string) liveTable {
	table := liveTable{kind: k, name: name}
	switch k {
	case deltaKind:
		table.live = delta.NewTable(c.trino, name)
	case hiveKind:
		table.live = hive.NewTable(c.trino, name, c.explainIO)
	default:
		table.live = c.checksumTable(name)
	}
	return table
}

// explainIO decodes which partitions the job's query reads.
func (c *Client) explainIO(ctx context.Context, into any) error {
	_, err := c.explainUnder(ctx, "EXPLAIN (TYPE IO, FORMAT JSON) SELECT * FROM "+c.marked(), scanEveryTable, into)
	return err
}

// catalogs has the kind of each catalog's tables. A plan prints the scans of several connectors alike.
type catalogs map[string]kind

func (c *Client) catalogs(ctx context.Context) (catalogs, error) {
	found := catalogs{}
	err := c.query(ctx, "SELECT catalog_name, connector_name FROM system.metadata.catalogs", func(values []any) error {
		name, _ := values[0].(string)
		connector, _ := values[1].(string)
		found[name] = kindOfConnector(connector)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("Trino did not list its catalogs (%w)", err)
	}
	return found, nil
}

// catalogOfScan takes a table as a plan prints it.
func catalogOfScan(table string) string {
	catalog, _, _ := strings.Cut(table, ":")
	return catalog
}
