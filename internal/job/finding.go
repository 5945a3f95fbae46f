package job

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Finding is a mistake and its place.
type Finding struct {
	File string `json:"file"`
	// Line is zero for a mistake of the whole file, such as a field that it lacks.
	Line int `json:"line,omitzero"`
	Mistake
	// JobFile is set for a mistake in a file of defaults, and is the first job that it was found in.
	JobFile string `json:"job_file,omitzero"`
}

func (f Finding) Error() string {
	place := f.File
	if f.Line != 0 {
		place += ":" + strconv.Itoa(f.Line)
	}
	if f.JobFile != "" {
		return fmt.Sprintf("%s: %v (for the job in %s)", place, &f.Mistake, f.JobFile)
	}
	return fmt.Sprintf("%s: %v", place, &f.Mistake)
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

// Locate puts the file and line in front of an error that wraps a *Mistake. It leaves others as they are.
func (f *File) Locate(err error) error {
	mistake, ok := errors.AsType[*Mistake](err)
	if !ok {
		return err
	}
	return f.place(mistake)
}

func (f *File) place(mistake *Mistake) Finding {
	finding := Finding{File: f.Path, Mistake: mistake.short()}
	switch {
	case mistake.QueryLine > 0 && len(f.queryLines) > 0:
		finding.File = f.queryPath
		finding.Line = f.queryLines[min(mistake.QueryLine, len(f.queryLines))-1]
	case f.root != nil:
		from, written := f.root.origin(mistake.Field)
		finding.File = from.path
		finding.Line = from.lines.Find(written)
	}
	if slices.Contains(f.Defaults, finding.File) {
		finding.JobFile = f.Path
	}
	return finding
}

func (f *File) findingf(field, format string, args ...any) Finding {
	return f.place(&Mistake{Field: field, Message: fmt.Sprintf(format, args...)})
}
