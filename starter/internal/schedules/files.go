package schedules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"trino2es/internal/job"
)

// LoadJobs reads job files, and folders of them at any depth. Its error lists every file at fault.
func LoadJobs(paths ...string) ([]job.Job, error) {
	var jobs []job.Job
	var errs []error
	byName := map[string]*job.File{}
	for _, root := range paths {
		found, err := jobFilesIn(root)
		errs = append(errs, err)
		for _, path := range found {
			file, err := job.Load(path)
			if err != nil {
				errs = append(errs, err)
				continue
			}
			switch other := byName[file.Job.Name]; {
			case other == nil:
				byName[file.Job.Name] = file
				jobs = append(jobs, file.Job)
			case filepath.Clean(other.Path) != filepath.Clean(path):
				errs = append(errs, file.Locate(job.Mistakef("name", "%q is also the name of the job in %s; rename one", file.Job.Name, other.Path)))
			}
		}
	}
	return jobs, errors.Join(errs...)
}

func jobFilesIn(root string) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil // job.Load says what is wrong with it
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, job.Mistakef("", "cannot be read: %v", errors.Unwrap(err)))
		// Editors, git and Kubernetes keep their own copies of files under hidden names.
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && job.IsFileName(name):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
