package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

// Fit is how a job's values suit an index.
type Fit struct {
	Formats document.IndexFormats
	// Unwritable describes the date fields that will reject every value, and Rounded the columns that lose digits.
	Unwritable, Rounded []string
	// Narrow has the fields that may change values, and Lenient those that may drop them.
	Narrow  Narrow
	Lenient []string
	// Piped means that a pipeline may change documents before the mapping sees them.
	Piped bool
}

// Fit says how to write values into an index.
func (k Keeper) Fit(ctx context.Context, definition index.Definition) (Fit, error) {
	own, err := ownDefinition(k.Job)
	if err != nil {
		return Fit{}, err
	}
	in, err := k.ingestInto(ctx, definition.Settings)
	if err != nil {
		return Fit{}, err
	}
	mapping := definition.Mapping
	fit := Fit{
		Rounded: shortened(k.Encoder.Rounded(mapping, own.Mapping)),
		Lenient: k.lenientFields(definition, own),
		Piped:   len(pipelinesOf(k.Job, definition.Settings)) > 0,
	}
	x, err := open(k.Indices, &index.Info{Definition: definition})
	if err != nil {
		return Fit{}, err
	}
	narrowings := k.narrowings(mapping, own.Mapping, derivedIn(x, k.Job, own.Mapping), in)
	fit.Narrow = Narrow{"": slices.DeleteFunc(narrowings, func(n document.Narrowing) bool { return n.Refused })}

	dates, unwritable := k.Encoder.FormatsFor(mapping)
	if !fit.Piped {
		fit.Unwritable = unwritable
	}
	formats := document.Formats{}
	for path, format := range dates {
		if !in.mayTouch(path) { // a pipeline that works on a date expects its usual text
			formats[path] = format
		}
	}
	for _, path := range k.Encoder.RefusingNull(mapping) {
		formats[path] = document.NoNull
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
		return s.freshFit(ctx)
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
	narrow := Narrow{}
	for _, name := range names {
		fit := fits[s.formOf[name]]
		if formats := fit.Formats[""]; !maps.Equal(formats, usual) {
			others[name] = formats
		}
		narrow[name] = fit.Narrow[""]
	}
	if len(narrow.list()) > 0 { // a member that is yet to be made need not be as narrow as these
		fresh, err := s.freshFit(ctx)
		if err != nil {
			return Fit{}, err
		}
		narrow[""] = fresh.Narrow[""]
	}
	var lenient []string
	for _, fit := range fits {
		lenient = append(lenient, fit.Lenient...)
	}
	slices.Sort(lenient)
	all.Narrow, all.Lenient = narrow, slices.Compact(lenient)
	maps.Copy(others, all.Formats)
	all.Formats = others
	return all, nil
}

func (s *Split) freshFit(ctx context.Context) (Fit, error) {
	definition, err := s.keeper.Fresh(ctx)
	if err != nil {
		return Fit{}, err
	}
	return s.keeper.Fit(ctx, definition)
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
