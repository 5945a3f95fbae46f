package importer

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/logstash/conf"
)

// These are not read with net/url, as a ${VAR} may stand for any part of them.
var (
	jdbcURL    = regexp.MustCompile(`^(?i:jdbc:(?:trino|presto))://(?:[^/?]*@)?([^/?@=]+)(?:/([^/?@=]*))?(?:/([^/?@=]*))?/?(?:\?(.*))?$`)
	jdbcScheme = regexp.MustCompile(`^(?i)jdbc:(\w+):`)
	hostURL    = regexp.MustCompile(`^(?:(\w+)://)?(?:([^:@]*)(?::(.*))?@)?([^/?@]+)([^?@]*)$`)
	hasPort    = regexp.MustCompile(`:(\d+|\$\{\w+\})$|^\$\{\w+\}$`)
)

func (s *settings) readTrino() {
	at := s.at("jdbc_connection_string")
	address := strings.TrimSpace(s.address("jdbc_connection_string"))
	user := s.address("jdbc_user")
	password := s.secret("password", "jdbc_password")
	passwordFile := s.address("jdbc_password_filepath")
	driver := strings.ToLower(peek(s.plugin, "jdbc_driver_class"))
	parts := jdbcURL.FindStringSubmatch(address)
	other := jdbcScheme.FindStringSubmatch(strings.ToLower(address))
	switch {
	case parts != nil:
	case other != nil && other[1] != "trino" && other[1] != "presto":
		s.blockf(at, "this input reads %s, and a job reads Trino; "+
			"add that database to Trino as a catalog, and write the query in Trino's SQL", other[1])
		return
	case variable.MatchString(address) && (strings.Contains(driver, "trino") || strings.Contains(driver, "presto")):
		s.problemf(at, "%s has no value; set it and import again, or set TRINO_URL, TRINO_CATALOG and TRINO_SCHEMA to match it",
			variable.FindString(address))
		return
	default:
		s.blockf(at, "jdbc_connection_string must be like jdbc:trino://host:port/catalog/schema; "+
			"if it comes from a variable, set that and import again")
		return
	}
	s.base.Catalog = s.resolved(at, parts[2])
	s.base.Schema = s.resolved(at, parts[3])
	var rest connection
	secure := s.readDriverOptions(at, parts[4], &rest, strings.HasSuffix(parts[1], ":443"))
	s.trino.add(setting{name: "url", raw: scheme(secure) + "://" + parts[1], at: at})
	s.trino.add(setting{name: "user", raw: user, at: at})
	if secure {
		s.trino.add(password)
		s.trino.add(setting{name: "password_file", raw: passwordFile, at: at})
	} else if password.raw+passwordFile != "" {
		s.notef(password.at, "the password is left out: Trino takes one only over TLS, and this URL has neither SSL=true nor port 443")
	}
	for _, option := range rest {
		s.trino.add(option)
	}
}

// readDriverOptions reads what follows the ? of a JDBC URL, and reports whether it asks for TLS.
func (s *settings) readDriverOptions(at conf.Position, query string, c *connection, secure bool) bool {
	var passed []string
	for pair := range strings.SplitSeq(query, "&") {
		name, text, _ := strings.Cut(pair, "=")
		if decoded, err := url.PathUnescape(text); err == nil {
			text = decoded
		}
		switch lower := strings.ToLower(name); lower {
		case "":
		case "ssl":
			secure = strings.EqualFold(text, "true")
		case "user":
			c.add(setting{name: "user", raw: text, at: at})
		case "password", "accesstoken":
			c.add(setting{name: strings.TrimPrefix(lower, "access"), raw: text, secret: true, option: name + " in the URL", at: at})
		case "sessionproperties":
			c.add(setting{name: "session", raw: strings.NewReplacer(":", "=", ";", ",").Replace(text), at: at})
		case "timezone", "timezoneid":
			s.base.TimeZone = text
		case "ssltruststorepath":
			s.addTrust(c, at, text)
		case "sslkeystorepath":
			s.problemf(at, keyStoreAdvice)
		case "sslverification":
			if !strings.EqualFold(text, "full") {
				s.problemf(at, verificationAdvice)
			}
		case "source", "applicationnameprefix", "clientinfo", "clienttags", "tracetoken",
			"disablecompression", "explicitprepare", "encoding",
			"ssltruststorepassword", "ssltruststoretype", "sslkeystorepassword", "sslkeystoretype", "sslusesystemtruststore":
			passed = append(passed, name)
		default:
			if !strings.Contains(pair, "=") || c.get("password") != "" && !knownDriverOption.MatchString(name) {
				name = "after the password or with no value" // it may be the rest of a password with & in it
			}
			s.problemf(at, "the URL's option %s is not carried over; see docs/reference/connections.md for the ways to reach Trino", name)
		}
	}
	s.notePassed(at, passed, "of use only to the JDBC driver")
	return secure
}

