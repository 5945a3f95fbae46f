package target

import (
	"context"
	"fmt"
	"maps"
	"slices"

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

// fit says how to write values into one index. derived is its Record.Derived.
func (sp spec) fit(ctx context.Context, definition index.Definition, derived map[string]string) (Fit, error) {
	own, err := ownDefinition(sp.Job)
	if err != nil {
		return Fit{}, err
	}
	in, err := sp.ingestInto(ctx, definition.Settings)
	if err != nil {
		return Fit{}, err
	}
	mapping := definition.Mapping
	fit := Fit{
		Rounded: shortened(sp.Encoder.Rounded(mapping, own.Mapping)),
		Lenient: sp.lenientFields(definition, own),
		Piped:   len(pipelinesOf(sp.Job, definition.Settings)) > 0,
	}
	narrowings := sp.narrowings(mapping, own.Mapping, derived, in)
	fit.Narrow = Narrow{"": slices.DeleteFunc(narrowings, func(n document.Narrowing) bool { return n.Refused })}

	dates, unwritable := sp.Encoder.FormatsFor(mapping)
	if !fit.Piped {
		fit.Unwritable = unwritable
	}
	formats := document.Formats{}
	for path, format := range dates {
		if !in.mayTouch(path) { // a pipeline that works on a date expects its usual text
			formats[path] = format
		}
	}
	for _, path := range sp.Encoder.RefusingNull(mapping) {
		formats[path] = document.NoNull
	}
	if len(formats) > 0 {
		fit.Formats = document.IndexFormats{"": formats}
	}
	return fit, nil
}

// Fit says how to write values into each member of a layout. A member that is included later is assumed to be like the
// last of those by name; Misfits checks that.
func (s *Set) Fit(ctx context.Context, l *Layout) (Fit, error) {
	if len(l.forms) == 0 {
		return s.freshFit(ctx)
	}
	fits := map[string]Fit{}
	var lenient []string
	for form, x := range l.forms {
		fit, err := s.fit(ctx, x.Definition, x.Record.Derived)
		if err != nil {
			return Fit{}, err
		}
		fits[form] = fit
		lenient = append(lenient, fit.Lenient...)
	}
	names := slices.Sorted(maps.Keys(l.formOf))
	usual := fits[l.formOf[names[len(names)-1]]]

	all := usual
	all.Lenient = slices.Compact(slices.Sorted(slices.Values(lenient)))
	all.Formats = document.IndexFormats{}
	maps.Copy(all.Formats, usual.Formats)
	all.Narrow = Narrow{}
	for _, name := range names {
		fit := fits[l.formOf[name]]
		all.Narrow[name] = fit.Narrow[""]
		if !maps.Equal(fit.Formats[""], usual.Formats[""]) {
			all.Formats[name] = fit.Formats[""]
		}
	}
	if s.split && len(all.Narrow.list()) > 0 { // a member that is yet to be made need not be as narrow as these
		fresh, err := s.freshFit(ctx)
		if err != nil {
			return Fit{}, err
		}
		all.Narrow[""] = fresh.Narrow[""]
	}
	return all, nil
}

func (s *Set) freshFit(ctx context.Context) (Fit, error) {
	definition, err := s.Fresh(ctx)
	if err != nil {
		return Fit{}, err
	}
	return s.fit(ctx, definition, nil)
}

// Misfits adds to a layout's refusals each included member whose date formats differ from those that a run uses. The
// server cannot be left to refuse such rows: it might read a date in the wrong format as another date. It also
// notes which of them are aged.
func (s *Set) Misfits(ctx context.Context, l *Layout, used document.IndexFormats) error {
	if l.Home == nil {
		return nil
	}
	members, err := Members(ctx, s.Indices, l.Home.Name)
	if err != nil {
		return err
	}
	return forEach(ctx, l.wanted, func(ctx context.Context, name string) error {
		if members[name] == nil { // the name was refused, or this is a dry run
			return nil
		}
		l.noteAge(name, members[name])
		x, err := s.whole(ctx, members[name])
		if err != nil {
			return err
		}
		fit, err := s.fit(ctx, x.Definition, x.Record.Derived)
		if err == nil && !maps.Equal(fit.Formats.Of(name), used.Of(name)) {
			l.refuse(name, fmt.Sprintf("its index %q has other date formats than the run began with; "+
				"the next run or `trino2es rejects retry` writes the row in those", name))
		}
		return err
	})
}
