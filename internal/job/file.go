package job

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"trino2es/internal/tree"
)

// File is a job and the places in the files that it came from.
type File struct {
	Job  Job
	Path string

	lines     tree.Lines
	queryPath string
	queryLine int // of the query's first line; zero when its lines are not the file's
}

// IsFileName reports whether a path ends as job files do.
func IsFileName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// Load reads and validates a job in YAML or JSON. Every error wraps a *Mistake.
func Load(path string) (*File, error) {
	f := &File{Path: path, queryPath: path, lines: tree.Lines{}}
	if err := f.load(); err != nil {
		return nil, f.Locate(shorten(err))
	}
	return f, nil
}

func (f *File) load() error {
	text, err := readText(f.Path)
	if err != nil {
		return Mistakef("", "%v", err)
	}
	data := jsontext.Value(text)
	if strings.EqualFold(filepath.Ext(f.Path), ".json") || data.IsValid() {
		err = f.indexJSON(data)
	} else {
		data, err = f.convertYAML(text)
	}
	if err != nil {
		return err
	}
	if f.Job, err = decode(data); err != nil {
		return err
	}
	f.Job.Name = cmp.Or(f.Job.Name, strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path)))
	if err := f.readQueryFile(); err != nil {
		return err
	}
	return f.Job.Validate()
}

func (f *File) readQueryFile() error {
	path := f.Job.QueryFile
	if path == "" {
		return nil
	}
	if f.Job.Query != "" {
		return Mistakef("query_file", "cannot go with query; keep one of them")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(f.Path), path)
	}
	query, err := readText(path)
	if err != nil {
		return Mistakef("query_file", "%s %v", path, err)
	}
	f.Job.Query, f.Job.QueryFile, f.queryPath, f.queryLine = query, "", path, 1
	return nil
}

// readText drops a byte-order mark and carriage returns, so that an editor cannot change a job.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	defer file.Close()
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, decoder), maxFileBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot be read as UTF-8 text: %w", err)
	}
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("is larger than the limit of %d bytes", maxFileBytes)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}

// Locate puts the file and line in front of an error that wraps a *Mistake. It leaves others as they are.
func (f *File) Locate(err error) error {
	mistake, ok := errors.AsType[*Mistake](err)
	if !ok {
		return err
	}
	if mistake.QueryLine > 0 && f.queryLine > 0 {
		return fmt.Errorf("%s:%d: %w", f.queryPath, f.queryLine+mistake.QueryLine-1, mistake)
	}
	if line := f.lines.Find(mistake.Field); line > 0 {
		return fmt.Errorf("%s:%d: %w", f.Path, line, mistake)
	}
	return fmt.Errorf("%s: %w", f.Path, mistake)
}
