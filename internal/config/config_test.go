package config

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/source"
	"trino2es/internal/table"
)

const secret = "hunter2"

// setUp leaves only the given NAME=value variables, and enters a folder that has a file "secret".
func setUp(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if kind, _, _ := strings.Cut(name, "_"); strings.Contains("TRINO2ES ELASTICSEARCH KAFKA TEMPORAL EMBEDDINGS", kind) && kind != "" {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	write(t, "secret", "\ufeff"+secret+"\r\n")
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDefaultsAreTheLocalStack(t *testing.T) {
	setUp(t)
	c := must(Load(""))
	require.Equal(t, "trino2es", c.TaskQueue)
	require.Equal(t, source.Connection{URL: localTrino, User: "trino2es", Session: map[string]string{}}, must(c.Trino("")))
	require.Equal(t, index.Connection{URLs: []string{localElasticsearch}}, must(c.Elasticsearch("")))
	require.Equal(t, table.Connection{Brokers: []string{localKafka}}, must(c.Kafka("")))
}

func TestEnvironment(t *testing.T) {
	setUp(t,
		"TRINO_URL=HTTPS://ann:p%40ss%2F@trino.example:8443/hive/sales/\r",
		"TRINO_SESSION=query_max_run_time=1h, hive.x = a=b",
		"ELASTICSEARCH_URL=https://a.example:9200/, https://b.example/search",
		"ELASTICSEARCH_API_KEY=id:key",
		"KAFKA_BROKERS=a.example:1,b.example:2", "KAFKA_SASL_MECHANISM=scram-sha-512", "KAFKA_USER=ann",
		"KAFKA_PASSWORD_FILE=secret", "KAFKA_MAX_VIEW_SIZE=1.5 GiB")
	c := must(Load(""))
	require.Equal(t, source.Connection{
		URL: "https://trino.example:8443", User: "ann", Password: "p@ss/", Catalog: "hive", Schema: "sales",
		Session: map[string]string{"query_max_run_time": "1h", "hive.x": "a=b"},
	}, must(c.Trino("")))
	require.Equal(t, index.Connection{URLs: []string{"https://a.example:9200", "https://b.example/search"}, APIKey: "aWQ6a2V5"}, must(c.Elasticsearch("")))
	require.Equal(t, table.Connection{
		Brokers: []string{"a.example:1", "b.example:2"}, Mechanism: "SCRAM-SHA-512", User: "ann", Password: secret, MaxBytes: 3 << 29,
	}, must(c.Kafka("")))
}

func TestCloudID(t *testing.T) {
	for decoded, want := range map[string]string{
		"cloud.example$abc$kibana":           "https://abc.cloud.example:443",
		"cloud.example:9243$abc$kibana":      "https://abc.cloud.example:9243",
		"cloud.example:9243$abc:9244$kibana": "https://abc.cloud.example:9244",
	} {
		setUp(t, "ELASTICSEARCH_CLOUD_ID=my:label:"+base64.StdEncoding.EncodeToString([]byte(decoded)), "ELASTICSEARCH_CLOUD_AUTH=elastic:a:b")
		require.Equal(t, index.Connection{URLs: []string{want}, User: "elastic", Password: "a:b"}, must(must(Load("")).Elasticsearch("")))
	}
}

const sample = `task_queue: reports
data_dir: views
trino:
  lake:
    url: https://trino.example
    token_file: ../secret
    ca_file: ca.pem
    session: {task_concurrency: 4}
elasticsearch:
  default:
    url: [https://a.example, https://b.example]
    user: ann
    password_env: SEARCH_PASSWORD
`

func TestFileAsPeopleSaveIt(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n\r\n"), "---\nversion: 1\n" + sample} {
		setUp(t, "TRINO2ES_CONFIG=etc/config.yaml", "SEARCH_PASSWORD="+secret, "ELASTICSEARCH_API_KEY=not-for-this-one")
		write(t, "etc/config.yaml", text)
		write(t, "etc/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		c := must(Load(""))
		require.NoError(t, c.Check())
		require.Equal(t, []string{"reports", filepath.Join("etc", "views")}, []string{c.TaskQueue, c.DataDir})
		require.Equal(t, index.Connection{URLs: []string{"https://a.example", "https://b.example"}, User: "ann", Password: secret}, must(c.Elasticsearch("")))

		lake := must(c.Trino("lake"))
		require.NoError(t, must(tls.Dial("tcp", server.Listener.Addr().String(), lake.TLS)).Close())
		lake.TLS = nil
		require.Equal(t, source.Connection{URL: "https://trino.example", Token: secret, Session: map[string]string{"task_concurrency": "4"}}, lake)

		write(t, "secret", "rotated")
		require.Equal(t, "rotated", must(c.Trino("lake")).Token)
		_, err := c.Trino("lakes")
		require.ErrorContains(t, err, `did you mean "lake"`)
	}
}

func requireRefusal(t *testing.T, err error, want string) {
	t.Helper()
	require.ErrorContains(t, err, want)
	require.NotContains(t, err.Error(), secret)
	require.True(t, fault.IsPermanent(err))
}

func TestMistakesInTheEnvironmentNameTheVariableAndNoSecret(t *testing.T) {
	for variables, want := range map[string]string{
		"TRINO_URL=trino.example:8080":                          "TRINO_URL must be a URL",
		"TRINO_URL=https://ann:hunter2/x@trino.example":         "percent-encode",
		"TRINO_URL=https://ann:12/hunter2@trino.example":        "percent-encode",
		"TRINO_URL=https://ann:hunter2%@trino.example":          "percent-encode",
		"TRINO_URL=https://trino.example?password=hunter2":      "takes no parameters",
		"TRINO_URL=http://ann:hunter2@trino.example":            "only over TLS",
		"TRINO_URL=https://t.example;TRINO_PASSWORD=hunter2":    "set TRINO_USER",
		"TRINO_PASSWORD=hunter2;TRINO_TOKEN=hunter2":            "keep one",
		"TRINO_PASSWORD=hunter2;TRINO_PASSWORD_FILE=secret":     "both TRINO_PASSWORD and TRINO_PASSWORD_FILE",
		"TRINO_PASSWORD_FILE=hunter2":                           "TRINO_PASSWORD_FILE names cannot be read",
		"TRINO_TOKEN=Bearer hunter2":                            "no word such as Bearer",
		"TRINO_SESSION=hunter2":                                 "name=value",
		"TRINO_CA_FILE=secret":                                  "holds no PEM certificate",
		"TRINO_CERT_FILE=secret":                                "TRINO_KEY_FILE",
		"ELASTICSEARCH_PASSWORD=hunter2":                        "go together",
		"ELASTICSEARCH_URL=https://ann:hunter2,x@a.example":     "must be a URL",
		"ELASTICSEARCH_API_KEY=hunter2;ELASTICSEARCH_USER=ann":  "keep one or the other",
		"ELASTICSEARCH_CLOUD_AUTH=hunter2":                      "must be user:password",
		"ELASTICSEARCH_CLOUD_ID=label:hunter2":                  "not a Cloud ID",
		"ELASTICSEARCH_CLOUD_ID=x;ELASTICSEARCH_URL=http://a.b": "keep one",
		"KAFKA_BROKERS=ann:hunter2@a.example:1":                 "host:port",
		"KAFKA_PASSWORD=hunter2":                                "KAFKA_SASL_MECHANISM must be one of",
		"TRINO_OAUTH_CLIENT_SECRET=hunter2":                     "set all three",
		"TRINO_OAUTH_TOKEN_URL=http://id.example;TRINO_OAUTH_CLIENT_ID=a;TRINO_OAUTH_CLIENT_SECRET=hunter2": "sent only over TLS",
		"TRINO_EXTRA_CREDENTIALS=key=hunter2 x":                            "ASCII with no spaces",
		"ELASTICSEARCH_AWS_SERVICE=es":                                     "needs ELASTICSEARCH_AWS_REGION",
		"ELASTICSEARCH_AWS_REGION=eu-west-1;ELASTICSEARCH_API_KEY=hunter2": "signs requests in place of",
		"KAFKA_SASL_MECHANISM=oauthbearer":                                 "KAFKA_OAUTH_TOKEN_URL go together",
		"KAFKA_SASL_MECHANISM=aws_msk_iam":                                 "KAFKA_AWS_REGION go together",
		"KAFKA_SCHEMA_REGISTRY_URL=http://:hunter2@r.example":              "KAFKA_SCHEMA_REGISTRY_PASSWORD go together",
		"KAFKA_TLS=maybe":                                                  "true or false",
		"KAFKA_MAX_VIEW_SIZE=-1GB":                                         "must be a size",
	} {
		t.Run(want, func(t *testing.T) {
			setUp(t, strings.Split(variables, ";")...)
			requireRefusal(t, must(Load("")).Check(), want)
		})
	}
}

func TestTheFileMayHaveOneMiBAndNoMore(t *testing.T) {
	setUp(t)
	const setting = "\ntask_queue: last"
	text := strings.Repeat("#", 1<<20-len(setting)) + setting
	require.Equal(t, "last", must(Load(write(t, "config.yaml", text))).TaskQueue)
	_, err := Load(write(t, "config.yaml", "#"+text))
	requireRefusal(t, err, "larger than the limit of 1048576 bytes")
}

func TestMistakesInTheFileNameThePlaceAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"version: 2":                        "upgrade trino2es",
		"elasticsaerch: {}":                 `did you mean "elasticsearch"`,
		"trino:\n\tlake: {}":                "not tabs",
		"trino: hunter2":                    "line 1: the value is of the wrong kind",
		"trino: {url: hunter2}":             "line 1: the value is of the wrong kind",
		"trino: {a: }":                      "has no settings",
		"trino: {a: {user: ann}}":           "trino.a.url is missing",
		"trino: {a: {password: hunter2}}":   "secrets stay out of this file",
		"trino: {a: {password:hunter2}}":    "unknown setting",
		"trino: {a: {url: [a, b]}}":         "must be one value",
		"trino: {a: {url: a}, a: {url: b}}": "already defined",
		"task_queue: a\n---\ntrino: {}":     "more than one YAML document",

		"trino: {a: {url: 'https://ann:hunter2@t.example'}}":            "holds a password",
		"trino: {a: {url: 'https://t.example', password_env: hunter2}}": "trino.a.password_env names is not set",
	} {
		t.Run(want, func(t *testing.T) {
			setUp(t)
			c, err := Load(write(t, "config.yaml", text))
			if err == nil {
				err = c.Check()
			}
			requireRefusal(t, err, want)
			require.ErrorContains(t, err, "config.yaml")
		})
	}
}

