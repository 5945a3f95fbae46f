package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trino2es/internal/source/statement"
)

// maxLookups bounds the views and functions whose definitions are asked for one by one.
const maxLookups = 200

// definitions are the texts that decide what a query makes of its tables' rows.
type definitions struct {
	client *Client
	// texts has, by what each defines, the job's SQL and that of every view, row filter, mask and function it uses.
	texts map[string][]string
	// tables are the relations that are no views.
	tables []string
	// hasViews means that some tables may be read with the privileges of a view's owner.
	hasViews bool
	// listed means that Trino has listed what the query uses. Otherwise its row filters and masks are unknown.
	listed bool
	// path lists the schemas in which Trino looks for functions.
	path string
	// opaque, if set, names a function that comes from a connector, and so has no text.
	opaque  string
	lookups int
}

// define gathers a query's definitions. scanned has the names that are known to be tables.
func (c *Client) define(ctx context.Context, uses *analysis, scanned map[string]string) (*definitions, error) {
	d := &definitions{client: c, texts: map[string][]string{}, listed: uses != nil}
	d.add("query", c.sql, c.condition)
	d.add("query", c.expectations...) // they may call stored functions
	var err error
	if d.listed {
		err = d.addListed(ctx, uses, scanned)
	} else {
		err = d.addNamed(ctx, scanned)
	}
	if err != nil {
		return nil, err
	}
	return d, d.addFunctions(ctx)
}

// add keeps the texts of one thing in order, as Trino lists them in none.
func (d *definitions) add(subject string, texts ...string) {
	d.texts[subject] = slices.Compact(slices.Sorted(slices.Values(append(d.texts[subject], texts...))))
}

// terms returns all the texts, as if each stood in parentheses.
func (d *definitions) terms() (all terms) {
	for _, subject := range slices.Sorted(maps.Keys(d.texts)) {
		for _, text := range d.texts[subject] {
			all = append(all, term{inside: parseTerms(text)})
		}
	}
	return all
}

func (d *definitions) addListed(ctx context.Context, uses *analysis, scanned map[string]string) error {
	d.path = uses.Session.Path.Text
	for _, use := range uses.Tables {
		name := []string{use.Catalog, use.Schema, use.Table}
		subject := strings.Join(name, ".")
		_, seen := d.texts[subject]
		if use.Chain == nil && !seen && scanned[subject] == "" {
			var err error
			if use.ViewText, err = d.showView(ctx, name); err != nil {
				return err
			}
		}
		if use.ViewText == "" && !seen {
			d.tables = append(d.tables, subject)
		}
		d.hasViews = d.hasViews || use.ViewText != ""
		d.add(subject, use.ViewText)
		d.add("filters of "+subject, use.Filters...)
		for _, column := range use.Columns {
			if column.Mask != "" {
				d.add("mask of "+subject+"."+column.Name, column.Mask)
			}
		}
	}
	return nil
}

// addNamed follows the names in the query's text to its views, and those in their texts to further ones.
func (d *definitions) addNamed(ctx context.Context, scanned map[string]string) error {
	names := parseTerms(d.client.marked()).relations(nil, false)
	for i := 0; i < len(names); i++ {
		subject := strings.Join(names[i], ".")
		if _, seen := d.texts[subject]; seen || scanned[subject] != "" {
			continue
		}
		text, err := d.showView(ctx, names[i])
		if err != nil {
			return err
		}
		d.hasViews = d.hasViews || text != ""
		d.add(subject, text)
		for _, name := range parseTerms(text).relations(nil, false) {
			// Such a name depends on the session that made the view, which SHOW CREATE VIEW does not give.
			if len(name) < 3 {
				return fmt.Errorf("%w, and the view %s names %s without its catalog and schema",
					statement.ErrNoDetails, subject, strings.Join(name, "."))
			}
			names = append(names, name)
		}
	}
	path, err := d.show(ctx, "SELECT current_path")
	d.path = strings.Join(path, "")
	return err
}

// show returns the first column of a statement's rows.
func (d *definitions) show(ctx context.Context, sql string) (texts []string, err error) {
	d.lookups++
	if d.lookups > maxLookups {
		return nil, fmt.Errorf("the query uses more than %d views and functions", maxLookups)
	}
	err = d.client.query(ctx, sql, func(values []any) error {
		text, _ := values[0].(string)
		texts = append(texts, text)
		return nil
	})
	return texts, err
}

// showView returns a view's query, or "" for a table.
func (d *definitions) showView(ctx context.Context, name []string) (string, error) {
	says := func(err error, words string) bool {
		return statement.FailedWith(err, "NOT_SUPPORTED") && strings.Contains(err.Error(), words)
	}
	created, err := d.show(ctx, "SHOW CREATE VIEW "+quoteParts(name))
	if says(err, "is a materialized view, not a view") {
		created, err = d.show(ctx, "SHOW CREATE MATERIALIZED VIEW "+quoteParts(name))
	}
	if says(err, "is a table, not a view") {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("the definition of %s cannot be read (%w)", strings.Join(name, "."), err)
	}
	definition := strings.Join(created, "")
	header := parseTerms(definition)
	as := header.at(slices.IndexFunc(header, func(t term) bool { return t.is("as") }))
	return definition[as.end:], nil
}

// addFunctions adds the stored functions that the texts call, and those that they call in turn.
func (d *definitions) addFunctions(ctx context.Context) error {
	onPath, err := d.functionsOnPath(ctx)
	if err != nil {
		return err
	}
	calls := d.terms().functions()
	for i := 0; i < len(calls); i++ {
		call := strings.Join(calls[i], ".")
		if len(calls[i]) < 3 {
			calls = append(calls, onPath[call]...)
			delete(onPath, call)
			continue
		}
		if _, seen := d.texts["function "+call]; seen {
			continue
		}
		overloads, err := d.show(ctx, "SHOW CREATE FUNCTION "+quoteParts(calls[i]))
		if statement.FailedWith(err, "NOT_FOUND") {
			d.opaque = call
		} else if err != nil {
			return fmt.Errorf("the definition of %s() cannot be read (%w)", call, err)
		}
		d.add("function "+call, overloads...)
		calls = append(calls, parseTerms(strings.Join(overloads, "\n")).functions()...)
	}
	return nil
}

// functionsOnPath returns the full names of the functions that a shorter name may stand for.
func (d *definitions) functionsOnPath(ctx context.Context) (map[string][][]string, error) {
	found := map[string][][]string{}
	for _, element := range parseTerms(d.path) {
		if element.name == nil {
			continue
		}
		schema := element.name
		if len(schema) == 1 {
			schema = []string{d.client.catalog, schema[0]}
		}
		functions, err := d.show(ctx, "SHOW FUNCTIONS FROM "+quoteParts(schema))
		if err != nil {
			return nil, fmt.Errorf("the functions of %s cannot be listed (%w)", element.text, err)
		}
		for _, function := range functions {
			for _, short := range []string{function, schema[1] + "." + function} {
				found[short] = append(found[short], []string{schema[0], schema[1], function})
			}
		}
	}
	return found, nil
}
