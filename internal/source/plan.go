package source

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/source/lineage"
	"trino2es/internal/source/statement"
	"trino2es/internal/source/versioned"
)

// These session properties are set only for statements of our own, and only if Trino's user may set them.
const (
	// scanEveryTable keeps Trino from putting a table's partition values in the plan in place of its scan.
	scanEveryTable = "optimize_metadata_queries=false"
	// noEstimates spares Trino a table's statistics, for which it reads the entry of every file. They are most of the
	// time that it takes to plan, and serve only to run a join well.
	noEstimates = "enable_stats_calculator=false"
	// toIdentify are those under which a plan gives a query's version.
	toIdentify = scanEveryTable + "," + noEstimates
)

// sourceless are the nodes without children that read nothing outside the plan.
var sourceless = []string{"Values", "RemoteSource", "RemoteMerge"}

// planned is what Trino's plan says that a query reads.
type planned struct {
	// snapshots has that of each Iceberg table, and fields the columns that the query reads of it.
	snapshots map[string]string
	fields    map[string][]versioned.Column
	// others are the scans of other tables, and catalogs their kinds once those have been asked for.
	others   []otherScan
	catalogs catalogs
	// unversioned, if set, tells of something else that the query reads.
	unversioned error
	// isUntuned means that Trino's user may not set toIdentify, so the plan may omit scans.
	isUntuned bool
	hasJoin   bool
	// printed is the plan's text, without snapshots. It leaves much out.
	printed []string
}

func newPlanned(fragments []*lineage.Node) *planned {
	p := &planned{snapshots: map[string]string{}, fields: map[string][]versioned.Column{}}
	for _, fragment := range fragments {
		fragment.Walk(p.visit)
	}
	return p
}

func (c *Client) plan(ctx context.Context) (*planned, error) {
	var byID map[string]*lineage.Node
	forbidden, err := c.explainUnder(ctx, "EXPLAIN (FORMAT JSON) SELECT * FROM "+c.marked(), toIdentify, &byID)
	if err != nil {
		return nil, err
	}
	var fragments []*lineage.Node
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		fragments = append(fragments, byID[id])
	}
	p := newPlanned(fragments)
	p.isUntuned = forbidden
	return p, nil
}

// explainUnder explains the job's query under some session properties, and reports whether Trino's user may not set them.
func (c *Client) explainUnder(ctx context.Context, sql, session string, into any) (forbidden bool, err error) {
	err = c.explain(ctx, sql, session, into)
	if statement.FailedWith(err, connectionFaults...) {
		forbidden = true
		err = c.explain(ctx, sql, "", into)
	}
	if err != nil {
		return forbidden, fmt.Errorf("Trino did not explain the query (%w)", err)
	}
	return forbidden, nil
}

// explain runs an EXPLAIN, with any further session properties, and decodes its JSON.
func (c *Client) explain(ctx context.Context, sql, session string, into any) error {
	decode := func(values []any) error {
		plan, _ := values[0].(string)
		return json.Unmarshal([]byte(plan), into)
	}
	_, err := c.trino.Run(ctx, statement.Statement{SQL: sql, Session: session}, statement.Values(decode))
	return err
}

func (p *planned) visit(node *lineage.Node) {
	slices.Sort(node.Details) // their order is that of a hash map
	p.hasJoin = p.hasJoin || strings.Contains(node.Name, "Join")
	switch table, isScan := node.Descriptor["table"]; {
	case isScan:
		p.visitScan(node, table)
	case strings.HasPrefix(node.Name, "TableFunction"):
		p.unversioned = fmt.Errorf("the query calls the table function %s, whose result has no version", node.Descriptor["name"])
	case len(node.Children) == 0 && !slices.Contains(sourceless, node.Name):
		p.unversioned = fmt.Errorf("the query's plan has a %s, whose result has no version", node.Name)
	}
	p.printed = append(p.printed, fmt.Sprint(node.Name, node.Descriptor, node.Details))
}

func (p *planned) visitScan(node *lineage.Node, table string) {
	scan, err := parseScan(table, node.Details)
	if err != nil {
		p.others = append(p.others, otherScan{table: table, details: node.Details})
		return
	}
	// A table that is read at two snapshots has a version, but not one whose commits can be followed.
	if earlier, seen := p.snapshots[scan.Table]; seen && earlier != scan.Version {
		scan.Version = earlier + "+" + scan.Version
	}
	p.snapshots[scan.Table] = scan.Version
	node.Descriptor["table"] = scan.Table // so that the printed plan has no snapshot
	for _, column := range scan.Columns {
		if !slices.Contains(p.fields[scan.Table], column) {
			p.fields[scan.Table] = append(p.fields[scan.Table], column)
		}
	}
}
