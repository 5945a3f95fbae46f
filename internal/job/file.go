package job

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"trino2es/internal/textfile"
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

// Finding is a mistake and its place.
type Finding struct {
	File string `json:"file"`
	// Line is zero for a mistake of the whole file, such as a field that it lacks.
	Line int `json:"line,omitzero"`
	Mistake
}

func (f Finding) Error() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %v", f.File, &f.Mistake)
	}
	return fmt.Sprintf("%s:%d: %v", f.File, f.Line, &f.Mistake)
}

func (f Finding) Unwrap() error { return &f.Mistake }

// Findings are the mistakes of one file or of several.
type Findings []Finding

// Err returns an error with a line for each, or nil if there are none.
func (all Findings) Err() error {
	errs := make([]error, len(all))
	for i, finding := range all {
		errs[i] = finding
	}
	return errors.Join(errs...)
}

// Load reads and validates a job in YAML or JSON. Its error lists every mistake, and wraps a *Mistake.
func Load(path string) (*File, error) {
	f, findings := read(path)
	if len(findings) > 0 {
		return nil, findings.Err()
	}
	return f, nil
}

// read returns as much of a job as can be read, and its mistakes in the order of their lines.
func read(path string) (f *File, findings Findings) {
	f = &File{Path: path, queryPath: path, lines: tree.Lines{}}
	all := mistakesIn(f.load())
	for _, mistake := range all[:min(len(all), maxMistakes)] {
		findings = append(findings, f.place(mistake))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	if len(all) > maxMistakes {
		more := Mistake{Message: fmt.Sprintf("has more mistakes than these %d", maxMistakes)}
		findings = append(findings, Finding{File: path, Mistake: more})
	}
	return f, findings
}

// load joins the file's mistakes.
func (f *File) load() error {
	data, err := f.readJSON()
	if err != nil {
		return err
	}
	var mistakes []error
	var unread fieldSet
	f.Job, mistakes, unread = decodeAll(data)
	if err := f.Job.checkSizes(); err != nil { // the checks below would take too long
		return errors.Join(append(mistakes, err)...)
	}
	if f.Job.Name == "" && !unread.overlaps("name") {
		f.Job.Name = strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path))
	}
	if err := f.readQueryFile(); err != nil {
		mistakes = append(mistakes, err)
		unread = append(unread, "query_file")
	}
	if unread.overlaps("query_file") {
		unread = append(unread, "query")
	}
	for _, mistake := range mistakesIn(errors.Join(f.Job.validate(), f.Job.lint())) {
		if !unread.overlaps(mistake.Field) {
			mistakes = append(mistakes, mistake)
		}
	}
	return errors.Join(mistakes...)
}

// readJSON returns the file's content as JSON, and notes the line of each field.
func (f *File) readJSON() (jsontext.Value, error) {
	text, err := readText(f.Path)
	if err != nil {
		return nil, inField("", err)
	}
	if strings.TrimSpace(text) == "" {
		return nil, errEmpty
	}
	data := jsontext.Value(text)
	if strings.EqualFold(filepath.Ext(f.Path), ".json") || data.IsValid() {
		err = f.indexJSON(data)
	} else {
		data, err = f.convertYAML(text)
	}
	if err != nil {
		return nil, err
	}
	return data, checkJSON(data)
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
	f.Job.Query = query
	f.Job.QueryFile = ""
	f.queryPath = path
	f.queryLine = 1
	return nil
}

// readText drops carriage returns, so that an editor cannot change a job.
func readText(path string) (string, error) {
	text, err := textfile.Read(path)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

// Locate puts the file and line in front of an error that wraps a *Mistake. It leaves others as they are.
func (f *File) Locate(err error) error {
	mistake, ok := errors.AsType[*Mistake](err)
	if !ok {
		return err
	}
	return f.place(mistake)
}

func (f *File) place(mistake *Mistake) Finding {
	if mistake.QueryLine > 0 && f.queryLine > 0 {
		return Finding{f.queryPath, f.queryLine + mistake.QueryLine - 1, mistake.short()}
	}
	return Finding{f.Path, f.lines.Find(mistake.Field), mistake.short()}
}