var knownDriverOption = regexp.MustCompile(`(?i)^(kerberos|external|extra|roles|session|socks|http)`)

func (s *settings) readElasticsearch() (c connection) {
	at := s.at("hosts", "cloud_id")
	c.add(setting{name: "user", raw: s.address("user"), at: s.at("user")})
	c.add(s.secret("password", "password"))
	c.add(s.secret("cloud_auth", "cloud_auth"))
	c.add(s.secret("api_key", "api_key"))
	secure := s.flag(false, "ssl_enabled", "ssl")
	prefix := strings.Trim(s.address("path"), "/")
	if cloud := s.address("cloud_id"); cloud != "" {
		c = slices.Insert(c, 0, setting{name: "cloud_id", raw: cloud, at: at})
	} else {
		urls := s.readHosts(&c, secure, prefix)
		c = slices.Insert(c, 0, setting{name: "url", raw: strings.Join(urls, ","), at: at})
	}

	c.add(setting{name: "ca_file", raw: s.address("ssl_certificate_authorities", "cacert"), at: at})
	c.add(setting{name: "cert_file", raw: s.address("ssl_certificate"), at: at})
	c.add(setting{name: "key_file", raw: s.address("ssl_key"), at: at})
	s.addTrust(&c, s.at("ssl_truststore_path", "truststore"), s.address("ssl_truststore_path", "truststore"))
	if s.has("ssl_keystore_path", "keystore") {
		s.problemf(s.at("ssl_keystore_path", "keystore"), keyStoreAdvice)
	}
	unverified := s.text("ssl_verification_mode") == "none"
	if !s.flag(true, "ssl_certificate_verification") || unverified || s.has("ca_trusted_fingerprint") {
		s.problemf(s.at("ssl_verification_mode", "ssl_certificate_verification", "ca_trusted_fingerprint"), verificationAdvice)
	}
	for _, name := range []string{"proxy", "custom_headers", "parameters", "bulk_path", "auth_type"} {
		if s.has(name) {
			s.problemf(s.at(name), "%s is not carried over; see docs/reference/connections.md for the ways to reach Elasticsearch", name)
		}
	}
	s.pass("truststore_password keystore_password ssl_truststore_password ssl_keystore_password ssl_truststore_type ssl_keystore_type",
		"certificates are read from PEM files")
	return c
}

// readHosts returns the hosts as URLs, and moves any user and password in them to the connection.
func (s *settings) readHosts(c *connection, secure bool, prefix string) (urls []string) {
	at := s.at("hosts")
	hosts := s.raw("hosts")
	if len(hosts) == 0 {
		hosts = []string{"127.0.0.1"}
	}
	for _, written := range hosts {
		// One variable may hold several hosts.
		expanded, _ := s.expand(written)
		several := []string{strings.TrimSpace(expanded)}
		if variable.FindString(written) == written {
			several = strings.Fields(expanded)
		}
		for _, host := range several {
			parts := hostURL.FindStringSubmatch(strings.TrimPrefix(host, "//"))
			switch {
			case parts == nil:
				s.problemf(at, "a host must be like https://host:port; set ELASTICSEARCH_URL by hand")
				continue
			case shellVariable.FindString(host) == host:
				s.notef(at, "%s must be a whole URL, such as https://host:9200", host)
				urls = append(urls, host)
				continue
			case !hasPort.MatchString(parts[4]):
				parts[4] += ":9200"
			}
			c.add(setting{name: "user", raw: parts[2], at: at})
			c.add(setting{name: "password", raw: parts[3], secret: true, option: "the password in hosts", at: at})
			path := cmp.Or(strings.Trim(parts[5], "/"), prefix)
			urls = append(urls, strings.TrimSuffix(cmp.Or(parts[1], scheme(secure))+"://"+parts[4]+"/"+path, "/"))
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}

// addTrust takes a CA in PEM, and asks for a Java trust store to be turned into one.
func (s *settings) addTrust(c *connection, at conf.Position, path string) {
	lower := strings.ToLower(path)
	if slices.ContainsFunc([]string{".pem", ".crt", ".cer"}, func(end string) bool { return strings.HasSuffix(lower, end) }) {
		c.add(setting{name: "ca_file", raw: path, at: at})
	} else if path != "" {
		s.problemf(at, "a Java trust store cannot be read; "+
			"export its certificates with `keytool -list -rfc`, and give that file as the connection's ca_file")
	}
}

const (
	keyStoreAdvice     = "a Java key store cannot be read; export it as PEM, and give the files as the connection's cert_file and key_file"
	verificationAdvice = "certificates are always verified; " +
		"give the server's CA as the connection's ca_file and, if the certificate has another name, server_name"
)

func scheme(secure bool) string {
	if secure {
		return "https"
	}
	return "http"
}
