package tree

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxPathBytes keeps a long name from being copied once for every value below it.
const maxPathBytes = 200

// Lines holds the line of each value by its path in lower case, such as "lookups.0.topic".
type Lines map[string]int

// Find returns the line of a path, or else of the nearest value around it, or else zero.
func (l Lines) Find(path string) int {
	path = strings.ToLower(path[:min(len(path), maxPathBytes+1)])
	for l[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
	return l[path]
}

// add notes the line of a value. It returns the lines in which to note what the value holds,
// which are nil once the path is too long.
func (l Lines) add(parent, name string, line int) (inner Lines, path string) {
	if l == nil || len(parent)+len(name) >= maxPathBytes {
		return nil, ""
	}
	path = strings.ToLower(name)
	if parent != "" {
		path = parent + "." + path
	}
	if path != "" {
		l[path] = line
	}
	return l, path
}

// LinesOf returns the lines of a node that Value has accepted. An alias has only its own line.
func LinesOf(root *yaml.Node) Lines {
	lines := Lines{}
	lines.addYAML("", root)
	return lines
}

func (l Lines) addYAML(parent string, node *yaml.Node) {
	for i, child := range node.Content {
		name, line := strconv.Itoa(i), child.Line
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			name, line = node.Content[i-1].Value, node.Content[i-1].Line
		}
		inner, path := l.add(parent, name, line)
		inner.addYAML(path, child)
	}
}
