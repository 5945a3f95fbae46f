package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

func (t *tableApp) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status TOPIC",
		Short: "Show a topic's keys, bytes and lag by partition, and the disk space of its copies",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			views, conn, err := t.views()
			if err != nil {
				return err
			}
			status, err := views.Status(command.Context(), conn, args[0])
			if err != nil {
				return err
			}
			t.warn(status.Warnings)
			if t.json {
				return t.printJSON(status)
			}
			out := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
			fmt.Fprintln(out, "PARTITION\tKEYS\tBYTES\tOFFSET\tLAG")
			for _, p := range status.Partitions {
				fmt.Fprintf(out, "%d\t%d\t%d\t%d\t%d\n", p.Partition, p.Keys, p.Bytes, p.Offset, p.Lag)
			}
			fmt.Fprintf(out, "all\t%d\t%d\t\t%d\n\nON DISK\tCOPY\n", status.Keys, status.Bytes, status.Lag)
			for _, c := range status.Copies {
				fmt.Fprintf(out, "%.1f MB\t%s\n", float64(c.DiskBytes)/1e6, c.Path)
			}
			return out.Flush()
		},
	}
}
