package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// earlierRelease is the commit that the time from a commit to a search is compared with.
const earlierRelease = "40613c2"

// ofEarlierRelease returns that release's programs, with names, logs and a task queue of their own. Only its worker is built.
func (ps programs) ofEarlierRelease(ctx context.Context) (programs, error) {
	ps.bin = filepath.Join(ps.bin, "release-"+earlierRelease)
	ps.prefix += "-release"
	dir, err := os.MkdirTemp(ps.dir, "release")
	if err != nil {
		return ps, err
	}
	ps.dir = dir
	worker, err := filepath.Abs(filepath.Join(ps.bin, "trino2es-worker"))
	if err != nil {
		return ps, err
	}
	if _, err := os.Stat(worker); err == nil {
		return ps, nil
	}
	return ps, buildEarlierWorker(ctx, worker)
}

func buildEarlierWorker(ctx context.Context, path string) error {
	log.Printf("building the worker of %s", earlierRelease)
	source, err := os.MkdirTemp("", family+"source-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(source) }() // it is only left lying about otherwise
	archive := filepath.Join(source, "source.tar")
	for _, words := range [][]string{
		{"git", "archive", "--output", archive, earlierRelease},
		{"tar", "-xf", archive, "-C", source},
		{"go", "build", "-C", source, "-o", path, "./worker"},
	} {
		output, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("building %s, which needs a clone with the whole history: %s: %w: %s", earlierRelease, words[0], err, output)
		}
	}
	return nil
}
