package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

// Fit is how a job's values suit an index.
type Fit struct {
	Formats document.IndexFormats
	// Unwritable describes the date fields that will reject every value, and Rounded the columns that lose digits.
	Unwritable, Rounded []string
	// Lossy describes the fields in which searches see other values than the query holds.
	Lossy []string
	// Piped means that a pipeline may change documents before the mapping sees them.
	Piped bool
}

// Fit says how to write values into an index.
func (k Keeper) Fit(ctx context.Context, definition index.Definition) (Fit, error) {
	own, err := ownDefinition(k.Job)
	if err != nil {
		return Fit{}, err
	}
	pipelines := pipelinesOf(k.Job, definition.Settings)
	fit := Fit{Rounded: shortened(k.Encoder.Rounded(definition.Mapping, own.Mapping)), Piped: len(pipelines) > 0}
	formats, unwritable := k.Encoder.FormatsFor(definition.Mapping)
	if !fit.Piped {
		fit.Unwritable = unwritable
	}
	// A pipeline that works on a date expects its usual text.
	for i := 0; i < len(pipelines) && len(formats) > 0; i++ {
		steps, _, err := k.Indices.Pipeline(ctx, pipelines[i])
		if err != nil {
			return Fit{}, err
		}
		maps.DeleteFunc(formats, func(path, _ string) bool { return mayTouch(steps, path) })
	}
	if len(formats) > 0 {
		fit.Formats = document.IndexFormats{"": formats}
	}
	return fit, nil
}

// Fit says how to write values into each member that Join or Admit has handled. A member that is admitted later
// is assumed to be like the last of those by name; Misfits checks that.
func (s *Split) Fit(ctx context.Context) (Fit, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.forms) == 0 {
		definition, err := s.keeper.Fresh(ctx)
		if err != nil {
			return Fit{}, err
		}
		return s.keeper.Fit(ctx, definition)
	}
	fits := map[string]Fit{}
	for form, x := range s.forms {
		fit, err := s.keeper.Fit(ctx, x.Definition)
		if err != nil {
			return Fit{}, err
		}
		fits[form] = fit
	}
	names := slices.Sorted(maps.Keys(s.formOf))
	all := fits[s.formOf[names[len(names)-1]]]
	usual, others := all.Formats[""], document.IndexFormats{}
	for _, name := range names {
		if formats := fits[s.formOf[name]].Formats[""]; !maps.Equal(formats, usual) {
			others[name] = formats
		}
	}
	maps.Copy(others, all.Formats)
	all.Formats = others
	return all, nil
}

// Misfits returns a refusal for each named member whose date formats differ from those that the run used. The
// server cannot be left to refuse such rows: it might read a date in the wrong format as another date.
func Misfits(ctx context.Context, k Keeper, home *Index, names []string, used document.IndexFormats) (refusals map[string]string, err error) {
	members, err := Members(ctx, k.Indices, home.Name)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	refusals = map[string]string{}
	err = forEach(ctx, names, func(ctx context.Context, name string) error {
		if members[name] == nil { // Admit refused the name, or this is a dry run
			return nil
		}
		x, err := FindAgain(ctx, k.Indices, members[name].Name, members[name].UUID())
		if err != nil {
			return err
		}
		fit, err := k.Fit(ctx, x.Definition)
		if err == nil && !maps.Equal(fit.Formats.Of(name), used.Of(name)) {
			mu.Lock()
			defer mu.Unlock()
			refusals[name] = fmt.Sprintf("its index %q has other date formats than the run began with; the next run or `trino2es rejects retry` writes the row in those", name)
		}
		return err
	})
	return refusals, err
}

// mayTouch reports whether a pipeline may read or change a field. A pipeline that could not be read has no
// steps, and is assumed to touch every field.
func mayTouch(steps []index.Processor, path string) bool {
	name, _, _ := strings.Cut(path, ".")
	return len(steps) == 0 || slices.ContainsFunc(steps, func(step index.Processor) bool {
		for kind, options := range step {
			if kind == "pipeline" || kind == "script" || strings.Contains(string(options), name) {
				return true
			}
		}
		return false
	})
}
