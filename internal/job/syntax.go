package job

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxDepth = 64

var leadingZeros = regexp.MustCompile(`^0+(\d)`)

var yamlErrorLine = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)$`)

// indexJSON checks JSON text and notes the line of each field.
func (f *File) indexJSON(text string) error {
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text))
	line, counted := 1, 0
	lineAt := func(offset int64) int {
		end := max(counted, min(int(offset), len(text)))
		line, counted = line+strings.Count(text[counted:end], "\n"), end
		return line
	}
	for {
		_, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return f.mistakeAt(lineAt(syntactic.ByteOffset), "this is not JSON: "+syntactic.Err.Error())
		}
		if decoder.StackDepth() > maxDepth {
			return f.tooDeep(lineAt(decoder.InputOffset()))
		}
		if path := strings.ToLower(fieldPath(decoder.StackPointer())); path != "" && f.lines[path] == 0 {
			f.lines[path] = lineAt(decoder.InputOffset())
		}
	}
}

// convertYAML turns YAML text into JSON, so that both are decoded by one set of rules.
func (f *File) convertYAML(text string) (jsontext.Value, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root, second yaml.Node
	if err := decoder.Decode(&root); err != nil {
		return nil, f.explainYAML(text, err)
	}
	if err := decoder.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		return nil, f.explainYAML(text, err)
	} else if err == nil && second.Content[0].Tag != "!!null" {
		return nil, f.mistakeAt(second.Line, "a second document begins here; a file holds one job")
	}
	if err := f.indexYAML(root.Content[0], nil); err != nil {
		return nil, err
	}
	var tree any
	if err := root.Decode(&tree); err != nil {
		return nil, f.explainYAML(text, err)
	}
	data, err := json.Marshal(tree, json.Deterministic(true))
	if err != nil || len(data) > maxFileBytes {
		return nil, Mistakef("", "does not fit in %d bytes of JSON; look for .inf, .nan or repeated aliases", maxFileBytes)
	}
	return data, nil
}

// indexYAML notes the line of each field, and keeps names and dates as the text that was written.
func (f *File) indexYAML(node *yaml.Node, path []string) error {
	if len(path) > maxDepth {
		return f.tooDeep(node.Line)
	}
	// YAML would read version 8.10 as 8.1, a count of 1.000 as 1, and 0500 as octal.
	ours := len(path) > 0 && path[0] != "mappings" && path[0] != "settings"
	if node.Tag == "!!timestamp" || (node.Tag == "!!float" && ours) {
		node.Tag = "!!str"
	} else if node.Tag == "!!int" {
		node.Value = leadingZeros.ReplaceAllString(node.Value, "$1")
	}
	if len(path) == 1 && path[0] == "query" && node.Style == yaml.LiteralStyle {
		f.queryLine = node.Line + 1
	}
	for i, child := range node.Content {
		name, line := strconv.Itoa(i), child.Line
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				if child.Tag != "!!merge" {
					child.Tag = "!!str"
				}
				continue
			}
			name, line = strings.ToLower(node.Content[i-1].Value), node.Content[i-1].Line
		}
		childPath := append(path[:len(path):len(path)], name)
		f.lines[strings.Join(childPath, ".")] = line
		if err := f.indexYAML(child, childPath); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) explainYAML(text string, err error) error {
	parts := yamlErrorLine.FindStringSubmatch(err.Error())
	if parts == nil {
		return errEmpty
	}
	line, _ := strconv.Atoi(parts[1])
	message := "this is not YAML: " + parts[2]
	switch tab := strings.Index(text, "\n\t"); {
	case tab >= 0 && (strings.Contains(message, "cannot start any token") || strings.Contains(message, "tab character")):
		line, message = strings.Count(text[:tab], "\n")+2, "YAML is indented with spaces, and this line begins with a tab"
	case strings.Contains(text, ":\u00a0"):
		before, _, _ := strings.Cut(text, ":\u00a0")
		line, message = strings.Count(before, "\n")+1, "the colon is followed by a no-break space; type a plain space"
	case strings.Contains(message, "expected alphabetic") || strings.Contains(message, "cannot start any token"):
		message += "; put values that begin with *, @ or % in quotes"
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; put values that contain ": " in quotes, or write them below "|"`
	}
	return f.mistakeAt(line, message)
}

func (f *File) tooDeep(line int) error {
	return f.mistakeAt(line, "is nested deeper than the limit of "+strconv.Itoa(maxDepth)+" levels")
}

// mistakeAt reports a mistake that belongs to a line rather than to a field.
func (f *File) mistakeAt(line int, message string) error {
	f.lines[""] = line
	return &Mistake{Message: message}
}
