package source

import (
	"context"
	"errors"
	"maps"
	"slices"

	"trino2es/internal/source/iceberg"
	"trino2es/internal/source/lineage"
	"trino2es/internal/source/versioned"
)

// Following says how one table's changes are followed.
type Following struct {
	Table string
	// Gives is what the table tells of itself.
	Gives versioned.Gives
	// By are the table's columns that its changes are traced by. There are none if Obstacle is set.
	By []string
	// Through are the tables that the changes are then followed through, and To the output columns that they reach.
	Through, To []string
	// Obstacle says why a commit to the table makes a run compare everything.
	Obstacle error
}

// ErrNoChanges means that a table tells only whether it has changed.
var ErrNoChanges = errors.New("nothing tells which of its rows were updated or deleted")

// Follows says how the changes of each of a query's tables would be followed. It reads no row.
func (r *Relation) Follows(ctx context.Context, since Since) (all []Following) {
	graph, noGraph := r.newFollower(since).graph(ctx)
	for _, table := range slices.Sorted(maps.Keys(since.Now.Tables)) {
		f := r.newFollower(since)
		gives, err := f.read(table).gives(ctx)
		following := Following{Table: table}
		switch {
		case err != nil:
			following.Obstacle = err
		case gives.Changes == "" || (gives.Only != nil && len(gives.Only) == 0):
			following.Obstacle = ErrNoChanges
		case noGraph != nil:
			following.Obstacle = noGraph
		case gives.Only != nil:
			following = f.describe(ctx, graph.Restricted(table, gives.Only), table)
		default:
			following = f.describe(ctx, graph, table)
		}
		following.Gives = gives
		all = append(all, following)
	}
	return all
}

func (read *tableRead) gives(ctx context.Context) (versioned.Gives, error) {
	if table, isLive := read.table.(liveTable); isLive {
		return table.live.Gives(ctx)
	}
	return iceberg.Gives(), nil
}

func (f *follower) describe(ctx context.Context, graph *lineage.Graph, table string) Following {
	trace, reads, err := f.trace(graph, []string{table})
	if err == nil {
		err = f.client.checkAccess(ctx, reads)
	}
	following := Following{Table: table, Obstacle: err}
	if err != nil {
		return following
	}
	// Beside a column of the key, the others only help Trino to skip files.
	outputs, others := f.splitKeys(f.outputs)
	if len(outputs) == 0 {
		outputs = others
	}
	for _, output := range outputs {
		following.To = append(following.To, f.columns[output].Name)
	}
	for _, route := range trace.Routes {
		for _, link := range route.Links(outputs) {
			following.By = append(following.By, link.Name)
		}
		route.Walk(func(r *lineage.Route) {
			if r != route {
				following.Through = append(following.Through, r.Scan.Table)
			}
		})
	}
	following.By = lineage.Distinct(following.By)
	following.Through = lineage.Distinct(following.Through)
	return following
}
