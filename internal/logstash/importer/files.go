package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"trino2es/internal/logstash/conf"
	"trino2es/internal/textfile"
	"trino2es/internal/tree"
)

// pipeline is the joined sections of one pipeline's files, and the settings it ran with.
type pipeline struct {
	conf.Config
	at conf.Position
	// id is empty outside a pipelines.yml.
	id      string
	escapes bool
	ecs     string
	text    string // of all its files
}

func (im *importer) load(path string) ([]*pipeline, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return im.loadFolder(path)
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	// Logstash accepts a pipeline under any file name, so the content decides before the extension does.
	if start := conf.Start(text); !conf.BeginsPipeline(text) && (isYAML(path) || strings.HasPrefix(start, "-")) {
		return im.loadList(path, text)
	}
	p := im.newPipeline(conf.Position{File: path})
	return []*pipeline{p}, p.parse(path, text)
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yml", ".yaml"}, strings.ToLower(filepath.Ext(path)))
}

// holdsPipeline reports whether a file can be read and begins as a pipeline does.
func holdsPipeline(path string) bool {
	text, err := readText(path)
	return err == nil && conf.BeginsPipeline(text)
}

func (im *importer) newPipeline(at conf.Position) *pipeline {
	return &pipeline{at: at, escapes: im.options.SupportEscapes}
}

func (im *importer) loadFolder(folder string) ([]*pipeline, error) {
	at := conf.Position{File: folder}
	list := filepath.Join(folder, "pipelines.yml")
	if info, err := os.Stat(list); err == nil && !info.IsDir() && !holdsPipeline(list) {
		return im.load(list)
	}
	files := im.configFiles(folder)
	if len(files) == 0 {
		return nil, &conf.Error{At: at, Message: "has no pipelines.yml and no .conf file"}
	}
	var apart []*pipeline
	for _, file := range files {
		p := im.newPipeline(conf.Position{File: file})
		if err := p.read(file); err != nil {
			return nil, err
		}
		apart = append(apart, p)
	}
	// Files that are each a whole pipeline stay apart: joined, they would send every input to every output.
	isPart := func(p *pipeline) bool {
		isConditional := func(n conf.Node) bool { return n.Plugin == nil }
		return len(p.Inputs) == 0 || len(p.Outputs) == 0 || slices.ContainsFunc(p.Outputs, isConditional)
	}
	if len(apart) > 1 && !slices.ContainsFunc(apart, isPart) {
		im.notef(at, "each file is a whole pipeline and is imported as one; "+
			"if Logstash ran the folder as a single pipeline, with every input going to every output, "+
			"import a pipelines.yml that says so")
		return apart, nil
	}
	joined := im.newPipeline(at)
	return []*pipeline{joined}, joined.read(files...)
}

// configFiles lists a folder's configuration files, and says which others it passes over.
func (im *importer) configFiles(folder string) (files []string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		im.problemf(conf.Position{File: folder}, "cannot be listed: %v", errors.Unwrap(err))
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch extension := strings.ToLower(filepath.Ext(path)); {
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || slices.Contains([]string{".sql", ".json", ".jar"}, extension):
		case slices.Contains([]string{".conf", ".cfg", ".config"}, extension) || (isYAML(path) && holdsPipeline(path)):
			files = append(files, path)
		default:
			im.notef(conf.Position{File: path}, "is not read; if it is part of a pipeline, end its name with .conf")
		}
	}
	return files
}

func (im *importer) loadList(path, text string) (pipelines []*pipeline, err error) {
	entries, places, err := parseList(path, text)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		p, err := im.loadEntry(conf.Position{File: path, Line: places[i].Line, Column: places[i].Column}, entry)
		if err != nil {
			return nil, err
		}
		pipelines = append(pipelines, p)
	}
	return pipelines, nil
}

