package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/logstash/conf"
)

// ConnectionsFile holds the named connections. Its name keeps apply from taking it for a job.
const ConnectionsFile = "connections.cfg"

// connection is how a plugin reached its server, in the words of the worker's config file.
type connection []setting

type setting struct {
	name string
	// raw may hold a ${VAR} that had no value.
	raw    string
	secret bool
	// option and at say where a person finds a secret.
	option string
	at     conf.Position
}

// Variable is an environment variable that the jobs need.
type Variable struct {
	Name string `json:"name"`
	// Value may refer to another variable as ${NAME}. It is empty for a secret that a file spells out.
	Value string `json:"value,omitzero"`
	// From says where that secret is.
	From string `json:"from,omitzero"`

	raw string
}

var shellQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`", "!", `"'!'"`)

// String writes the variable as a line for a shell.
func (v Variable) String() string {
	if v.From != "" {
		return fmt.Sprintf("export %s=...  # %s", v.Name, oneLine(v.From))
	}
	var text strings.Builder
	copied := 0
	for _, at := range shellVariable.FindAllStringIndex(v.Value, -1) {
		text.WriteString(shellQuoter.Replace(v.Value[copied:at[0]]) + v.Value[at[0]:at[1]])
		copied = at[1]
	}
	return fmt.Sprintf(`export %s="%s%s"`, v.Name, text.String(), shellQuoter.Replace(v.Value[copied:]))
}

var (
	shellVariable    = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)
	unfitForVariable = regexp.MustCompile(`[^A-Z0-9]+`)
)

func variableName(text string) string {
	return strings.Trim(unfitForVariable.ReplaceAllString(strings.ToUpper(text), "_"), "_")
}

func (s setting) variable(name string) Variable {
	if s.secret && shellVariable.FindString(s.raw) != s.raw {
		return Variable{Name: name, From: fmt.Sprintf("the value of %s at %s", s.option, s.at), raw: s.raw}
	}
	return Variable{Name: name, Value: s.raw, raw: s.raw}
}

// secret reads an option without resolving it, so that no secret of the environment is ever held.
func (s *settings) secret(name string, options ...string) setting {
	return setting{name: name, raw: s.rawText(options...), secret: true, option: options[0], at: s.at(options...)}
}

// add keeps the first value of each setting.
func (c *connection) add(s setting) {
	if s.raw != "" && c.get(s.name) == "" {
		*c = append(*c, s)
	}
}

func (c connection) get(name string) string {
	if i := slices.IndexFunc(c, func(s setting) bool { return s.name == name }); i >= 0 {
		return c[i].raw
	}
	return ""
}

func (c connection) equal(other connection) bool {
	return len(c) == len(other) && !slices.ContainsFunc(c, func(s setting) bool { return other.get(s.name) != s.raw })
}

// connect gives the jobs their connections: the default one if all reach a kind of server alike, and else named ones.
func (im *importer) connect(r *Result) {
	r.named = map[string][]connection{}
	for _, kind := range []string{"trino", "elasticsearch"} {
		var distinct []connection
		chosen := map[*string]int{}
		for i := range im.jobs {
			c := im.jobs[i].trino
			name := &im.jobs[i].job.Trino
			if kind != "trino" {
				c = im.jobs[i].elasticsearch
				name = &im.jobs[i].job.Elasticsearch
			}
			if len(c) > 0 && !slices.ContainsFunc(distinct, c.equal) {
				distinct = append(distinct, c)
			}
			if len(c) > 0 {
				chosen[name] = slices.IndexFunc(distinct, c.equal)
			}
		}
		if len(distinct) == 1 {
			for _, s := range distinct[0] {
				r.Variables = append(r.Variables, s.variable(variableName(kind+"_"+s.name)))
			}
			continue
		}
		for name, i := range chosen {
			*name = connectionName(kind, i)
		}
		for i, c := range distinct {
			r.named[kind] = append(r.named[kind], c)
			r.Variables = append(r.Variables, im.namedVariables(connectionName(kind, i), c)...)
		}
	}
}

func connectionName(kind string, i int) string { return fmt.Sprintf("%s-%d", kind, i+1) }

func (im *importer) namedVariables(name string, c connection) (variables []Variable) {
	for _, s := range c {
		if s.secret {
			variables = append(variables, s.variable(variableName(name+"_"+s.name)))
		} else if unset := variable.FindString(s.raw); unset != "" {
			im.problemf(s.at, "%s has no value; write it into the %s of %s in %s", unset, s.name, name, ConnectionsFile)
		}
	}
	return variables
}

// connectionsFile is the worker's config file, for imports that need named connections.
func (r *Result) connectionsFile() map[string]any {
	file := map[string]any{"version": 1}
	for kind, connections := range r.named {
		section := map[string]map[string]string{}
		for i, c := range connections {
			name := connectionName(kind, i)
			entry := map[string]string{}
			for _, s := range c {
				if s.secret {
					entry[s.name+"_env"] = variableName(name + "_" + s.name)
				} else {
					entry[s.name] = s.raw
				}
			}
			section[name] = entry
		}
		file[kind] = section
	}
	return file
}
