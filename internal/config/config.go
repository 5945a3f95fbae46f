// Package config turns the environment and the worker's config file into connections.
// Secrets are read each time a connection is asked for, so a rotated file needs no restart.
package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/job"
)

// SecretPrefix begins the name of every variable that a job may name as a secret.
const SecretPrefix = "TRINO2ES_SECRET_"

// defaultName is the connection that a job gets when it names none.
const defaultName = "default"

// The kinds of server, as the config file spells them.
const (
	trinoKind         = "trino"
	elasticsearchKind = "elasticsearch"
	kafkaKind         = "kafka"
	embeddingsKind    = "embeddings"
)

// Config is what a worker knows that jobs do not.
type Config struct {
	// DataDir holds the Kafka views.
	DataDir   string
	TaskQueue string

	path string
	file file
}

// Load reads the config file at path. An empty path means TRINO2ES_CONFIG, and without that no file.
func Load(path string) (*Config, error) {
	c := &Config{path: cmp.Or(path, getenv("TRINO2ES_CONFIG"))}
	if c.path != "" {
		var err error
		if c.file, err = readFile(c.path); err != nil {
			return nil, fault.Permanentf("config file %s: %w", c.path, err)
		}
	}
	c.TaskQueue = cmp.Or(getenv("TEMPORAL_TASK_QUEUE"), c.file.TaskQueue, "trino2es")
	c.DataDir = cmp.Or(getenv("TRINO2ES_DATA_DIR"), beside(c.path, c.file.DataDir), defaultDataDir())
	return c, nil
}

func defaultDataDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		// Service accounts often have no home, and views can always be rebuilt.
		cache = os.TempDir()
	}
	return filepath.Join(cache, "trino2es", "data")
}

// Check builds every connection without using it, so that a worker refuses to start on a bad one.
func (c *Config) Check() error {
	return errors.Join(
		checkEach(c.names(trinoKind), c.Trino),
		checkEach(c.names(elasticsearchKind), c.Elasticsearch),
		checkEach(c.names(kafkaKind), c.Kafka),
		checkEach(c.names(embeddingsKind), c.Embeddings))
}

func checkEach[T any](names []string, build func(string) (T, error)) error {
	var errs []error
	for _, name := range names {
		_, err := build(name)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Secret returns the value of a variable that a job names, or of the file that NAME_FILE points at.
func (c *Config) Secret(name string) (string, error) {
	if !strings.HasPrefix(name, SecretPrefix) {
		// The name is not quoted back: it may be the secret itself.
		return "", fault.Permanentf("a job may name only a secret whose variable begins with %s; "+
			"rename the variable on the worker and in the job", SecretPrefix)
	}
	s := &settings{prefix: name}
	value := s.secret("")
	if value == "" {
		s.failf("%s is not set on the worker; set it, or set %[1]s_FILE to a file that holds it", name)
	}
	return value, s.err
}

func (c *Config) names(kind string) []string {
	names := slices.Collect(maps.Keys(c.file.connections(kind)))
	// An embeddings server has no default address, and most workers need none.
	if kind != embeddingsKind || c.Names(kind, defaultName) {
		names = append(names, defaultName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// settings finds a connection: in the file, or for the default one in the environment.
func (c *Config) settings(kind, name string) (*settings, error) {
	name = cmp.Or(name, defaultName)
	if entry, ok := c.file.connections(kind)[name]; ok {
		return &settings{prefix: kind + "." + name + ".", entry: entry, path: c.path}, nil
	}
	if name == defaultName {
		return &settings{prefix: strings.ToUpper(kind) + "_"}, nil
	}
	if c.path == "" {
		return nil, fault.Permanentf("there is no %s connection named %q because there is no config file; "+
			"define it in one and set TRINO2ES_CONFIG", kind, name)
	}
	known := c.names(kind)
	return nil, fault.Permanentf("there is no %s connection named %q%s; %s has %s",
		kind, name, job.Suggest(name, known), c.path, cmp.Or(strings.Join(known, ", "), "none"))
}

// getenv drops the carriage return that an env file with Windows line ends leaves on each value.
func getenv(name string) string { return strings.TrimRight(os.Getenv(name), "\r\n") }

// beside resolves a relative path against the folder of the config file.
func beside(config, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(config), path)
}
