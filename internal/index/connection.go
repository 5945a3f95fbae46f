package index

import "crypto/tls"

// Connection is how to reach one Elasticsearch or OpenSearch cluster.
type Connection struct {
	// URLs hold no credentials, so errors may quote them.
	URLs     []string
	User     string
	Password string
	APIKey   string
	// TLS is nil for the system's trust store.
	TLS *tls.Config
}
