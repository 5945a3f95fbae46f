package tree

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"

	"go.yaml.in/yaml/v3"
)

// ToYAML writes a value below a header of comments. It goes by way of JSON, whose field names and order a job already has.
func ToYAML(header string, value any) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	node, err := nextNode(jsontext.NewDecoder(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	out := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return out.Bytes(), err
}

func nextNode(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch kind := token.Kind(); {
	case err != nil:
		return nil, err
	case kind == '{':
		node.Kind = yaml.MappingNode
	case kind == '[':
		node.Kind = yaml.SequenceNode
		node.Style = yaml.FlowStyle
	case kind == '"':
		node.SetString(token.String())
		return node, nil
	default:
		node.Value = token.String()
		return node, nil
	}
	for kind := decoder.PeekKind(); kind != '}' && kind != ']'; kind = decoder.PeekKind() {
		child, err := nextNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
		if child.Kind != yaml.ScalarNode {
			node.Style = 0
		}
	}
	_, err = decoder.ReadToken()
	return node, err
}
