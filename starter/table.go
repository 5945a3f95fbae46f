package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"trino2es/internal/table"
)

// tableApp is what the table commands share.
type tableApp struct {
	*app
	kafka  string
	format string
}

func tableCommand(a *app) *cobra.Command {
	t := &tableApp{app: a}
	command := &cobra.Command{
		Use:   "table",
		Short: "Read and write Kafka topics as key-value tables",
		Long: `Read and write Kafka topics as key-value tables.

Reading brings a copy of the topic under TRINO2ES_DATA_DIR up to date, so only the first command
reads all of it. No worker is needed, and one that is running is not disturbed.`,
		Example: `  trino2es table put address alice "1 Main St"
  trino2es table get address alice
  trino2es table delete address alice`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("say get, dump, status, put or delete") },
	}
	command.PersistentFlags().StringVar(&t.kafka, "kafka", "", "connection in the config file (default $KAFKA_BROKERS)")
	command.AddCommand(t.getCommand(), t.dumpCommand(), t.statusCommand(), t.putCommand(), t.deleteCommand())
	return command
}

// withFormat gives a command that handles values its --format flag.
func (t *tableApp) withFormat(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&t.format, "format", "string", "what the values are: string, json or avro")
	command.PreRunE = func(*cobra.Command, []string) error {
		if t.format == "avro" && command.Name() != "put" { // the registry tells Avro from JSON Schema, and both are read as JSON
			t.format = "json"
		}
		if t.format != "string" && t.format != "json" {
			return usagef("--format is string or json, or for reading avro, not %q", t.format)
		}
		return nil
	}
	return command
}

func (t *tableApp) connection() (table.Connection, error) {
	cfg, err := t.config()
	if err != nil {
		return table.Connection{}, err
	}
	return cfg.Kafka(t.kafka)
}

func (t *tableApp) views() (*table.Views, table.Connection, error) {
	conn, err := t.connection()
	if err != nil {
		return nil, conn, err
	}
	views := table.NewViews(t.loaded.DataDir, t.logger())
	t.atExit(views.Close)
	return views, conn, nil
}

func (t *tableApp) open(ctx context.Context, topic string) (*table.View, error) {
	views, conn, err := t.views()
	if err != nil {
		return nil, err
	}
	view, err := views.Open(ctx, conn, topic)
	if err != nil {
		return nil, err
	}
	warnings := view.Warnings()
	if _, err := view.Lookup(ctx, false, false); err != nil { // the bytes can still be looked at
		warnings = append(warnings, err.Error())
	}
	t.warn(warnings)
	return view, nil
}

func (t *tableApp) warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(t.errOut, "warning:", warning)
	}
}
