//go:build writers

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writer is one of the programs in the folder writers. It has a catalog of its own, and subtests take turns with it.
type writer struct {
	// trinoRoot is the root of the local file system of the stack's Trino.
	trinoRoot string

	mu     sync.Mutex
	stdin  io.Writer
	stdout *os.File
	lines  *bufio.Reader
}

func startWriter(t *testing.T, name string) *writer {
	t.Helper()
	w := &writer{trinoRoot: filepath.Dir(filepath.Dir(stackPath(t, "ca")))}
	cmd := exec.Command("writers/"+name, w.sharedFolder(t))
	cmd.SysProcAttr = dieWithTests()
	var stderr output
	cmd.Stderr = &stderr
	var err error
	w.stdin, err = cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	w.stdout = stdout.(*os.File) // for its deadlines
	w.lines = bufio.NewReader(stdout)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // fails only if it has ended already
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s (%s)\n%s", name, cmd.ProcessState, stderr.String())
		}
	})
	return w
}

// sharedFolder makes one that has the same path for Trino as for the writer, since Iceberg's files name each other in full.
func (w *writer) sharedFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "trino2es-writer-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	link := filepath.Join(w.trinoRoot, folder)
	require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o755))
	require.NoError(t, os.Symlink(folder, link))
	t.Cleanup(func() { assert.NoError(t, os.Remove(link)) })
	return folder
}

// run returns the location of the table's metadata after a statement.
func (w *writer) run(t *testing.T, table, statement string) string {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := fmt.Fprintf(w.stdin, "%s\t%s\n", table, strings.Join(strings.Fields(statement), " "))
	require.NoError(t, err, statement)
	require.NoError(t, w.stdout.SetReadDeadline(time.Now().Add(patience)))
	location, err := w.lines.ReadString('\n')
	require.NoError(t, err, statement)
	return strings.TrimSpace(location)
}

// writtenTable is a table that a writer commits to, and that Trino reads.
type writtenTable struct {
	env    *env
	writer *writer
	// Name is Trino's.
	Name string
	// entry is the table's file in Trino's metastore, and location that of its newest metadata.
	entry, location string
}

// WrittenTable has a writer create a table with some statements.
func (e *env) WrittenTable(w *writer, statements ...string) *writtenTable {
	e.t.Helper()
	table := &writtenTable{env: e, writer: w, Name: e.Table("(placeholder bigint)")}
	table.entry = filepath.Join(w.trinoRoot, "lake", "e2e", table.shortName(), ".trinoSchema")
	original, err := os.ReadFile(table.entry)
	require.NoError(e.t, err, "the writers need the Trino 476 of dev/stack")
	e.t.Cleanup(func() { table.setEntry(original) }) // so that DROP TABLE removes the placeholder's files
	table.Commit(statements...)
	return table
}

func (w *writtenTable) shortName() string { return strings.TrimPrefix(w.Name, "iceberg.e2e.") }

// Commit has the writer run some statements, and shows Trino the outcome, as a shared catalog would.
func (w *writtenTable) Commit(statements ...string) {
	t := w.env.t
	t.Helper()
	for _, statement := range statements {
		w.location = w.writer.run(t, w.shortName(), statement)
	}
	text, err := os.ReadFile(w.entry)
	require.NoError(t, err)
	entry := decodeJSON[object](t, text)
	entry["parameters"].(object)["metadata_location"] = w.location
	w.setEntry([]byte(encodeJSON(t, entry)))
}

// setEntry replaces the file in one step, as Trino may read it at any time.
func (w *writtenTable) setEntry(text []byte) {
	w.env.t.Helper()
	require.NoError(w.env.t, os.WriteFile(w.entry+".new", text, 0o644))
	require.NoError(w.env.t, os.Rename(w.entry+".new", w.entry))
}

// RequireSummary checks some counts of the last commit, which show that the writer wrote the files that a test is about.
func (w *writtenTable) RequireSummary(expected object) {
	t := w.env.t
	t.Helper()
	text, err := os.ReadFile(strings.TrimPrefix(w.location, "file:"))
	require.NoError(t, err)
	snapshots := decodeJSON[struct{ Snapshots []struct{ Summary object } }](t, text).Snapshots
	require.Subset(t, snapshots[len(snapshots)-1].Summary, expected)
}
