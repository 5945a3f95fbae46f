package source

import (
	"crypto/tls"
	"net/http"

	"trino2es/internal/credentials"
)

// Connection is how to reach one Trino cluster.
type Connection struct {
	// URL holds no credentials, so errors may quote it.
	URL      string
	User     string
	Password string
	// Token is a JWT.
	Token string
	OAuth credentials.OAuth
	// Roles are by catalog, and ExtraCredentials go to Trino's connectors.
	Roles, ExtraCredentials map[string]string
	// ClientTags select a resource group.
	ClientTags []string
	// RoutingGroup selects the clusters behind a Trino Gateway.
	RoutingGroup string

	Catalog string
	Schema  string
	Session map[string]string
	// TLS is nil for the system's trust store.
	TLS *tls.Config
}

func (c Connection) newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = c.TLS.Clone() // a transport writes to it
	return transport
}

// authorize adds what takes each request to its cluster: the routing group, and the token of single sign-on. The
// driver can get tokens too, but would ask for a new one in every step of every run.
func (c Connection) authorize(transport http.RoundTripper) http.RoundTripper {
	if c.RoutingGroup != "" {
		transport = routed{transport, c.RoutingGroup}
	}
	if c.OAuth.TokenURL == "" {
		return transport
	}
	return c.OAuth.Authorize(transport)
}

// routed names a routing group in each request.
type routed struct {
	next  http.RoundTripper
	group string
}

func (r routed) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("X-Trino-Routing-Group", r.group)
	return r.next.RoundTrip(request)
}
