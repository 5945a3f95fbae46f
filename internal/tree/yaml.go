package tree

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The parser copies a %TAG directive's prefix into every value that uses it, so a small file could take gigabytes.
var tagDirective = regexp.MustCompile(`%TAG[ \t]+!`)

// ParseYAML returns the roots of the first two documents that are not empty. The caller bounds the text's size.
// Its errors are *Error, or the YAML library's for text that is not YAML.
func ParseYAML(text string) (roots []*yaml.Node, err error) {
	if err := checkBeforeParsing(text); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for len(roots) < 2 {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && strings.Contains(err.Error(), "exceeded max depth") { // the parser's own limit is far past ours
			return nil, checkDepth(0, MaxDepth+1)
		}
		if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			root.Line = document.Line // that of the ---, if there is one
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// yamlLineEnds turns all that the parser takes for the end of a line into LF.
var yamlLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// checkBeforeParsing refuses what the cap on size does not make cheap, as the parser cannot be stopped once it has begun.
func checkBeforeParsing(text string) error {
	if at := tagDirective.FindStringIndex(text); at != nil {
		return errorf(strings.Count(text[:at[0]], "\n")+1, "has a %%TAG directive, which is not supported; take it out")
	}
	number := 0
	for line := range strings.Lines(yamlLineEnds.Replace(text)) {
		number++
		indent := len(line) - len(strings.TrimLeft(line, " \t-?:")) // "- - a" is nested too
		if indent > maxYAMLIndent {
			return errorf(number, "is indented by %d columns; the limit is %d", indent, maxYAMLIndent)
		}
	}
	return nil
}

// Value has the library decode a node that is within the limits into map[string]any, []any and single values.
// Names are the text that was written, as JSON has no others. Its errors are *Error.
func Value(node *yaml.Node) (any, error) {
	if err := new(yamlChecker).check(node, nil); err != nil {
		return nil, err
	}
	var value any
	if err := node.Decode(&value); err != nil {
		problem := strings.TrimPrefix(err.Error(), "yaml: ")
		if strings.Contains(problem, "excessive aliasing") {
			return nil, errorf(0, "gets more than 99%% of its values from aliases; write some of them out")
		}
		return nil, errorf(0, "this is not YAML: %s", problem)
	}
	return value, nil
}

// yamlChecker holds a document to the limits. It also finds the mistakes for which the library gives no line.
type yamlChecker struct {
	values, textBytes int
	sawAlias          bool
}

func (c *yamlChecker) check(written *yaml.Node, parents []*yaml.Node) error {
	node, line := target(written), written.Line
	c.values++
	if err := c.countText(written); err != nil {
		return err
	}
	if node.Kind == yaml.ScalarNode {
		hasTag := node.Style&yaml.TaggedStyle != 0
		if hasTag && node.Decode(new(any)) != nil {
			return errorf(line, "has a value that is not what its tag %s says", node.Tag)
		}
		return nil
	}
	if slices.Contains(parents, node) {
		return errorf(line, "the anchor &%s contains itself", node.Anchor)
	}
	parents = append(parents, node)
	if err := checkDepth(line, len(parents)); err != nil {
		return err
	}
	if node.Kind == yaml.MappingNode {
		return c.checkObject(node, parents)
	}
	for _, item := range node.Content {
		if err := c.check(item, parents); err != nil {
			return err
		}
	}
	return nil
}

func (c *yamlChecker) checkObject(object *yaml.Node, parents []*yaml.Node) error {
	lines := map[string]int{}
	for entry := range slices.Chunk(object.Content, 2) {
		key, value := entry[0], entry[1]
		name := target(key).Value
		switch {
		case target(key).Kind != yaml.ScalarNode:
			return errorf(key.Line, "has a list or an object where a name belongs; put values that begin with { or [ in quotes")
		case lines[name] > 0: // the library would write a message for every pair of them
			return errorf(key.Line, "this is not YAML: mapping key %q already defined at line %d", name, lines[name])
		case key.Tag != "!!merge":
			entry[0] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: name, Line: key.Line}
		case !isMergeable(value):
			return errorf(value.Line, "<< must be followed by an object or a list of objects")
		}
		lines[name] = key.Line
		if err := cmp.Or(checkName(key.Line, name), c.countText(key)); err != nil {
			return err
		}
		if err := c.check(value, parents); err != nil {
			return err
		}
	}
	if len(lines) > maxYAMLNames {
		return errorf(object.Line, "has more names side by side than the limit of %d", maxYAMLNames)
	}
	return nil
}

// countText adds a node's text to the total, and fails once a total is past its limit.
// The library's own guard counts the values that aliases repeat, but not their length.
func (c *yamlChecker) countText(written *yaml.Node) error {
	c.textBytes += len(target(written).Value)
	c.sawAlias = c.sawAlias || written.Kind == yaml.AliasNode
	err := cmp.Or(checkText(written.Line, c.textBytes), checkValues(written.Line, c.values))
	if err != nil && c.sawAlias {
		return errorf(written.Line, "%v, counting each alias as all that it repeats", err)
	}
	return err
}

// target returns the node that an alias stands for, and any other node as it is.
func target(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isMergeable(node *yaml.Node) bool {
	isOther := func(node *yaml.Node) bool { return target(node).Kind != yaml.MappingNode }
	if node.Kind == yaml.SequenceNode {
		return !slices.ContainsFunc(node.Content, isOther)
	}
	return !isOther(node)
}
