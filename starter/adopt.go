package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"trino2es/internal/target"
)

func adoptCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "adopt JOB",
		Short: "Make a job the only owner of its index, as after renaming it",
		Long: `Make a job the only owner of its index, as after renaming it.

With delete_missing: true, the job then deletes the former owners' documents that its query does not return.`,
		Example: "  trino2es adopt orders.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			j, _, err := a.jobs().find(command.Context(), args[0])
			if err != nil {
				return err
			}
			var former []string
			exists := false
			err = editRecord(command.Context(), a, j, func(record *target.Record) {
				former = record.HandOver(j)
				exists = true
			})
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(struct {
					Job    string   `json:"job"`
					Index  string   `json:"index"`
					Former []string `json:"former_owners"`
				}{j.Name, j.Index, former})
			case !exists:
				fmt.Fprintf(a.out, "%s does not exist, so there is nothing to adopt. The job's first run will make it.\n", j.Index)
			case len(former) == 0:
				fmt.Fprintf(a.out, "%s had no other owner.\n", j.Index)
			default:
				fmt.Fprintf(a.out, "%s now belongs to %s, and no longer to %s.\n", j.Index, j.Name, strings.Join(former, ", "))
			}
			return nil
		},
	}
}
