package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/embed"
	"trino2es/internal/fault"
	"trino2es/internal/run"
)

func TestEmbeddingsAreOptional(t *testing.T) {
	setUp(t, "EMBEDDINGS_API_KEY=for another program")
	c := must(Load(""))
	require.NoError(t, c.Check())
	_, err := c.Embeddings("")
	require.ErrorContains(t, err, "EMBEDDINGS_URL is not set")
	require.True(t, fault.IsPermanent(err))
	_, known := c.Server(run.Embeddings, "")
	require.False(t, known)

	without := c.Digest()
	t.Setenv("EMBEDDINGS_URL", "http://127.0.0.1:7997")
	require.NotEqual(t, without, c.Digest())
}

func TestEmbeddingsConnections(t *testing.T) {
	setUp(t, "EMBEDDINGS_URL=https://models.example.com/v1/\r", "EMBEDDINGS_API_KEY_FILE=secret")
	c := must(Load(write(t, "config.yaml", "embeddings:\n  gpu: {url: 'http://gpu:8080', api_key_file: secret, max_requests: 16}\n")))
	require.NoError(t, c.Check())
	require.Equal(t, embed.Connection{URL: "https://models.example.com/v1", APIKey: secret, MaxRequests: 4}, must(c.Embeddings("")))
	require.Equal(t, embed.Connection{URL: "http://gpu:8080", APIKey: secret, MaxRequests: 16}, must(c.Embeddings("gpu")))
	server, _ := c.Server(run.Embeddings, "gpu")
	require.Equal(t, run.Server{Kind: run.Embeddings, Connection: "gpu", Addresses: []string{"http://gpu:8080"}}, server)
}

func TestBadEmbeddingsSettingsStopAWorker(t *testing.T) {
	for variable, want := range map[string]string{
		"EMBEDDINGS_URL=https://me:" + secret + "@host": "takes no user",
		"EMBEDDINGS_URL=https://host?key=" + secret:     "takes no user",
		"EMBEDDINGS_URL=host:7997":                      "must be a URL",
		"EMBEDDINGS_API_KEY=Bearer " + secret:           "no word such as Bearer",
		"EMBEDDINGS_MAX_REQUESTS=0":                     "from 1 to 64",
		"EMBEDDINGS_MAX_REQUESTS=many":                  "from 1 to 64",
	} {
		setUp(t, "EMBEDDINGS_URL=https://host", variable)
		c := must(Load(""))
		require.ErrorContains(t, c.Check(), want)
		require.NotContains(t, c.Check().Error(), secret)
		server, _ := c.Server(run.Embeddings, "")
		require.NotContains(t, server.String(), secret)
	}
}
