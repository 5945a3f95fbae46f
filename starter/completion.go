package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"trino2es/host"
	"trino2es/starter/internal/schedules"
)

// completionTimeout keeps the tab key quick when Temporal is away.
const completionTimeout = 2 * time.Second

// addCompletions teaches the shell each command's arguments from its usage line.
func addCompletions(a *app, command *cobra.Command) {
	switch {
	case strings.Contains(command.Use, "JOB"):
		command.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	case strings.Contains(command.Use, "NAME"):
		command.ValidArgsFunction = a.completeName
	}
	for _, sub := range command.Commands() {
		addCompletions(a, sub)
	}
}

// completeName offers the scheduled jobs. With none to offer, the shell offers files.
func (a *app) completeName(command *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	c, err := a.temporal(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	all, _ := schedules.Store{Service: c.WorkflowService(), Namespace: host.Namespace()}.All(ctx) // nowhere to report it
	for _, s := range all {
		if j, err := s.Job(); err == nil && strings.HasPrefix(j.Name, prefix) {
			names = append(names, j.Name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
