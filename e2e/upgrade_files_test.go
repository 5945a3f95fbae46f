package e2e

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// release is a folder of testdata. It holds what the programs of one commit stored when they ran testdata/jobs.
type release string

const (
	release1 release = "release-1"
	release2 release = "release-2"
)

var releases = []release{release1, release2}

const (
	// pinnedName stands in testdata for a test's own Name, so that tests share no index or schedule.
	pinnedName = "e2epinned"
	// fixedName is the Name of the cases that cannot take another, as a stored hash is made from it.
	fixedName = "e2e_pinned"
)

// pinnedCase is the environment of a subtest, with the index of one case as Index.
type pinnedCase struct {
	*env
	name    string
	release release
	// standIns gives, for a word in the release's files, the value that a server has picked this time.
	standIns map[string]string
	// sinceFullComparison is how long ago a restored job last compared everything, whenever it was recorded.
	sinceFullComparison time.Duration
}

func (e *env) pinnedCase(t *testing.T, r release, name string) *pinnedCase {
	sub := e.With(t)
	sub.Index = e.Name + "_" + name
	return &pinnedCase{env: sub, name: name, release: r, standIns: map[string]string{}}
}

func (e *env) readPinned(path string) []byte {
	e.t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", path))
	require.NoError(e.t, err)
	return bytes.ReplaceAll(text, []byte(pinnedName), []byte(e.Name))
}

// recorded reads one of the release's files.
func (e *pinnedCase) recorded(path string) []byte {
	e.t.Helper()
	text := e.readPinned(filepath.Join(string(e.release), path))
	for word, value := range e.standIns {
		text = bytes.ReplaceAll(text, []byte(word), []byte(value))
	}
	return text
}

func (e *pinnedCase) recordedPath(path string) string {
	return filepath.Join("testdata", string(e.release), path)
}

// pinnedJob writes a job's file and returns its path. edits are old and new texts, given in turn.
func (e *env) pinnedJob(name string, edits ...string) string {
	e.t.Helper()
	text := string(e.readPinned("jobs/" + name + ".yaml"))
	for i := 0; i < len(edits); i += 2 {
		require.Contains(e.t, text, edits[i])
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	path := filepath.Join(e.t.TempDir(), name+".yaml")
	require.NoError(e.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (e *pinnedCase) writePinned(path string, content []byte) {
	e.t.Helper()
	for word, value := range e.standIns {
		content = bytes.ReplaceAll(content, []byte(value), []byte(word))
	}
	path = e.recordedPath(path)
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(e.t, os.WriteFile(path, content, 0o644))
}

// writePinnedJSON indents so many levels and keeps what is deeper on one line, such as a document.
func (e *pinnedCase) writePinnedJSON(path string, value any, levels int) {
	e.t.Helper()
	compact, err := json.Marshal(value, json.Deterministic(true))
	require.NoError(e.t, err)
	decoder := jsontext.NewDecoder(bytes.NewReader(compact))
	e.writePinned(path, []byte(outline(e.t, decoder, levels, "\n")+"\n"))
}

func outline(t *testing.T, decoder *jsontext.Decoder, levels int, newline string) string {
	kind := decoder.PeekKind()
	if levels == 0 || (kind != '{' && kind != '[') {
		value, err := decoder.ReadValue()
		require.NoError(t, err)
		return string(value)
	}
	bracket := func() string {
		token, err := decoder.ReadToken()
		require.NoError(t, err)
		return token.String()
	}
	opening := bracket()
	var members []string
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		member := newline + "  "
		if kind == '{' {
			member += outline(t, decoder, 0, "") + ": "
		}
		members = append(members, member+outline(t, decoder, levels-1, newline+"  "))
	}
	if len(members) == 0 {
		return opening + bracket()
	}
	return opening + strings.Join(members, ",") + newline + bracket()
}
