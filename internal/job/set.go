package job

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Set is the jobs of some files and folders.
type Set struct {
	// Files includes those with mistakes, as far as they could be read.
	Files []*File
	// Mistakes are those within files, and names that two jobs have.
	Mistakes Findings
	// LeftOut are the files of defaults that are above the folders which were given.
	LeftOut []string
	// Notes are lines for the person who gave the files.
	Notes []string
}

// Loader reads job files, each with its defaults and its vars.
type Loader struct {
	// Vars take the place of the values that the files declare. Each must be declared by one of the jobs.
	Vars map[string]string
}

// Load is Loader.Load with no vars, for a caller that needs only the job.
func Load(path string) (*File, error) {
	set := Loader{}.Load(path)
	if err := set.Mistakes.Err(); err != nil {
		return nil, err
	}
	return set.Files[0], nil
}

// LoadAll is Loader.LoadAll with no vars.
func LoadAll(paths ...string) Set { return Loader{}.LoadAll(paths...) }

// Load reads and validates one job in YAML or JSON. The set has that one file, or a mistake.
func (l Loader) Load(path string) Set {
	r := newReading(l.Vars, nil)
	r.addAll([]string{path})
	return r.Set
}

// LoadAll reads job files, and folders of them at any depth. A file that is given twice counts once.
func (l Loader) LoadAll(paths ...string) Set {
	r := newReading(l.Vars, slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !IsFolder(path) }))
	var files []string
	for _, root := range paths {
		files = append(files, r.filesIn(root)...)
	}
	r.addAll(files)
	return r.Set
}

// reading is a Set that is being read.
type reading struct {
	Set

	given    map[string]string
	defaults *defaultsFinder
	byName   map[string]*File
	// declared has the names of every job's vars. unreadVars means that a mistake may have hidden some.
	declared   map[string]bool
	unreadVars bool
	// reported keeps a mistake in a file that jobs share from being reported for each of them.
	reported map[Finding]bool
}

func newReading(given map[string]string, folders []string) *reading {
	return &reading{
		given:    given,
		defaults: newDefaultsFinder(folders),
		byName:   map[string]*File{},
		declared: map[string]bool{},
		reported: map[Finding]bool{},
	}
}

func (r *reading) addAll(paths []string) {
	seen := map[string]bool{}
	for _, path := range paths {
		whole, _ := filepath.Abs(path)         // it fails only where the file cannot be read either
		if !seen[whole] && !isDefaults(path) { // a shell's jobs/*.yaml names the defaults too
			r.add(path)
		}
		seen[whole] = true
	}
	if len(r.Files) == 0 && len(paths) > 0 {
		r.report(Finding{File: paths[0], Mistake: Mistake{Message: "holds defaults, and is not a job; give a job's file, or the folder"}})
	}
	names := slices.Sorted(maps.Keys(r.declared))
	for _, name := range slices.Sorted(maps.Keys(r.given)) {
		if !r.declared[name] && !r.unreadVars {
			message := fmt.Sprintf("no job that was given declares %q in its vars%s", name, Suggest(name, names))
			r.report(Finding{File: "--var", Mistake: Mistake{Message: message}})
		}
	}
}

func (r *reading) add(path string) {
	f := &File{Path: path}
	r.Files = append(r.Files, f)
	layers := append(r.defaultsOf(f), readLayer(path))
	readable := true
	for _, l := range layers {
		r.report(l.mistakes...)
		readable = readable && len(l.mistakes) == 0
	}
	if !readable {
		r.unreadVars = true
		return
	}
	vars, unset := newFiller(layers, r.given)
	for name := range vars.declared {
		r.declared[name] = true
	}
	if len(unset) > 0 {
		r.report(unset...)
		return
	}
	r.report(f.finish(layers, vars)...)
	f.Vars = vars.used
	for _, doubt := range vars.doubts() {
		r.note("warning: %s: %s", path, doubt)
	}
	name := f.Job.Name
	if other := r.byName[name]; other == nil {
		r.byName[name] = f
	} else if name != "" {
		r.report(f.findingf("name", "%q is also the name of the job in %s; rename one", name, other.Path))
	}
}

// defaultsOf returns the files beneath a job's, and notes those that another way of naming the job would not give it.
func (r *reading) defaultsOf(f *File) []*layer {
	found := r.defaults.above(filepath.Dir(f.Path))
	for _, l := range found.taken {
		f.Defaults = append(f.Defaults, l.path)
		if !found.inGivenFolder && filepath.Dir(l.path) != filepath.Dir(f.Path) {
			r.note("Taking defaults from %s.", l.path)
		}
	}
	for _, path := range found.leftOut {
		if !slices.Contains(r.LeftOut, path) {
			r.LeftOut = append(r.LeftOut, path)
		}
		r.note("warning: %s is left out, as it is above the folder that was given; to take it, give its folder or the jobs' files", path)
	}
	return found.taken
}

func (r *reading) report(findings ...Finding) {
	for _, finding := range findings {
		anyJob := finding
		anyJob.JobFile = ""
		if !r.reported[anyJob] {
			r.Mistakes = append(r.Mistakes, finding)
		}
		r.reported[anyJob] = true
	}
}

func (r *reading) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// IsFolder reports whether a path is that of a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *Set) filesIn(root string) (paths []string) {
	if !IsFolder(root) {
		return []string{root} // reading it says what is wrong with it
	}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch {
		case err != nil:
			unreadable := Mistake{Message: fmt.Sprintf("cannot be read: %v", errors.Unwrap(err))}
			s.Mistakes = append(s.Mistakes, Finding{File: path, Mistake: unreadable})
		// Editors, git and Kubernetes keep their own copies of files under hidden names.
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && IsFileName(name) && !isDefaults(name):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
