package tree

import "go.yaml.in/yaml/v3"

// MaxTextBytes bounds the names and single values of a YAML document, all together.
const MaxTextBytes = 1 << 20

// Value returns a node as map[string]any, []any and single values, with its aliases and merge keys
// worked out. Names are the text that was written. Its errors are *Error.
//
// The library's own Decode has no bound on what aliases repeat, and compares every two names of an object.
func Value(node *yaml.Node) (any, error) {
	e := expander{open: map[*yaml.Node]bool{}}
	return e.value(node)
}

type expander struct {
	values, textBytes int
	// open holds the lists and objects around the value being read.
	open map[*yaml.Node]bool
	// aliased is true once an alias has been followed.
	aliased bool
}

// count adds to the totals, and fails once they are past a limit.
func (e *expander) count(line, values, textBytes int) error {
	e.values, e.textBytes = e.values+values, e.textBytes+textBytes
	err := checkValues(line, e.values)
	if e.textBytes > MaxTextBytes {
		err = errorf(line, "has more text than the limit of %d bytes", MaxTextBytes)
	}
	if err != nil && e.aliased {
		return errorf(line, "%v, counting each alias as all that it repeats", err)
	}
	return err
}

func (e *expander) follow(node *yaml.Node) *yaml.Node {
	if node.Kind != yaml.AliasNode {
		return node
	}
	e.aliased = true
	return node.Alias
}

// within counts a node, and calls read with the node that it stands for.
func (e *expander) within(written *yaml.Node, read func(*yaml.Node) error) error {
	node := e.follow(written)
	if e.open[node] {
		return errorf(written.Line, "the anchor &%s contains itself", node.Anchor)
	}
	if err := e.count(written.Line, 1, len(node.Value)); err != nil {
		return err
	}
	if node.Kind != yaml.ScalarNode {
		e.open[node] = true
		defer delete(e.open, node)
	}
	if err := checkDepth(written.Line, len(e.open)); err != nil {
		return err
	}
	return read(node)
}

func (e *expander) value(written *yaml.Node) (value any, err error) {
	err = e.within(written, func(node *yaml.Node) (err error) {
		switch node.Kind {
		case yaml.MappingNode:
			object := map[string]any{}
			value, err = object, e.fill(object, node)
		case yaml.SequenceNode:
			value, err = e.list(node)
		default:
			if node.Decode(&value) != nil {
				return errorf(node.Line, "has a value that is not what its tag %s says", node.Tag)
			}
		}
		return err
	})
	return value, err
}

func (e *expander) list(node *yaml.Node) ([]any, error) {
	var items []any
	for _, child := range node.Content {
		item, err := e.value(child)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// fill adds a mapping's entries to an object, except for names that the object has already.
// What the mapping merges in comes last, so its own entries win.
func (e *expander) fill(object map[string]any, node *yaml.Node) error {
	lines := map[string]int{}
	var merged *yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, child := node.Content[i], node.Content[i+1]
		name, err := e.name(key)
		if err != nil {
			return err
		}
		if lines[name] > 0 {
			return errorf(key.Line, "this is not YAML: mapping key %q already defined at line %d", name, lines[name])
		}
		if lines[name] = key.Line; key.Tag == "!!merge" {
			merged = child
			continue
		}
		value, err := e.value(child)
		if err != nil {
			return err
		}
		if _, taken := object[name]; !taken {
			object[name] = value
		}
	}
	return e.merge(object, merged)
}

func (e *expander) name(key *yaml.Node) (string, error) {
	node := e.follow(key)
	if node.Kind != yaml.ScalarNode {
		return "", errorf(key.Line, "has a list or an object where a name belongs; put values that begin with { or [ in quotes")
	}
	if err := checkName(key.Line, node.Value); err != nil {
		return "", err
	}
	return node.Value, e.count(key.Line, 0, len(node.Value))
}

// merge adds what follows a << to an object. Of several mappings the first wins.
func (e *expander) merge(object map[string]any, merged *yaml.Node) error {
	if merged == nil {
		return nil
	}
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	for _, source := range sources {
		err := e.within(source, func(node *yaml.Node) error {
			if node.Kind != yaml.MappingNode {
				return errorf(source.Line, "<< must be followed by an object or a list of objects")
			}
			return e.fill(object, node)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
