package run

import (
	"slices"
	"strings"
)

// Servers are the addresses that a run uses, with no credentials.
type Servers struct {
	Trino         string `json:"trino,omitzero"`
	Elasticsearch string `json:"elasticsearch,omitzero"`
}

// String is empty if the servers are not known.
func (s Servers) String() string {
	if s == (Servers{}) {
		return ""
	}
	return "Trino at " + s.Trino + ", Elasticsearch at " + s.Elasticsearch
}

// The kinds of Server.
const (
	Trino         = "Trino"
	Elasticsearch = "Elasticsearch"
	Kafka         = "Kafka"
	Embeddings    = "Embeddings"
)

// Server is what one of a job's connections leads to, in one process's settings.
type Server struct {
	Kind string `json:"kind"`
	// Connection is the name that the job gives it.
	Connection string `json:"connection,omitzero"`
	// Addresses hold no credentials.
	Addresses []string `json:"addresses"`
	// ID is the same under each of the server's addresses. It is empty if the server was not asked, or did not say.
	ID string `json:"id,omitzero"`
	// Catalog and Schema are where the connection makes Trino look for names that the query does not qualify.
	Catalog string `json:"catalog,omitzero"`
	Schema  string `json:"schema,omitzero"`
	// RoutingGroup is which of the clusters behind a Trino Gateway the connection asks for.
	RoutingGroup string `json:"routing_group,omitzero"`
}

// Address gives the addresses as a setting does.
func (s Server) Address() string { return strings.Join(s.Addresses, ",") }

func (s Server) String() string {
	text := s.Kind + " at " + s.Address()
	if s.Catalog+s.Schema != "" {
		text += "/" + s.Catalog + "/" + s.Schema
	}
	if s.RoutingGroup != "" {
		text += " (routing group " + s.RoutingGroup + ")"
	}
	if s.Kind == Elasticsearch && s.ID != "" {
		text += " (cluster " + s.ID + ")"
	}
	return text
}

// Is reports whether two servers are known to be the same.
func (s Server) Is(other Server) bool {
	switch {
	case conflict(s.Catalog, other.Catalog) || conflict(s.Schema, other.Schema) || conflict(s.RoutingGroup, other.RoutingGroup):
		return false
	case s.ID != "" && s.ID == other.ID:
		return true
	// Trino's id is its coordinator's, which changes with a restart or behind a gateway.
	case conflict(s.ID, other.ID) && s.Kind != Trino:
		return false
	}
	return slices.ContainsFunc(s.Addresses, other.hasAddress)
}

func conflict(a, b string) bool { return a != "" && b != "" && a != b }

func (s Server) hasAddress(address string) bool {
	return slices.ContainsFunc(s.Addresses, func(own string) bool { return canonical(own) == canonical(address) })
}

func canonical(address string) string {
	return strings.Replace(address, "//localhost:", "//127.0.0.1:", 1)
}

// ServerSet has the servers of a job's connections, or of some of them.
type ServerSet []Server

// Of returns the first server of a kind, or the zero value.
func (set ServerSet) Of(kind string) Server {
	if i := slices.IndexFunc(set, func(s Server) bool { return s.Kind == kind }); i >= 0 {
		return set[i]
	}
	return Server{}
}

// Summary returns what a result says of the set.
func (set ServerSet) Summary() Servers {
	return Servers{Trino: set.Of(Trino).Address(), Elasticsearch: set.Of(Elasticsearch).Address()}
}

// Launch is what a command tells the run that it starts, in the run's memo.
type Launch struct {
	// Expected are the servers that the command's own settings name.
	Expected ServerSet `json:"expected,omitempty"`
	// StepQueue, if set, is the task queue of the command's own worker, which is to take all the steps.
	StepQueue string `json:"step_queue,omitzero"`
}
