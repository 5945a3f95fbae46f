package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/tree"
	"trino2es/starter/internal/status"
)

func validateCommand(a *app) *cobra.Command {
	var show bool
	command := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Find the mistakes in job files, with no server",
		Long: `Find the mistakes in job files, or in folders of them, with no server.

Each is reported with its file and line, as are two jobs that have one name or would fight over an
index. The exit status is 2 if there is any. Columns and SQL are for check, which asks Trino.

With --show, it prints each job as a schedule would hold it: with its defaults, its vars and its query_file filled in.`,
		Example: `  trino2es validate jobs/
  trino2es validate jobs/ --var env=prod --show`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			set := a.loadJobs(paths)
			findings := append(set.Mistakes, set.Hazards()...)
			if len(set.Files)+len(findings) == 0 {
				return noJobFile(paths)
			}
			if show && len(findings) == 0 {
				return printJobs(a, set.Files)
			}
			if err := printFindings(a, len(set.Files), findings); err != nil || len(findings) == 0 {
				return err
			}
			return job.Mistakef("", "found %s in %s", counted(len(findings), "mistake"), counted(len(set.Files), "job file"))
		},
	}
	command.Flags().BoolVar(&show, "show", false, "print the finished jobs, if there is no mistake")
	return command
}

// validation is what validate prints as JSON.
type validation struct {
	Valid    bool         `json:"valid"`
	Files    int          `json:"files"`
	Mistakes job.Findings `json:"mistakes"`
	Jobs     []shownJob   `json:"jobs,omitzero"`
}

type shownJob struct {
	File     string   `json:"file"`
	Defaults []string `json:"defaults"`
	Job      job.Job  `json:"job"`
}

// printJobs is only for valid jobs: one with a mistake may have a password where a connection's name belongs.
func printJobs(a *app, files []*job.File) error {
	if a.json {
		result := validation{Valid: true, Files: len(files)}
		for _, file := range files {
			result.Jobs = append(result.Jobs, shownJob{file.Path, file.Defaults, file.Job})
		}
		return a.printJSON(result)
	}
	for _, file := range files {
		sources := strings.Join(append(slices.Clone(file.Defaults), file.Path), " + ")
		text, err := tree.ToYAML("---\n# "+status.Printable(sources)+"\n", file.Job)
		if err != nil {
			return err
		}
		if _, err := a.out.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func printFindings(a *app, files int, findings job.Findings) error {
	if a.json {
		return a.printJSON(validation{Valid: len(findings) == 0, Files: files, Mistakes: findings})
	}
	for _, finding := range findings {
		a.line("%v", finding)
	}
	if len(findings) == 0 {
		a.line("No mistakes in %s.", counted(files, "job file"))
	}
	return nil
}

func noJobFile(paths []string) error {
	return usagef("there is no job file (*.yaml, *.yml or *.json) in %s", strings.Join(paths, ", "))
}

// counted writes a number and a noun that takes an s.
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%s %s", run.Number(int64(n)), noun)
}
