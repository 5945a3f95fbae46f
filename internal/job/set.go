package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Set is the jobs of some files and folders.
type Set struct {
	// Files includes those with mistakes, as far as they could be read.
	Files []*File
	// Mistakes are those within files, and names that two jobs have.
	Mistakes Findings
}

// LoadAll reads job files, and folders of them at any depth. A file that is given twice counts once.
func LoadAll(paths ...string) Set {
	var set Set
	seen := map[string]bool{}
	byName := map[string]*File{}
	for _, root := range paths {
		for _, path := range set.filesIn(root) {
			whole, _ := filepath.Abs(path) // it fails only where the file cannot be read either
			if seen[whole] {
				continue
			}
			seen[whole] = true
			file, findings := read(path)
			set.Files = append(set.Files, file)
			set.Mistakes = append(set.Mistakes, findings...)
			name := file.Job.Name
			if other := byName[name]; other == nil {
				byName[name] = file
			} else if name != "" {
				clash := file.findingf("name", "%q is also the name of the job in %s; rename one", name, other.Path)
				set.Mistakes = append(set.Mistakes, clash)
			}
		}
	}
	return set
}

func (f *File) findingf(field, format string, args ...any) Finding {
	return f.place(&Mistake{Field: field, Message: fmt.Sprintf(format, args...)})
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
		case !entry.IsDir() && IsFileName(name):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
