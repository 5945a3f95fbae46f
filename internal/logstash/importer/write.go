package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"trino2es/internal/tree"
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
		if files[j.File], err = tree.ToYAML(j.header(), j.job); err != nil {
			return nil, fmt.Errorf("writing the job %s: %w", j.Name, err)
		}
	}
	if len(r.named) > 0 {
		files[ConnectionsFile], err = tree.ToYAML("# The worker's config file; see docs/reference/connections.md.\n", r.connectionsFile())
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
