package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"trino2es/internal/job"
	"trino2es/starter/internal/status"
)

// varFlags are the values of --var, by name.
type varFlags map[string]string

// Set takes one flag.
func (v *varFlags) Set(pair string) error {
	name, value, hasValue := strings.Cut(pair, "=")
	earlier, twice := (*v)[name]
	switch {
	case !hasValue || name == "":
		return errors.New("write it as NAME=VALUE")
	case !utf8.ValidString(pair):
		return errors.New("it is not UTF-8 text")
	case twice && earlier != value:
		return fmt.Errorf("%s is given twice; keep one", name)
	case *v == nil:
		*v = varFlags{}
	}
	(*v)[name] = value
	return nil
}

func (*varFlags) String() string { return "" }

// Type is what help shows after the flag.
func (*varFlags) Type() string { return "NAME=VALUE" }

// words returns the flags as they are typed, for a command that must read the same job.
func (v *varFlags) words() (words []string) {
	for _, name := range slices.Sorted(maps.Keys(*v)) {
		words = append(words, "--var", name+"="+(*v)[name])
	}
	return words
}

// addVarFlag gives --var to each command whose usage line has jobs or their files.
func addVarFlag(a *app, command *cobra.Command) {
	if strings.Contains(command.Use, "JOB") || strings.Contains(command.Use, "PATH...") {
		command.Flags().Var(&a.vars, "var", "a value for one of the vars that the job's files declare; give it once for each")
	}
	for _, sub := range command.Commands() {
		addVarFlag(a, sub)
	}
}

// refuseVars is for a job that is found by its name.
func (a *app) refuseVars(name string) error {
	if len(a.vars) == 0 {
		return nil
	}
	return usagef("--var fills in a job's files, and %q is a name: Temporal holds that job with its vars filled in; "+
		"give the file, or leave --var out", name)
}

// loadJobs reads files and folders. The caller looks at the set's mistakes.
func (a *app) loadJobs(paths []string) job.Set {
	return a.withNotes(job.Loader{Vars: a.vars}.LoadAll(paths...))
}

func (a *app) loadJob(path string) (*job.File, error) {
	set := a.withNotes(job.Loader{Vars: a.vars}.Load(path))
	if err := set.Mistakes.Err(); err != nil {
		return nil, err
	}
	return set.Files[0], nil
}

func (a *app) withNotes(set job.Set) job.Set {
	for _, note := range set.Notes {
		a.say("%s", status.Printable(note))
	}
	return set
}
