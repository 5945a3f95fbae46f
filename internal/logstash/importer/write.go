package importer

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Write puts the jobs in a folder. Unless it may overwrite, it writes nothing if a file there
// has other content, and its error wraps fs.ErrExist.
func (r *Result) Write(folder string, overwrite bool) error {
	files, err := r.render()
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(files) {
		path := filepath.Join(folder, name)
		if old, err := os.ReadFile(path); err == nil && !overwrite && !bytes.Equal(old, files[name]) {
			return &fs.PathError{Op: "write", Path: path, Err: fs.ErrExist}
		}
	}
	err = os.MkdirAll(folder, 0o777)
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), content, 0o666)
		}
	}
	if len(r.named) > 0 {
		path, pathErr := filepath.Abs(filepath.Join(folder, ConnectionsFile))
		r.Variables = append(r.Variables, Variable{Name: "TRINO2ES_CONFIG", Value: path})
		err = errors.Join(err, pathErr)
	}
	return err
}

func (r *Result) render() (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for _, j := range r.Jobs {
		if files[j.File], err = toYAML(j.header(), j.job); err != nil {
			return nil, fmt.Errorf("writing the job %s: %w", j.Name, err)
		}
	}
	if len(r.named) > 0 {
		files[ConnectionsFile], err = toYAML("# The worker's config file; see docs/reference/connections.md.\n", r.connectionsFile())
	}
	return files, err
}

func (j Job) header() string {
	text := fmt.Sprintf("# Imported from %s, line %d.\n", oneLine(filepath.Base(j.input.File)), j.input.Line)
	if j.Draft {
		text += "# A draft: settle the points below, then take .draft off this file's name.\n"
	}
	for _, f := range j.findings.of(blocker) {
		f.File = filepath.Base(f.File)
		text += "#   " + oneLine(f.String()) + "\n"
	}
	if j.job.ID != nil && len(j.job.Key) == 0 && !j.Draft {
		text += "# The key is the columns that the id is made from.\n"
	}
	return text
}

// oneLine replaces line breaks and other unprintable characters, so that text stays inside a # comment.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// toYAML goes by way of JSON, whose field names and order a job already has.
func toYAML(header string, value any) ([]byte, error) {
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
