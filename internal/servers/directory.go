package servers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"trino2es/internal/config"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
)

// idTimeout is how long a server has to say who it is. One that does not is known by its addresses alone.
const idTimeout = 5 * time.Second

// Directory says which servers a job's connections lead to in this process.
type Directory struct{ Config *config.Config }

// Mismatch is the error for a connection that leads to another server than is wanted.
type Mismatch struct{ Wanted, Own run.Server }

func (m *Mismatch) Error() string { return fmt.Sprintf("%s is not %s", m.Own, m.Wanted) }

// Configured returns a job's servers, without asking them. It leaves out a connection that this process lacks.
func (d Directory) Configured(j job.Job) (set run.ServerSet) {
	add := func(kind, connection string) {
		server, ok := d.Config.Server(kind, connection)
		if ok && find(set, server) < 0 {
			set = append(set, server)
		}
	}
	add(run.Trino, j.Trino)
	if len(set) > 0 && j.Catalog != "" {
		set[0].Catalog = ""
	}
	if len(set) > 0 && j.Schema != "" {
		set[0].Schema = ""
	}
	add(run.Elasticsearch, j.Elasticsearch)
	for _, lookup := range j.Lookups {
		add(run.Kafka, lookup.Kafka)
	}
	for _, embedding := range j.Embeddings {
		add(run.Embeddings, embedding.Connection)
	}
	return set
}

// find returns the place in set of the server with the same connection, or -1.
func find(set run.ServerSet, server run.Server) int {
	return slices.IndexFunc(set, func(s run.Server) bool {
		return s.Kind == server.Kind && s.Connection == server.Connection
	})
}

// Named returns those of a job's servers that a setting names, as opposed to the local stack's, which are the default.
func (d Directory) Named(j job.Job) run.ServerSet {
	return slices.DeleteFunc(d.Configured(j), func(s run.Server) bool { return !d.Config.Names(s.Kind, s.Connection) })
}

// Identified returns a job's servers with their ids.
func (d Directory) Identified(ctx context.Context, j job.Job) (run.ServerSet, error) {
	set := d.Configured(j)
	return set, d.Identify(ctx, set)
}

// Identify fills in the ids of the servers that say who they are. It fails if a connection leads to two clusters.
func (d Directory) Identify(ctx context.Context, set run.ServerSet) error {
	ctx, cancel := context.WithTimeout(ctx, idTimeout)
	defer cancel()
	var asking errgroup.Group
	for i, server := range set {
		asking.Go(func() (err error) {
			set[i].ID, err = d.id(ctx, server)
			return err
		})
	}
	return asking.Wait()
}

// Match returns a *Mismatch unless the job's connections lead to the wanted servers.
// It asks a server who it is only if the addresses differ.
func (d Directory) Match(ctx context.Context, j job.Job, wanted run.ServerSet) error {
	return d.match(ctx, j, wanted, false)
}

// Prove is Match for servers that another machine has named, where an address such as localhost may mean another.
// It asks every server whose id is wanted.
func (d Directory) Prove(ctx context.Context, j job.Job, wanted run.ServerSet) error {
	return d.match(ctx, j, wanted, true)
}

func (d Directory) match(ctx context.Context, j job.Job, wanted run.ServerSet, doubtsAddresses bool) error {
	set := d.Configured(j)
	for _, want := range wanted {
		i := find(set, want)
		if i < 0 {
			continue // opening the connection says what is wrong with it
		}
		if want.ID != "" && (doubtsAddresses || !set[i].Is(want)) {
			if err := d.Identify(ctx, set[i:i+1]); err != nil {
				return err
			}
		}
		if !set[i].Is(want) {
			return &Mismatch{Wanted: want, Own: set[i]}
		}
	}
	return nil
}

// id is empty if the server cannot be asked, or does not say. The requests that need the server report why.
func (d Directory) id(ctx context.Context, server run.Server) (id string, _ error) {
	switch server.Kind {
	case run.Trino:
		if conn, err := d.Config.Trino(server.Connection); err == nil {
			id, _ = source.CoordinatorID(ctx, conn)
		}
	case run.Kafka:
		if conn, err := d.Config.Kafka(server.Connection); err == nil {
			id, _ = conn.ClusterID(ctx)
		}
	case run.Elasticsearch:
		if conn, err := d.Config.Elasticsearch(server.Connection); err == nil {
			return clusterUUID(ctx, conn)
		}
	}
	return id, nil
}

// clusterUUID asks each of a connection's addresses, as requests go to each in turn.
func clusterUUID(ctx context.Context, conn index.Connection) (string, error) {
	uuids := make([]string, len(conn.URLs))
	var asking errgroup.Group
	for i := range conn.URLs {
		node := conn
		node.URLs = conn.URLs[i : i+1]
		asking.Go(func() (err error) {
			uuids[i], err = index.ClusterUUID(ctx, node)
			return err
		})
	}
	_ = asking.Wait() // a node may be down
	first := slices.IndexFunc(uuids, func(uuid string) bool { return uuid != "" })
	if first < 0 {
		return "", nil
	}
	for i, uuid := range uuids {
		if uuid != "" && uuid != uuids[first] {
			return "", fault.Permanentf("%s and %s are nodes of two clusters; give a connection the addresses of one",
				conn.URLs[first], conn.URLs[i])
		}
	}
	return uuids[first], nil
}
