package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
)

const localURL = `jdbc_connection_string => "jdbc:trino://127.0.0.1:8080" `

// oneFlow is a pipeline of one input and one output, with each part on a line of its own.
func oneFlow(input, filters, output string) string {
	return fmt.Sprintf("input { jdbc { %s\n%s } }\nfilter { %s }\noutput { elasticsearch { %s } }", localURL, input, filters, output)
}

func statement(sql string) string { return `statement => "` + sql + `" ` }

const byID = `index => "things" document_id => "%{id}" `

// outcome is an import as a user finds it.
type outcome struct {
	*Result
	// jobs are read back from the files that are not drafts.
	jobs []job.Job
	// text is everything that was written or would be printed.
	text   string
	folder string
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return folder
}

func environment(name string) (string, bool) {
	value, ok := map[string]string{"INDEX": "from_env", "EMPTY": "", "PW": "hunter2", "URL": "jdbc:presto://h:443/c?password=hunter2&user=u"}[name]
	return value, ok
}

func importPath(t *testing.T, path string, options Options) outcome {
	t.Helper()
	options.LookupEnv = environment
	result, err := Import(path, options)
	require.NoError(t, err)
	o := outcome{Result: result, folder: t.TempDir()}
	require.NoError(t, result.Write(o.folder, false))
	for _, j := range result.Jobs {
		if job.IsFileName(j.File) {
			file, err := job.Load(filepath.Join(o.folder, j.File))
			require.NoError(t, err)
			require.Equal(t, j.job.Query, file.Job.Query)
			o.jobs = append(o.jobs, file.Job)
		}
	}
	o.text = fmt.Sprint(result.Notes, result.Problems, result.Variables)
	written, err := os.ReadDir(o.folder)
	require.NoError(t, err)
	for _, entry := range written {
		content, err := os.ReadFile(filepath.Join(o.folder, entry.Name()))
		require.NoError(t, err)
		o.text += "\n" + string(content)
	}
	return o
}

func importText(t *testing.T, text string, options Options) outcome {
	t.Helper()
	return importPath(t, filepath.Join(writeFiles(t, map[string]string{"a.conf": text}), "a.conf"), options)
}

// only returns the one job of an import that needs no person.
func (o outcome) only(t *testing.T) job.Job {
	t.Helper()
	require.Empty(t, o.Problems)
	require.Len(t, o.jobs, 1)
	return o.jobs[0]
}

func (o outcome) variables() string {
	var lines []string
	for _, v := range o.Variables {
		line, _, _ := strings.Cut(strings.TrimPrefix(v.String(), "export "), "  #")
		lines = append(lines, line)
	}
	return strings.Join(lines, " ")
}