func TestJobsReachOnlyTheSecretsMeantForThem(t *testing.T) {
	setUp(t, "TRINO2ES_SECRET_A="+secret, "TRINO2ES_SECRET_b_FILE=secret", "TRINO_PASSWORD="+secret)
	c := must(Load(""))
	require.Equal(t, secret, must(c.Secret("TRINO2ES_SECRET_A")))
	require.Equal(t, secret, must(c.Secret("TRINO2ES_SECRET_b")))
	for name, want := range map[string]string{"TRINO_PASSWORD": "begins with", secret: "begins with", "TRINO2ES_SECRET_C": "is not set"} {
		_, err := c.Secret(name)
		requireRefusal(t, err, want)
	}
}

func TestEachTrinoConnectionHasItsRoutingGroup(t *testing.T) {
	t.Setenv("TRINO_URL", "http://127.0.0.1:8080")
	t.Setenv("TRINO_ROUTING_GROUP", "adhoc\r")
	path := filepath.Join(t.TempDir(), "connections.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`trino:
  night: {url: "http://127.0.0.1:8080", routing_group: etl}
  broken: {url: "http://127.0.0.1:8080", routing_group: "a\nb: c"}`), 0o600))
	c, err := Load(path)
	require.NoError(t, err)
	for name, want := range map[string]string{"": "adhoc", "night": "etl"} {
		conn, err := c.Trino(name)
		require.NoError(t, err)
		require.Equal(t, want, conn.RoutingGroup)
	}
	_, err = c.Trino("broken")
	require.ErrorContains(t, err, "trino.broken.routing_group must be one line")

	usual, _ := c.Server("Trino", "")
	night, _ := c.Server("Trino", "night")
	require.False(t, usual.Is(night), "one gateway's groups may have other data")
}
