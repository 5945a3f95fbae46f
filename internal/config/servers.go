package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"trino2es/internal/run"
)

// Server returns where a connection leads. It needs only the address: a command often lacks the worker's secrets.
// It reports false if there is no such connection, or if its address is not one.
func (c *Config) Server(kind, name string) (run.Server, bool) {
	server := run.Server{Kind: kind, Connection: cmp.Or(name, defaultName)}
	switch kind {
	case run.Trino:
		conn, _ := c.Trino(name)
		server.Addresses = []string{conn.URL}
		server.Catalog, server.Schema = conn.Catalog, conn.Schema
		server.RoutingGroup = conn.RoutingGroup
	case run.Elasticsearch:
		conn, _ := c.Elasticsearch(name)
		server.Addresses = conn.URLs
	case run.Kafka:
		conn, _ := c.Kafka(name)
		server.Addresses = conn.Brokers
	case run.Embeddings:
		conn, _ := c.Embeddings(name)
		server.Addresses = []string{conn.URL}
	}
	// A broker with an @ in it may hold a password.
	server.Addresses = slices.DeleteFunc(server.Addresses, func(address string) bool {
		return address == "" || address == "://" || strings.Contains(address, "@")
	})
	return server, len(server.Addresses) > 0
}

// Names reports whether a setting gives a connection's address.
func (c *Config) Names(kind, name string) bool {
	s, err := c.settings(strings.ToLower(kind), name)
	return err == nil && len(slices.Concat(s.list("url"), s.list("cloud_id"), s.list("brokers"))) > 0
}

// Digest is equal in two processes on one machine whose connections all lead to the same addresses.
func (c *Config) Digest() string {
	digest := sha256.New()
	machine, _ := os.Hostname() // without it, the addresses decide
	fmt.Fprintf(digest, "%q", machine)
	for _, kind := range []string{run.Trino, run.Elasticsearch, run.Kafka, run.Embeddings} {
		for _, name := range c.names(strings.ToLower(kind)) {
			server, _ := c.Server(kind, name)
			fmt.Fprintf(digest, "%#v", server)
		}
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
}
