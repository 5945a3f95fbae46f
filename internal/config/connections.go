package config

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/credentials"
	"trino2es/internal/index"
	"trino2es/internal/source"
	"trino2es/internal/table"
)

// Where the local stack listens.
const (
	localTrino         = "http://127.0.0.1:8080"
	localElasticsearch = "http://127.0.0.1:9200"
	localKafka         = "127.0.0.1:9092"
)

// Trino returns a connection by name. Empty is the default one.
func (c *Config) Trino(name string) (source.Connection, error) {
	s, err := c.settings(trinoKind, name)
	if err != nil {
		return source.Connection{}, err
	}
	if s.text("url") == "" {
		s.require("url")
	}
	server := s.server("url", cmp.Or(s.text("url"), localTrino))
	password, _ := server.User.Password()
	catalog, schema, _ := strings.Cut(strings.Trim(server.Path, "/"), "/")
	query := server.Query()
	conn := source.Connection{
		URL:      server.Scheme + "://" + server.Host,
		User:     cmp.Or(s.text("user"), server.User.Username()),
		Password: cmp.Or(s.secret("password"), password),
		Token:    s.headerSecret("token"),
		Catalog:  cmp.Or(s.text("catalog"), query.Get("catalog"), catalog),
		Schema:   cmp.Or(s.text("schema"), query.Get("schema"), schema),
		Session:  s.pairs("session"),
		TLS:      s.tls(),

		OAuth:            s.oauth(),
		ExtraCredentials: s.extraCredentials(),
		ClientTags:       s.list("client_tags"),
		RoutingGroup:     s.text("routing_group"),
	}
	if roles := s.pairs("roles"); len(roles) > 0 {
		conn.Roles = roles
	}
	usesOAuth := conn.OAuth.TokenURL != ""
	query.Del("catalog")
	query.Del("schema")
	switch {
	case len(query) > 0:
		s.failf("%s takes no parameters but catalog and schema; docs/reference/connections.md lists the settings for the rest",
			s.label("url"))
	case strings.ContainsFunc(conn.RoutingGroup, func(r rune) bool { return r < ' ' || r > '~' }):
		s.failf("%s must be one line of ASCII, as it is sent in a header", s.label("routing_group"))
	case conn.Password != "" && conn.Token != "":
		s.failf("both %s and %s are set; keep one", s.label("password"), s.label("token"))
	case usesOAuth && conn.Password+conn.Token != "":
		s.failf("%s takes the place of a password or a token; keep one or the other", s.label("oauth_token_url"))
	case (conn.Password+conn.Token != "" || usesOAuth) && server.Scheme != "https":
		s.failf("Trino takes a password or a token only over TLS; begin %s with https://", s.label("url"))
	case conn.Password != "" && conn.User == "":
		s.failf("there is a password for Trino but no user; set %s", s.label("user"))
	case conn.User == "" && conn.Token == "" && !usesOAuth:
		// A token says who the user is; another name beside it would ask to impersonate.
		conn.User = "trino2es"
	}
	return conn, s.err
}

// Elasticsearch returns a connection by name. Empty is the default one.
func (c *Config) Elasticsearch(name string) (index.Connection, error) {
	s, err := c.settings(elasticsearchKind, name)
	if err != nil {
		return index.Connection{}, err
	}
	conn := index.Connection{User: s.text("user"), Password: s.secret("password"), APIKey: s.headerSecret("api_key"), TLS: s.tls()}
	if strings.Contains(conn.APIKey, ":") {
		// Beats and Logstash write a key as id:key; the header wants that encoded.
		conn.APIKey = base64.StdEncoding.EncodeToString([]byte(conn.APIKey))
	}
	if auth := s.secret("cloud_auth"); auth != "" {
		if conn.User+conn.Password != "" {
			s.failf("%s takes the place of a user and a password; keep one or the other", s.label("cloud_auth"))
		}
		var ok bool
		if conn.User, conn.Password, ok = strings.Cut(auth, ":"); !ok {
			s.failf("%s must be user:password", s.label("cloud_auth"))
		}
	}
	for _, address := range s.elasticsearchAddresses() {
		server := s.server("url", address)
		password, _ := server.User.Password()
		conn.User, conn.Password = cmp.Or(conn.User, server.User.Username()), cmp.Or(conn.Password, password)
		if server.RawQuery != "" {
			s.failf("%s takes no parameters", s.label("url"))
		}
		conn.URLs = append(conn.URLs, server.Scheme+"://"+server.Host+strings.TrimRight(server.EscapedPath(), "/"))
	}
	conn.AWS = credentials.AWS(s.aws("aws_region"))
	conn.AWSService = s.aws("aws_service")
	if conn.AWS != "" {
		conn.AWSService = cmp.Or(conn.AWSService, "es")
	}
	switch {
	case conn.AWS == "" && conn.AWSService != "":
		s.failf("%s needs %s", s.label("aws_service"), s.label("aws_region"))
	case conn.AWS != "" && conn.APIKey+conn.User+conn.Password != "":
		s.failf("%s signs requests in place of a password or an API key; keep one or the other", s.label("aws_region"))
	case conn.APIKey != "" && conn.User+conn.Password != "":
		s.failf("%s takes the place of a user and a password; keep one or the other", s.label("api_key"))
	case (conn.User == "") != (conn.Password == ""):
		s.failf("%s and %s go together; set both", s.label("user"), s.label("password"))
	}
	return conn, s.err
}

