package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"trino2es/internal/job"
	"trino2es/internal/textfile"
	"trino2es/internal/tree"
)

const (
	// maxNames bounds the names in one object, as the YAML library compares every two of them.
	maxNames    = 1000
	fileVersion = 1
)

type file struct {
	// Version is fileVersion; zero is read as the same.
	Version       int              `yaml:"version"`
	TaskQueue     string           `yaml:"task_queue"`
	DataDir       string           `yaml:"data_dir"`
	Trino         map[string]entry `yaml:"trino"`
	Elasticsearch map[string]entry `yaml:"elasticsearch"`
	Kafka         map[string]entry `yaml:"kafka"`
	Embeddings    map[string]entry `yaml:"embeddings"`

	Unknown map[string]yaml.Node `yaml:",inline"`
}

// entry is one connection's settings by name.
type entry map[string]yaml.Node

var (
	tlsSettings   = []string{"ca_file", "cert_file", "key_file", "server_name"}
	oauthSettings = []string{"oauth_token_url", "oauth_client_id", "oauth_scope", "oauth_audience"}
)

// knownSettings lists each kind's settings. A secret is written as NAME_env or NAME_file.
var knownSettings = map[string]struct{ plain, secrets []string }{
	trinoKind: {
		plain: append([]string{
			"url", "user", "catalog", "schema", "session", "roles", "client_tags", "routing_group",
		}, oauthSettings...),
		secrets: []string{"password", "token", "oauth_client_secret", "extra_credentials"},
	},
	elasticsearchKind: {
		plain:   []string{"url", "cloud_id", "user", "aws_region", "aws_service"},
		secrets: []string{"password", "api_key", "cloud_auth"},
	},
	kafkaKind: {
		plain: append([]string{
			"brokers", "tls", "sasl_mechanism", "user", "max_view_size", "oauth_extensions", "aws_region",
			"schema_registry_url", "schema_registry_user",
		}, oauthSettings...),
		secrets: []string{"password", "oauth_client_secret", "schema_registry_password"},
	},
	embeddingsKind: {
		plain:   []string{"url", "max_requests"},
		secrets: []string{"api_key"},
	},
}

// wrongShape matches the YAML library's type error, which quotes a piece of the value.
var wrongShape = regexp.MustCompile("(?s)cannot unmarshal \\S+( `.*?`)? into \\S+")

func (f file) connections(kind string) map[string]entry {
	return map[string]map[string]entry{
		trinoKind: f.Trino, elasticsearchKind: f.Elasticsearch, kafkaKind: f.Kafka, embeddingsKind: f.Embeddings,
	}[kind]
}

func readFile(path string) (file, error) {
	var f file
	text, err := textfile.Read(path)
	if err != nil {
		return f, err
	}
	roots, err := tree.ParseYAML(text)
	if _, refused := errors.AsType[*tree.Error](err); refused {
		return f, err
	}
	switch {
	case err != nil:
		return f, explainYAML(text, err)
	case len(roots) == 0:
		return f, nil
	case len(roots) > 1:
		return f, errors.New("holds more than one YAML document; remove the --- between them")
	case isTooWide(roots[0]):
		return f, fmt.Errorf("has more names side by side than the limit of %d", maxNames)
	}
	if err := roots[0].Decode(&f); err != nil {
		return f, explainYAML(text, err)
	}
	return f, f.validate()
}

// explainYAML adds the likely cause to the library's error, and takes out the value that it quotes, which may be a secret.
func explainYAML(text string, err error) error {
	hint := "see docs/reference/connections.md for its form"
	if strings.Contains(text, "\n\t") {
		hint = "indent with spaces, not tabs"
	} else if strings.Contains(text, "\u00a0") {
		hint = "type plain spaces in place of its no-break spaces"
	}
	problem := wrongShape.ReplaceAllString(err.Error(), "the value is of the wrong kind")
	return fmt.Errorf("%s; %s", strings.TrimPrefix(problem, "yaml: unmarshal errors:\n  "), hint)
}

func isTooWide(node *yaml.Node) bool {
	return (node.Kind == yaml.MappingNode && len(node.Content) > 2*maxNames) || slices.ContainsFunc(node.Content, isTooWide)
}

func (f file) validate() error {
	if f.Version != 0 && f.Version != fileVersion {
		return fmt.Errorf("has version %d, and this program reads version %d; upgrade trino2es", f.Version, fileVersion)
	}
	kinds := []string{trinoKind, elasticsearchKind, kafkaKind, embeddingsKind}
	sections := slices.Concat(kinds, []string{"task_queue", "data_dir", "version"})
	if unknown := slices.Sorted(maps.Keys(f.Unknown)); len(unknown) > 0 {
		return unknownSetting(unknown[0], f.Unknown[unknown[0]].Line, sections)
	}
	for _, kind := range kinds {
		connections := f.connections(kind)
		for _, name := range slices.Sorted(maps.Keys(connections)) {
			if err := connections[name].validate(kind); err != nil {
				return fmt.Errorf("%s.%s: %w", kind, name, err)
			}
		}
	}
	return nil
}

func (e entry) validate(kind string) error {
	names := knownSettings[kind]
	known := slices.Concat(names.plain, tlsSettings)
	for _, secret := range names.secrets {
		known = append(known, secret+"_env", secret+"_file")
	}
	if len(e) == 0 {
		return fmt.Errorf("has no settings; give at least %s", known[0])
	}
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if slices.Contains(names.secrets, name) {
			return fmt.Errorf("line %d: secrets stay out of this file; write %s_env: VARIABLE or %[2]s_file: PATH", e[name].Line, name)
		}
		if !slices.Contains(known, name) {
			return unknownSetting(name, e[name].Line, known)
		}
	}
	return nil
}

func unknownSetting(name string, line int, known []string) error {
	if hint := job.Suggest(name, known); hint != "" {
		return fmt.Errorf("line %d: %q is not a setting%s", line, name, hint)
	}
	// The name is not quoted back: a missing space after a colon makes a value, perhaps a secret, part of it.
	return fmt.Errorf("line %d: unknown setting; the settings here are %s", line, strings.Join(known, ", "))
}
