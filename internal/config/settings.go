package config

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/textfile"
)

// settings reads one connection, from the config file's entry or else from the environment,
// where the setting ca_file of Trino is TRINO_CA_FILE. It keeps the first error.
// Errors name settings and never quote a value that might hold a secret.
type settings struct {
	prefix string
	entry  entry
	path   string
	err    error
}

func (s *settings) inFile() bool { return s.entry != nil }

// label returns a setting's name as its author wrote it.
func (s *settings) label(name string) string {
	if s.inFile() {
		return s.prefix + name
	}
	return s.prefix + strings.ToUpper(name)
}

func (s *settings) failf(format string, args ...any) {
	if s.err != nil {
		return
	}
	if s.inFile() {
		format = "config file %s: " + format
		args = append([]any{s.path}, args...)
	}
	s.err = fault.Permanentf(format, args...)
}

// decode reports whether the file gives the setting in the shape of value.
func (s *settings) decode(name string, value any) bool {
	node, ok := s.entry[name]
	return ok && node.Decode(value) == nil
}

func (s *settings) text(name string) string {
	if !s.inFile() {
		return strings.TrimSpace(getenv(s.label(name)))
	}
	var value string
	if _, given := s.entry[name]; given && !s.decode(name, &value) {
		s.failf("%s must be one value", s.label(name))
	}
	return strings.TrimSpace(value)
}

// list reads a YAML list or values set apart by commas.
func (s *settings) list(name string) []string {
	var written, values []string
	if !s.decode(name, &written) {
		written = strings.Split(s.text(name), ",")
	}
	for _, value := range written {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// pairs reads a YAML object or name=value pairs set apart by commas.
func (s *settings) pairs(name string) map[string]string {
	var pairs map[string]string
	if s.decode(name, &pairs) {
		return pairs
	}
	pairs = map[string]string{}
	for _, pair := range s.list(name) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			s.failf("%s must be name=value pairs set apart by commas", s.label(name))
		}
		pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return pairs
}

func (s *settings) flag(name string) bool {
	switch strings.ToLower(s.text(name)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0", "":
	default:
		s.failf("%s must be true or false", s.label(name))
	}
	return false
}

// content reads the file that a setting names.
func (s *settings) content(name string) string {
	path := s.text(name)
	if path == "" {
		return ""
	}
	text, err := textfile.Read(beside(s.path, path))
	if err != nil {
		s.failf("the file that %s names %v", s.label(name), err)
	} else if strings.TrimSpace(text) == "" {
		s.failf("the file that %s names is empty", s.label(name))
	}
	return text
}

func (s *settings) secret(name string) string {
	source, variable := s.label(name), s.label(name)
	if s.inFile() {
		source, variable = s.label(name+"_env"), s.text(name+"_env")
	}
	value := getenv(variable)
	fromFile := strings.TrimRight(s.content(name+"_file"), "\r\n")
	switch {
	case s.inFile() && variable != "" && value == "":
		s.failf("the variable that %s names is not set", source)
	case value != "" && fromFile != "":
		s.failf("both %s and %s are set; keep one", source, s.label(name+"_file"))
	}
	return value + fromFile
}

// headerSecret reads a secret that is sent as it is in an HTTP header.
func (s *settings) headerSecret(name string) string {
	value := strings.TrimSpace(s.secret(name))
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		s.failf("%s must be one line with no spaces, and no word such as Bearer in front", s.label(name))
	}
	return value
}

// server parses an HTTP address. It returns an empty URL after an error.
func (s *settings) server(name, address string) *url.URL {
	u, err := url.Parse(address)
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
	// An @ past the host is what an unescaped / ? or # in a password leaves behind.
	if !isHTTP || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		s.failf("%s must be a URL such as https://host:port; percent-encode any user or password in it", s.label(name))
		return &url.URL{}
	}
	if _, has := u.User.Password(); has && s.inFile() {
		s.failf("%s holds a password, and secrets stay out of this file; use password_env or password_file", s.label(name))
	}
	return u
}

// tls returns nil when no setting asks for more than the system's defaults.
func (s *settings) tls() *tls.Config {
	ca := s.content("ca_file")
	cert, key := s.content("cert_file"), s.content("key_file")
	serverName := s.text("server_name")
	if ca+cert+key+serverName == "" {
		return nil
	}
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if ca != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			s.failf("the file that %s names holds no PEM certificate", s.label("ca_file"))
		}
	}
	if cert+key != "" {
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			s.failf("%s and %s must name a PEM certificate and its key: %v", s.label("cert_file"), s.label("key_file"), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

// require fails when an entry of the file lacks the address; only the environment has a default.
func (s *settings) require(name string) {
	if s.inFile() {
		s.failf("%s is missing", s.label(name))
	}
}
