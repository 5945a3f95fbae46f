package config

import (
	"cmp"
	"net"
	"regexp"
	"strings"

	"trino2es/internal/credentials"
	"trino2es/internal/registry"
)

var awsName = regexp.MustCompile(`^[a-z0-9-]*$`)

// oauth returns the zero value if none of its settings is given.
func (s *settings) oauth() credentials.OAuth {
	o := credentials.OAuth{
		TokenURL: s.text("oauth_token_url"), ClientID: s.text("oauth_client_id"), ClientSecret: s.secret("oauth_client_secret"),
		Scope: strings.Join(s.list("oauth_scope"), " "), Audience: s.text("oauth_audience"),
	}
	if o == (credentials.OAuth{}) {
		return o
	}
	if o.TokenURL == "" || o.ClientID == "" || o.ClientSecret == "" {
		s.failf("%s, %s and %s go together; set all three",
			s.label("oauth_token_url"), s.label("oauth_client_id"), s.label("oauth_client_secret"))
	}
	switch u := s.server("oauth_token_url", o.TokenURL); {
	case u.User != nil:
		s.failf("%s takes no user or password", s.label("oauth_token_url"))
	case u.Scheme != "https" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback():
		s.failf("a client's secret is sent only over TLS; begin %s with https://", s.label("oauth_token_url"))
	}
	o.CA = s.content("ca_file")
	return o
}

// aws reads the name of a region or a service.
func (s *settings) aws(name string) string {
	value := strings.ToLower(s.text(name))
	if !awsName.MatchString(value) {
		s.failf("%s must be a name as AWS writes it, such as eu-west-1 or es", s.label(name))
	}
	return value
}

// extraCredentials reads name=value pairs from a secret. They are split at line ends if there are any, and else at commas.
func (s *settings) extraCredentials() map[string]string {
	text := strings.TrimSpace(s.secret("extra_credentials"))
	if text == "" {
		return nil
	}
	separator := ","
	if strings.Contains(text, "\n") {
		separator = "\n"
	}
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(text, separator) {
		name, value, _ := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case name+value == "":
		// Checked here, as the Trino driver's own error would quote the secret.
		case name == "" || value == "" || strings.ContainsFunc(name+value, func(r rune) bool { return r <= ' ' || r > '~' }):
			s.failf("%s must be name=value pairs of ASCII with no spaces, set apart by commas or on lines of their own",
				s.label("extra_credentials"))
		default:
			pairs[name] = value
		}
	}
	return pairs
}

// registry returns the zero value if no schema registry is configured.
func (s *settings) registry() (conn registry.Connection) {
	conn.User, conn.Password = s.text("schema_registry_user"), s.secret("schema_registry_password")
	address := s.text("schema_registry_url")
	if address == "" && conn == (registry.Connection{}) {
		return conn
	}
	u := s.server("schema_registry_url", address)
	password, _ := u.User.Password()
	conn.User, conn.Password = cmp.Or(conn.User, u.User.Username()), cmp.Or(conn.Password, password)
	if (conn.User == "") != (conn.Password == "") {
		s.failf("%s and %s go together; set both", s.label("schema_registry_user"), s.label("schema_registry_password"))
	}
	conn.URL = u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/")
	conn.CA = s.content("ca_file")
	return conn
}
