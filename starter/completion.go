package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"trino2es/internal/job"
)

// addCompletions teaches the shell each command's arguments from its usage line.
func addCompletions(a *app, command *cobra.Command) {
	if strings.Contains(command.Use, "JOB") {
		command.ValidArgsFunction = a.completeName
	}
	for _, sub := range command.Commands() {
		addCompletions(a, sub)
	}
}

// completeName offers the jobs that are scheduled on this task queue, and beside them files and folders.
func (a *app) completeName(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names := a.scheduledNames(command.Context(), prefix)
	if len(names) == 0 {
		return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
	}
	// A shell that is given words offers no files of its own, so they are added here.
	// The prefix matched a job's name and so has no slash: only this folder can match.
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && (entry.IsDir() || job.IsFileName(entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// scheduledNames lists this task queue's scheduled jobs that begin with prefix. It drops errors, which completion cannot show.
func (a *app) scheduledNames(ctx context.Context, prefix string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	reader, err := a.statusReader(ctx)
	if err != nil {
		return nil
	}
	all, _ := reader.Schedules.All(ctx)
	for _, s := range all {
		if j, err := s.Job(); err == nil && s.TaskQueue() == reader.Runs.TaskQueue && strings.HasPrefix(j.Name, prefix) {
			names = append(names, j.Name)
		}
	}
	return names
}
