package config

import (
	"cmp"
	"strconv"
	"strings"

	"trino2es/internal/embed"
)

// maxEmbeddingRequests bounds max_requests, as each request in flight holds its reply in memory.
const maxEmbeddingRequests = 64

// Embeddings returns a connection by name. Empty is the default one.
func (c *Config) Embeddings(name string) (embed.Connection, error) {
	s, err := c.settings(embeddingsKind, name)
	if err != nil {
		return embed.Connection{}, err
	}
	if s.text("url") == "" {
		s.failf("%s is not set; set it to a server with OpenAI's interface for embeddings, such as https://host/v1", s.label("url"))
	}
	// Checked first, as a password in a URL has advice of its own that does not fit here.
	if strings.ContainsAny(s.text("url"), "@?#") {
		s.failf("%s takes no user, password or parameters; give a key as the secret %s", s.label("url"), s.label("api_key"))
	}
	server := s.server("url", s.text("url"))
	conn := embed.Connection{
		URL:    server.Scheme + "://" + server.Host + strings.TrimRight(server.EscapedPath(), "/"),
		APIKey: s.headerSecret("api_key"),
		TLS:    s.tls(),
	}
	conn.MaxRequests, err = strconv.Atoi(cmp.Or(s.text("max_requests"), strconv.Itoa(embed.DefaultRequests)))
	if err != nil || conn.MaxRequests < 1 || conn.MaxRequests > maxEmbeddingRequests {
		s.failf("%s must be a number from 1 to %d", s.label("max_requests"), maxEmbeddingRequests)
	}
	return conn, s.err
}
