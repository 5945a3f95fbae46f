// Command trino2es checks, runs and schedules jobs that keep Elasticsearch indices equal to Trino queries.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"trino2es/host"
	"trino2es/internal/job"
)

// The exit statuses, which scripts rely on.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitAttention = 3
)

// errAttention ends a command that has finished and has already said what a person should look at.
var errAttention = errors.New("finished, but needs attention")

// usageError is a command line that cannot be carried out as it is written.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Help lists commands in the order in which people need them.
func init() { cobra.EnableCommandSorting = false }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, stop)
	a := &app{out: os.Stdout, errOut: os.Stderr}
	status := a.execute(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "trino2es",
		Short: "Keep Elasticsearch indices equal to Trino queries",
		Long: `Keep Elasticsearch indices equal to Trino queries.

A job is a file of three lines, such as this orders.yaml:

  query: SELECT * FROM tpch.tiny.orders
  key: orderkey
  index: orders

JOB is a job's file, or the name of one that is scheduled or has run.
Servers are found through TRINO_URL, ELASTICSEARCH_URL, TEMPORAL_ADDRESS and KAFKA_BROKERS.
Unset, they point at the local stack.

Exit status: 0 done; 1 failed; 2 wrong usage or an invalid job; 3 finished, but needs a look.`,
		Example: `  trino2es check orders.yaml
  trino2es run orders.yaml --with-worker
  trino2es status`,
		Version:          host.Version,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON value on stdout")
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "file of named connections (default $TRINO2ES_CONFIG)")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Write a job", checkCommand(a), validateCommand(a), schemaCommand(a), importCommand(a))
	group("Run it", runCommand(a), backfillCommand(a), applyCommand(a), scheduleCommandCommand(a))
	group("See how it is doing", statusCommand(a), historyCommand(a), explainCommand(a), verifyCommand(a))
	group("Put it right", resumeCommand(a), cancelCommand(a), rejectsCommand(a), cursorCommand(a), rollbackCommand(a), adoptCommand(a))
	group("Other", tableCommand(a))
	root.SetHelpCommandGroupID("Other")
	root.SetCompletionCommandGroupID("Other")
	addVarFlag(a, root)
	addCompletions(a, root)
	return root
}

func (a *app) execute(ctx context.Context, args []string) int {
	defer a.close()
	ctx, a.abort = context.WithCancelCause(ctx)
	defer a.abort(nil)
	root := rootCommand(a)
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	command, err := root.ExecuteContextC(ctx)
	err = blameWorker(ctx, err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errAttention):
		return exitAttention
	}
	fmt.Fprintln(a.errOut, "trino2es:", err)
	if a.json && !a.printed {
		_ = a.printJSON(map[string]string{"status": "failed", "error": err.Error()})
	}
	if _, ok := errors.AsType[usageError](err); ok || !a.parsed {
		fmt.Fprintf(a.errOut, "See `%s --help`.\n", command.CommandPath())
		return exitUsage
	}
	if _, ok := errors.AsType[*job.Mistake](err); ok {
		return exitUsage
	}
	return exitFailed
}