func (s *settings) elasticsearchAddresses() []string {
	addresses, cloudID := s.list("url"), s.text("cloud_id")
	switch {
	case cloudID != "" && len(addresses) > 0:
		s.failf("both %s and %s are set; keep one", s.label("url"), s.label("cloud_id"))
	case cloudID != "":
		address, ok := cloudAddress(cloudID)
		if !ok {
			s.failf("%s is not a Cloud ID; copy it whole from the deployment's page", s.label("cloud_id"))
		}
		return []string{address}
	case len(addresses) == 0:
		s.require("url")
		return []string{localElasticsearch}
	}
	return addresses
}

// cloudAddress decodes label:base64(domain[:port]$cluster[:port]$kibana).
func cloudAddress(id string) (string, bool) {
	encoded := id[strings.LastIndexByte(id, ':')+1:]
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	parts := strings.Split(string(decoded), "$")
	if err != nil || len(parts) < 2 {
		return "", false
	}
	domain, domainPort, _ := strings.Cut(parts[0], ":")
	cluster, clusterPort, _ := strings.Cut(parts[1], ":")
	return "https://" + net.JoinHostPort(cluster+"."+domain, cmp.Or(clusterPort, domainPort, "443")), domain != "" && cluster != ""
}

// Kafka returns a connection by name. Empty is the default one.
func (c *Config) Kafka(name string) (table.Connection, error) {
	s, err := c.settings(kafkaKind, name)
	if err != nil {
		return table.Connection{}, err
	}
	conn := table.Connection{
		Brokers:   s.list("brokers"),
		TLS:       s.tls(),
		Mechanism: strings.ToUpper(s.text("sasl_mechanism")),
		User:      s.text("user"),
		Password:  s.secret("password"),
		MaxBytes:  s.size("max_view_size"),
		OAuth:     s.oauth(),
		AWS:       credentials.AWS(s.aws("aws_region")),
		Registry:  s.registry(),
	}
	if extensions := s.pairs("oauth_extensions"); len(extensions) > 0 {
		conn.Extensions = extensions
	}
	if len(conn.Brokers) == 0 {
		s.require("brokers")
		conn.Brokers = []string{localKafka}
	}
	if (s.flag("tls") || conn.Mechanism == table.MSKIAM) && conn.TLS == nil {
		conn.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	switch {
	case slices.ContainsFunc(conn.Brokers, func(broker string) bool { return strings.ContainsAny(broker, "/@") }):
		s.failf("%s must be host:port pairs set apart by commas", s.label("brokers"))
	case (conn.Mechanism == table.OAuthBearer) != (conn.OAuth.TokenURL != ""):
		s.failf("%s=%s and %s go together; set both", s.label("sasl_mechanism"), table.OAuthBearer, s.label("oauth_token_url"))
	case (conn.Mechanism == table.MSKIAM) != (conn.AWS != ""):
		s.failf("%s=%s and %s go together; set both", s.label("sasl_mechanism"), table.MSKIAM, s.label("aws_region"))
	case conn.Extensions != nil && conn.Mechanism != table.OAuthBearer:
		s.failf("%s is only for %s", s.label("oauth_extensions"), table.OAuthBearer)
	case conn.Mechanism == table.OAuthBearer || conn.Mechanism == table.MSKIAM:
		if conn.User+conn.Password != "" {
			s.failf("%s takes no user or password", conn.Mechanism)
		}
	case conn.Mechanism+conn.User+conn.Password == "":
	case !slices.Contains(table.Mechanisms, conn.Mechanism):
		s.failf("%s must be one of %s", s.label("sasl_mechanism"), strings.Join(table.Mechanisms, ", "))
	case conn.User == "" || conn.Password == "":
		s.failf("SASL needs both %s and %s", s.label("user"), s.label("password"))
	}
	return conn, s.err
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// size reads bytes, or a number with a unit such as 500MB or 2GiB. Unset is zero.
func (s *settings) size(name string) int64 {
	text := strings.ToLower(cmp.Or(s.text(name), "0"))
	unit := strings.TrimLeft(text, "0123456789. ")
	number, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, unit)), 64)
	factor, known := sizeUnits[unit]
	if err != nil || !known || number*factor >= math.MaxInt64 {
		s.failf("%s must be a size such as 500MB or 2GiB", s.label(name))
	}
	return int64(number * factor)
}
