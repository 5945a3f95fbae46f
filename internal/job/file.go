package job

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"trino2es/internal/textfile"
)

// content is what a job's file may hold.
type content struct {
	Job

	// Vars is only here for the schema and for hints; the vars are taken out before a job is decoded.
	Vars map[string]varValue `json:"vars,omitzero"`
}

// File is a finished job, with its defaults and its vars filled in, and the places in the files that it came from.
type File struct {
	Job  Job
	Path string
	// Defaults are the files that lie beneath the job's own, the outermost first.
	Defaults []string
	// Vars are those that the job's text uses.
	Vars Vars

	// root is nil if the files could not be put together.
	root      *node
	queryPath string
	// queryLines has the line in queryPath of each of the query's lines. It is empty when those are not the file's.
	queryLines []int
}

// IsFileName reports whether a path ends as job files do.
func IsFileName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// finish makes the job of its files' content, and returns its mistakes in the order of their lines.
func (f *File) finish(layers []*layer, vars *filler) (findings Findings) {
	all := mistakesIn(f.load(layers, vars))
	for _, mistake := range all[:min(len(all), maxMistakes)] {
		findings = append(findings, f.place(mistake))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	if len(all) > maxMistakes {
		more := Mistake{Message: fmt.Sprintf("has more mistakes than these %d", maxMistakes)}
		findings = append(findings, Finding{File: f.Path, Mistake: more})
	}
	return findings
}

// load lays the files over each other, decodes the job and checks it. The error joins all of its mistakes.
func (f *File) load(layers []*layer, vars *filler) error {
	for _, l := range layers {
		f.root = layOver(f.root, vars.fillNode(l.fields, jobType), jobType, "")
	}
	data := f.root.appendJSON(nil)
	if err := cmp.Or(vars.err(), checkJSON(data)); err != nil {
		return err
	}
	decoded, mistakes, unread := decodeAll(data)
	f.Job = decoded.Job
	if err := f.Job.checkSizes(); err != nil { // the checks below would take too long
		return errors.Join(append(mistakes, err)...)
	}
	if f.Job.Name == "" && !unread.overlaps("name") {
		f.Job.Name = strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path))
	}
	if err := f.readQuery(vars); err != nil {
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
	if len(mistakes) > 0 {
		return errors.Join(mistakes...)
	}
	finished, _ := json.Marshal(f.Job) // a job that was read from JSON can be written
	return checkJSON(finished)
}

// readQuery reads the job's query_file, if it has one, and notes where the query's lines are.
func (f *File) readQuery(vars *filler) error {
	path := f.Job.QueryFile
	if path == "" {
		from, _ := f.root.origin("query")
		if written := from.field("query"); written != nil && from.queryLine > 0 {
			f.queryPath = from.path
			f.queryLines = vars.lines(written.text(), from.queryLine)
		}
		return nil
	}
	if f.Job.Query != "" {
		return Mistakef("query_file", "cannot go with query; keep one of them")
	}
	if from, _ := f.root.origin("query_file"); !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from.path), path)
	}
	written, err := readText(path)
	if err != nil {
		return Mistakef("query_file", "%s %v", path, err)
	}
	f.Job.Query = vars.fill(written)
	if err := vars.err(); err != nil {
		return inField("query_file", err)
	}
	f.Job.QueryFile = ""
	f.queryPath = path
	f.queryLines = vars.lines(written, 1)
	return nil
}

// readText drops carriage returns, so that an editor cannot change a job.
func readText(path string) (string, error) {
	text, err := textfile.Read(path)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}