// parseList returns the entries of a pipelines.yml, and the node that each came from.
func parseList(path, text string) (entries []any, places []*yaml.Node, err error) {
	at := conf.Position{File: path}
	roots, err := tree.ParseYAML(text)
	var list any
	if err == nil && len(roots) > 0 {
		list, err = tree.Value(roots[0])
	}
	entries, _ = list.([]any)
	switch refusal, refused := errors.AsType[*tree.Error](err); {
	case refused:
		if refusal.Line > 0 {
			at.Line = refusal.Line
			at.Column = 1
		}
		return nil, nil, &conf.Error{At: at, Message: refusal.Message}
	case err != nil:
		reason := strings.TrimPrefix(err.Error(), "yaml: ")
		return nil, nil, &conf.Error{At: at, Message: "is not YAML, which is indented with spaces: " + reason}
	case len(entries) == 0:
		const neither = "is neither a pipeline, which begins with input {, nor a list of pipelines, each beginning with - pipeline.id:"
		return nil, nil, &conf.Error{At: at, Message: neither}
	case len(entries) > maxJobs:
		return nil, nil, errTooManyJobs(at)
	}
	return entries, roots[0].Content, nil
}

func (im *importer) loadEntry(at conf.Position, entry any) (*pipeline, error) {
	settings, ok := entry.(map[string]any)
	if !ok {
		return nil, &conf.Error{At: at, Message: "must be a pipeline's settings, such as pipeline.id and path.config"}
	}
	set := map[string]string{}
	flatten(set, "", settings)
	take := func(name string) string {
		defer delete(set, name)
		return set[name]
	}
	p := im.newPipeline(at)
	p.id, _ = im.expand(take("pipeline.id"))
	p.ecs = take("pipeline.ecs_compatibility")
	if escapes := take("config.support_escapes"); escapes != "" {
		p.escapes = escapes == "true"
	}
	inline := take("config.string")
	pattern, _ := im.expand(take("path.config"))
	im.notePassed(at, sortedKeys(set), "they tune Logstash itself")
	switch {
	case inline != "":
		return p, p.parse(fmt.Sprintf("%s (config.string of line %d)", at.File, at.Line), inline)
	case pattern == "":
		return nil, &conf.Error{At: at, Message: "this pipeline has neither path.config nor config.string"}
	}
	var files []string
	for _, match := range im.locate(at, pattern) {
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			files = append(files, im.configFiles(match)...)
		} else if !strings.HasSuffix(match, "~") {
			files = append(files, match)
		}
	}
	if len(files) == 0 {
		im.problemf(at, "path.config finds no file at %s; copy the pipeline's files beside %s", pattern, filepath.Base(at.File))
	}
	return p, p.read(files...)
}

// flatten writes nested settings with dots, as pipelines.yml allows both forms.
func flatten(set map[string]string, prefix string, settings map[string]any) {
	const maxPrefixBytes = 100 // longer than any real setting; bounded as each nested name copies the prefix
	for name, value := range settings {
		if inner, ok := value.(map[string]any); ok && len(prefix)+len(name) < maxPrefixBytes {
			flatten(set, prefix+name+".", inner)
		} else if value != nil {
			set[prefix+name] = fmt.Sprint(value)
		}
	}
}

func (p *pipeline) read(files ...string) error {
	for _, file := range files {
		text, err := readText(file)
		if err != nil {
			return err
		}
		if err := p.parse(file, text); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) parse(file, text string) error {
	p.text += text
	if len(p.text) > conf.MaxBytes {
		return &conf.Error{At: p.at, Message: fmt.Sprintf("is larger than the limit of %d bytes", conf.MaxBytes)}
	}
	c, err := conf.Parse(file, text)
	p.Inputs = append(p.Inputs, c.Inputs...)
	p.Filters = append(p.Filters, c.Filters...)
	p.Outputs = append(p.Outputs, c.Outputs...)
	return err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(path string) (string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return "", &conf.Error{At: conf.Position{File: path}, Message: err.Error()}
	}
	return lineEnds.Replace(text), nil
}
