package e2e

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// pinnedDir holds some jobs, and what the release stored when it ran them.
	pinnedDir = "testdata/release-1"
	// pinnedName stands in those files for a test's own Name, so that tests share no index or schedule.
	pinnedName = "e2epinned"
)

// pinnedCase returns the environment of a subtest, with the index of one case as Index.
func (e *env) pinnedCase(t *testing.T, name string) *env {
	sub := e.With(t)
	sub.Index = e.Name + "_" + name
	return sub
}

func (e *env) caseName() string { return strings.TrimPrefix(e.Index, e.Name+"_") }

func (e *env) readPinned(path string) []byte {
	e.t.Helper()
	text, err := os.ReadFile(filepath.Join(pinnedDir, path))
	require.NoError(e.t, err)
	return bytes.ReplaceAll(text, []byte(pinnedName), []byte(e.Name))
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

func (e *env) writePinned(path string, content []byte) {
	e.t.Helper()
	path = filepath.Join(pinnedDir, path)
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(e.t, os.WriteFile(path, content, 0o644))
}

// writePinnedJSON indents so many levels and keeps what is deeper on one line, such as a document.
func (e *env) writePinnedJSON(path string, value any, levels int) {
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
