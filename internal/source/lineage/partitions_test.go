package lineage

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/source/versioned"
)

func TestARestrictedTableIsLeftOnlyByItsPartitionColumns(t *testing.T) {
	id, day := versioned.Column{Name: "id"}, versioned.Column{Name: "Day", Partition: true}
	customer := versioned.Column{Name: "customer"}
	orders := &Scan{Scan: versioned.Scan{Table: "orders"}, reaches: map[int]Link{0: {Column: id}, 1: {Column: day}}}
	customers := &Scan{Scan: versioned.Scan{Table: "customers"}, joins: []join{{{scan: orders, pairs: []Pair{{customer, customer}}}}}}
	graph := &Graph{Scans: []*Scan{orders, customers}}
	outputs := func(g *Graph, table string) []int {
		trace, err := g.Trace([]string{table}, 2, 1)
		require.NoError(t, err)
		return trace.Outputs
	}

	byDay := graph.Restricted("orders", []string{"day"})
	require.Equal(t, []int{1}, outputs(byDay, "orders"))
	require.Equal(t, []int{1}, outputs(byDay, "customers"), "a route may still enter by any column")
	_, err := graph.Restricted("customers", []string{"nation"}).Trace([]string{"customers"}, 2, 1)
	require.ErrorContains(t, err, "known only by partition, and nation leads to no column")
	require.Equal(t, []int{0, 1}, outputs(graph, "customers"), "the first graph is as it was")
	require.Equal(t, []bool{false, true}, []bool{graph.Prunes(0), graph.Prunes(1)})
}
