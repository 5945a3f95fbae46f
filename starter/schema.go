package main

import (
	"github.com/spf13/cobra"

	"trino2es/internal/job"
)

func schemaCommand(a *app) *cobra.Command {
	var partial bool
	command := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a job file, for editors",
		Long: `Print the JSON Schema of a job file, with which editors complete and check it.

For YAML, begin the job's file with:  # yaml-language-server: $schema=../job.schema.json`,
		Example: `  trino2es schema > job.schema.json
  trino2es schema --partial > defaults.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if partial {
				return a.printJSON(job.PartialSchema())
			}
			return a.printJSON(job.FileSchema())
		},
	}
	command.Flags().BoolVar(&partial, "partial", false, "for _defaults.yaml and the jobs over it: any field may be absent, or null")
	return command
}
