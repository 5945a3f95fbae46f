package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"trino2es/internal/job"
	"trino2es/internal/logstash/importer"
)

func importCommand(a *app) *cobra.Command {
	var (
		out     string
		force   bool
		options = importer.Options{LookupEnv: os.LookupEnv}
	)
	logstash := &cobra.Command{
		Use:   "logstash PATH --out DIR",
		Short: "Turn Logstash pipelines into jobs that keep their document ids",
		Long: `Turn Logstash pipelines into jobs that keep their document ids.

PATH is a .conf file, a folder of them or a pipelines.yml. No server is asked and no password
is written. What cannot be carried over is listed with its line, and the exit status is 3.`,
		Example: `  trino2es import logstash /etc/logstash/pipelines.yml --out jobs
  trino2es import logstash orders.conf --out jobs --jvm-time-zone Asia/Shanghai`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return importLogstash(a, args[0], out, force, options) },
	}
	flags := logstash.Flags()
	flags.StringVar(&out, "out", "", "folder for the job files")
	flags.BoolVar(&force, "force", false, "overwrite files in that folder")
	flags.StringVar(&options.JVMTimeZone, "jvm-time-zone", "", "time zone of the machine that ran Logstash (default UTC)")
	flags.StringVar(&options.Version, "logstash-version", "", "version of that Logstash, such as 7.17 or 8.3.2 (default 8.4 to 9.3)")
	flags.BoolVar(&options.SupportEscapes, "support-escapes", false, "logstash.yml has config.support_escapes: true")

	command := &cobra.Command{
		Use:   "import",
		Short: "Turn another tool's configuration into jobs",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say what to import: import logstash PATH --out DIR")
		},
	}
	command.AddCommand(logstash)
	return command
}

func importLogstash(a *app, path, out string, force bool, options importer.Options) error {
	if out == "" {
		return usagef("--out is missing; name a folder for the job files")
	}
	runtime := job.LogstashRuntime{JVMTimeZone: options.JVMTimeZone, Version: job.Scalar(options.Version)}
	if mistake, ok := errors.AsType[*job.Mistake](runtime.Validate("")); ok {
		return usagef("%s", mistake.Message)
	}
	result, err := importer.Import(path, options)
	if err != nil {
		return job.Mistakef("", "%v", err)
	}
	if err := result.Write(out, force); errors.Is(err, fs.ErrExist) {
		return usagef("%v, with other content; nothing was written. Choose another folder, or add --force", err)
	} else if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(result)
	} else {
		printImport(a, result, out, options)
	}
	if err == nil && len(result.Problems) > 0 {
		return errAttention
	}
	return err
}

func printImport(a *app, result *importer.Result, out string, options importer.Options) {
	for _, j := range result.Jobs {
		fmt.Fprintf(a.out, "Wrote %s, for the index %s\n", filepath.Join(out, j.File), cmp.Or(j.Index, "that you choose"))
	}
	printSection(a, "Notes:", result.Notes)
	printSection(a, "Set these for the worker and the command line:", result.Variables)
	printSection(a, "These need a person (apply passes over a .draft file):", result.Problems)
	ready := slices.IndexFunc(result.Jobs, func(j importer.Job) bool { return !j.Draft })
	if ready < 0 {
		return
	}
	fmt.Fprintf(a.out, "\nIds are those of Logstash %s in the time zone %s. "+
		"Before you stop Logstash, compare them with the index:\n  trino2es check %s\n"+
		"Then:\n  trino2es apply %s\n",
		cmp.Or(options.Version, "8.4 to 9.3"), cmp.Or(options.JVMTimeZone, "UTC"), filepath.Join(out, result.Jobs[ready].File), out)
}

func printSection[T fmt.Stringer](a *app, title string, lines []T) {
	if len(lines) > 0 {
		fmt.Fprintf(a.out, "\n%s\n", title)
	}
	for _, line := range lines {
		fmt.Fprintf(a.out, "  %s\n", line)
	}
}
