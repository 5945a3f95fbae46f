package job

import (
	"encoding/json/jsontext"
	"errors"
	"path/filepath"
	"strings"

	"trino2es/internal/tree"
)

// layer is the content of one file: a job's own, or its defaults.
type layer struct {
	path string
	// fields has all but the vars. It is nil if there are mistakes.
	fields *node
	// vars is nil if the file does not mention them.
	vars *node
	// mistakes are those that keep the file from being used at all.
	mistakes Findings

	lines     tree.Lines
	queryLine int // of the query's first line; zero when its lines are not the file's
}

func readLayer(path string) *layer {
	l := &layer{path: path, lines: tree.Lines{}}
	all := mistakesIn(l.load())
	for _, mistake := range all[:min(len(all), maxMistakes)] {
		l.mistakes = append(l.mistakes, l.finding(mistake))
	}
	return l
}

func (l *layer) finding(mistake *Mistake) Finding {
	return Finding{File: l.path, Line: l.lines.Find(mistake.Field), Mistake: mistake.short()}
}

func (l *layer) load() error {
	data, err := l.readJSON()
	if errors.Is(err, errEmpty) && isDefaults(l.path) {
		data, err = jsontext.Value("{}"), nil
	}
	if err != nil {
		return err
	}
	root := parseNode(data, l)
	if root.kind != '{' && isDefaults(l.path) {
		return Mistakef("", "defaults are an object with some of a job's fields, such as time_zone: Europe/Berlin")
	}
	if root.kind != '{' {
		return errNoObject
	}
	isVars := func(m member) bool { return foldName(m.name) == varsField }
	l.fields = root.without(isVars)
	for _, m := range root.without(func(m member) bool { return !isVars(m) }).members {
		if l.vars != nil {
			return Mistakef(varsField, "is given twice; keep one")
		}
		l.vars = m.value
	}
	return checkVars(l.vars)
}

// readJSON returns the file's content as JSON, and notes the line of each field.
func (l *layer) readJSON() (jsontext.Value, error) {
	text, err := readText(l.path)
	if err != nil {
		return nil, inField("", err)
	}
	if strings.TrimSpace(text) == "" {
		return nil, errEmpty
	}
	data := jsontext.Value(text)
	if strings.EqualFold(filepath.Ext(l.path), ".json") || data.IsValid() {
		err = l.indexJSON(data)
	} else {
		data, err = l.convertYAML(text)
	}
	if err != nil {
		return nil, err
	}
	return data, checkJSON(data)
}

// field returns a top-level field as it was written, or nil.
func (l *layer) field(name string) *node {
	for _, m := range l.fields.members {
		if foldName(m.name) == foldName(name) {
			return m.value
		}
	}
	return nil
}
