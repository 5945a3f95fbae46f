package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

func saveJobsWithVars(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "jobs/_defaults.yaml", "vars: {env: staging, unused: hidden}\nschedule: '@daily'\n")
	save(t, "jobs/shop/a.yaml", "query_file: a.sql\nkey: id\nindex: a-${env}\n")
	save(t, "jobs/shop/a.sql", "SELECT 1 id\nFROM ${env}.t\n")
}

func TestValidateShowsTheFinishedJobs(t *testing.T) {
	saveJobsWithVars(t)
	stdout, stderr := typed(t, 0, "validate", "jobs", "--show", "--var", "env=prod")
	require.Empty(t, stderr)
	require.Equal(t, `---
# jobs/_defaults.yaml + jobs/shop/a.yaml
name: a
query: |
  SELECT 1 id
  FROM prod.t
key: [id]
index: a-prod
schedule: '@daily'
`, stdout)

	stdout, stderr = typed(t, 0, "validate", "jobs/shop/a.yaml", "--show", "--json")
	require.Equal(t, "Taking defaults from jobs/_defaults.yaml.\n", stderr)
	require.JSONEq(t, `{"valid": true, "files": 1, "mistakes": [], "jobs": [{"file": "jobs/shop/a.yaml", "defaults": ["jobs/_defaults.yaml"],
		"job": {"name": "a", "query": "SELECT 1 id\nFROM staging.t\n", "key": ["id"], "index": "a-staging", "schedule": "@daily"}}]}`, stdout)

	stdout, _ = typed(t, 0, "schedule-command", "jobs/shop/a.yaml", "--var", "env=prod")
	require.Contains(t, stdout, `"index":"a-prod"`)
	require.NotContains(t, stdout, "vars")

	save(t, "b.yaml", "query: SELECT 1 id\nkey: id\nindex: b\nvars: {trino: default}\ntrino: ${trino}\n")
	stdout, stderr = typed(t, 2, "validate", "b.yaml", "--show", "--var", "trino=https://me:hunter2@localhost")
	require.Contains(t, stdout, "b.yaml:5: trino: must be the name of a connection")
	require.NotContains(t, stdout+stderr, "hunter2")
}

func TestEveryCommandThatReadsAJobChecksItsVarsBeforeItAsksAServer(t *testing.T) {
	saveJobsWithVars(t)
	t.Setenv("TRINO2ES_CONFIG", "absent.yaml")
	var commands []string
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if command.Flags().Lookup("var") != nil {
			commands = append(commands, strings.TrimPrefix(command.CommandPath(), "trino2es "))
		}
		for _, sub := range command.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand(&app{}))
	require.Subset(t, commands, strings.Split("check,validate,run,backfill,apply,schedule-command,status,history,explain,verify,"+
		"resume,cancel,rejects list,rejects retry,cursor show,cursor reset,rollback,adopt", ","))

	for _, command := range commands {
		words := strings.Fields(strings.Replace(command, "explain", "explain --key 1", 1))
		stdout, stderr := typed(t, 2, append(words, "jobs/shop/a.yaml", "--var", "evn=prod")...)
		require.Contains(t, stdout+stderr, `--var: no job that was given declares "evn" in its vars (did you mean "env"?)`, command)
		if command != "apply" && command != "validate" {
			_, stderr = typed(t, 2, append(words, "a", "--var", "env=prod")...)
			require.Contains(t, stderr, `"a" is a name`, command)
		}
	}
	for line, want := range map[string]string{
		"run jobs a --var env=prod":             `"a" is a name`,
		"status --check --var env=prod":         "give those, or their folder",
		"validate jobs --var env":               "write it as NAME=VALUE",
		"validate jobs --var env=a --var env=b": "env is given twice",
		"validate jobs --var env=\xff":          "not UTF-8",
		"run jobs/_defaults.yaml":               "holds defaults, and is not a job",
	} {
		_, stderr := typed(t, 2, strings.Fields(line)...)
		require.Contains(t, stderr, want, line)
	}
}
