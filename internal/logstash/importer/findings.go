package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/logstash/conf"
)

// Finding is something to know about a place in the configuration.
type Finding struct {
	conf.Position
	Message string `json:"message"`

	weight weight
}

func (f Finding) String() string { return f.Position.String() + ": " + f.Message }

type weight int

const (
	note    weight = iota
	problem        // needs a person, though the job is right
	blocker        // makes the job a draft
)

type findings []Finding

func (fs *findings) add(w weight, at conf.Position, format string, args []any) {
	*fs = append(*fs, Finding{at, fmt.Sprintf(format, args...), w})
}

func (fs *findings) notef(at conf.Position, format string, args ...any) {
	fs.add(note, at, format, args)
}

func (fs *findings) problemf(at conf.Position, format string, args ...any) {
	fs.add(problem, at, format, args)
}

func (fs *findings) blockf(at conf.Position, format string, args ...any) {
	fs.add(blocker, at, format, args)
}

// of returns the findings of some weights, each once, in the order of the files.
func (fs findings) of(weights ...weight) []Finding {
	kept := slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return !slices.Contains(weights, f.weight) })
	slices.SortFunc(kept, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(kept)
}

func (fs *findings) notePassed(at conf.Position, names []string, why string) {
	if len(names) > 0 {
		fs.notef(at, "left out: %s (%s)", strings.Join(names, ", "), why)
	}
}
