package job

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"trino2es/internal/tree"
)

var leadingZeros = regexp.MustCompile(`^0+(\d)`)

var yamlErrorLine = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// indexJSON checks JSON text and notes the line of each field.
func (l *layer) indexJSON(data []byte) error {
	err := tree.CheckJSON(data, l.lines)
	if refusal, ok := errors.AsType[*tree.Error](err); ok {
		return l.mistakeAt(refusal.Line, refusal.Message)
	}
	return err
}

// convertYAML turns YAML text into JSON, so that both are decoded by one set of rules.
func (l *layer) convertYAML(text string) (jsontext.Value, error) {
	roots, err := tree.ParseYAML(text)
	switch {
	case err != nil:
		return nil, l.explainYAML(text, err)
	case len(roots) == 0:
		return nil, errEmpty
	case len(roots) > 1:
		return nil, l.mistakeAt(roots[1].Line, "a second document begins here; a file holds one job")
	}
	root := roots[0]
	keepVarsAsText(root)
	for i := 1; i < len(root.Content); i += 2 {
		name, value := strings.ToLower(root.Content[i-1].Value), root.Content[i]
		keepAsWritten(value, name != "mappings" && name != "settings")
		if name == "query" && value.Style == yaml.LiteralStyle {
			l.queryLine = value.Line + 1
		}
	}
	value, err := tree.Value(root)
	if err != nil {
		return nil, l.explainYAML(text, err)
	}
	l.lines = tree.LinesOf(root)
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, Mistakef("", "has a value that JSON cannot hold; look for .inf, .nan or !!binary")
	}
	return data, nil
}

// keepVarsAsText stops YAML from reading a var's 007 or 0x1F as a number. It copies each value, which an alias may share.
func keepVarsAsText(root *yaml.Node) {
	for i := 1; i < len(root.Content); i += 2 {
		vars := root.Content[i]
		if foldName(root.Content[i-1].Value) != varsField || vars.Kind != yaml.MappingNode {
			continue
		}
		for at := 1; at < len(vars.Content); at += 2 {
			value := *cmp.Or(vars.Content[at].Alias, vars.Content[at])
			if value.Kind == yaml.ScalarNode && value.Tag != "!!null" {
				value.Tag = "!!str"
				vars.Content[at] = &value
			}
		}
	}
}

// keepAsWritten stops YAML from reading a date as a time and 0500 as octal. With fractions set,
// it also keeps version 8.10 from becoming 8.1, and a count of 1.000 from becoming 1.
func keepAsWritten(node *yaml.Node, fractions bool) {
	if node.Tag == "!!timestamp" || (node.Tag == "!!float" && fractions) {
		node.Tag = "!!str"
	} else if node.Tag == "!!int" {
		node.Value = leadingZeros.ReplaceAllString(node.Value, "$1")
	}
	for i, child := range node.Content {
		if isName := node.Kind == yaml.MappingNode && i%2 == 0; !isName {
			keepAsWritten(child, fractions)
		}
	}
}

func (l *layer) explainYAML(text string, err error) error {
	if refusal, ok := errors.AsType[*tree.Error](err); ok {
		return l.mistakeAt(refusal.Line, refusal.Message)
	}
	parts := yamlErrorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := "this is not YAML: " + parts[2]
	tab := strings.Index(text, "\n\t")
	badStart := strings.Contains(message, "cannot start any token")
	switch {
	case tab >= 0 && (badStart || strings.Contains(message, "tab character")):
		line = strings.Count(text[:tab], "\n") + 2
		message = "YAML is indented with spaces, and this line begins with a tab"
	case strings.Contains(text, ":\u00a0"):
		before, _, _ := strings.Cut(text, ":\u00a0")
		line = strings.Count(before, "\n") + 1
		message = "the colon is followed by a no-break space; type a plain space"
	case strings.Contains(message, "expected alphabetic") || badStart:
		message += "; put values that begin with *, @ or % in quotes"
	case strings.Contains(message, "did not find expected ','") && strings.Contains(text, "${"):
		message += "; within [ ] or { }, put values that contain ${...} in quotes"
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; put values that contain ": " in quotes, or write them below "|"`
	}
	return l.mistakeAt(line, message)
}

// mistakeAt reports a mistake that belongs to a line rather than to a field.
func (l *layer) mistakeAt(line int, message string) error {
	l.lines[""] = line
	return &Mistake{Message: message}
}
