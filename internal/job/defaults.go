package job

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// isDefaults reports whether a file is _defaults.yaml, in any letter case and with any ending that a job's file may have.
func isDefaults(path string) bool {
	name := filepath.Base(path)
	return IsFileName(name) && strings.EqualFold(strings.TrimSuffix(name, filepath.Ext(name)), "_defaults")
}

// defaultsFinder finds the files that lie beneath jobs, and reads each of them once.
type defaultsFinder struct {
	// given are the folders that the command was given.
	given    []fs.FileInfo
	byFolder map[string]foundDefaults
	layers   map[string]*layer
}

// foundDefaults are those of one folder's jobs.
type foundDefaults struct {
	// taken has the outermost first.
	taken         []*layer
	inGivenFolder bool
	// leftOut are above the given folder.
	leftOut []string
}

func newDefaultsFinder(folders []string) *defaultsFinder {
	d := &defaultsFinder{byFolder: map[string]foundDefaults{}, layers: map[string]*layer{}}
	for _, folder := range folders {
		if info, err := os.Stat(folder); err == nil {
			d.given = append(d.given, info)
		}
	}
	return d
}

// above returns the defaults of a folder and of those above it, as far as the outermost that was given. A job that
// is in no given folder takes them all, so that its file alone is the job that its folder's root makes of it.
func (d *defaultsFinder) above(folder string) foundDefaults {
	if found, known := d.byFolder[folder]; known {
		return found
	}
	var found foundDefaults
	folders, outermostGiven := d.upFrom(folder)
	found.inGivenFolder = outermostGiven >= 0
	for i, above := range slices.Backward(folders) {
		paths := defaultsIn(above)
		switch {
		case found.inGivenFolder && i > outermostGiven:
			found.leftOut = append(found.leftOut, paths...)
		case len(paths) > 0:
			found.taken = append(found.taken, d.read(paths))
		}
	}
	d.byFolder[folder] = found
	return found
}

// upFrom lists a folder and those above it, and gives the position of the outermost that was given, or -1.
// It stops beneath a folder such as /tmp, where any user could put defaults.
func (d *defaultsFinder) upFrom(folder string) (folders []string, outermostGiven int) {
	outermostGiven = -1
	var last fs.FileInfo
	for ; ; folder = filepath.Join(folder, "..") {
		info, err := os.Stat(folder)
		if err != nil || os.SameFile(info, last) {
			return folders, outermostGiven
		}
		isGiven := slices.ContainsFunc(d.given, func(given fs.FileInfo) bool { return os.SameFile(given, info) })
		if isGiven {
			outermostGiven = len(folders)
		} else if last != nil && info.Mode()&fs.ModeSticky != 0 {
			return folders, outermostGiven
		}
		folders = append(folders, folder)
		last = info
	}
}

func defaultsIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // a folder that cannot be listed cannot be applied either
	for _, entry := range entries {
		if isDefaults(entry.Name()) && !entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// read takes the files of defaults in one folder, which may have only one.
func (d *defaultsFinder) read(paths []string) *layer {
	path := paths[0]
	if d.layers[path] != nil {
		return d.layers[path]
	}
	l := readLayer(path)
	for _, other := range paths[1:] {
		message := fmt.Sprintf("the folder also has its defaults in %s; keep one file", filepath.Base(path))
		l.mistakes = append(l.mistakes, Finding{File: other, Mistake: Mistake{Message: message}})
	}
	d.layers[path] = l
	return l
}
