package model

import (
	"fmt"
	"slices"
)

// Query is one in the search servers' own language.
type Query map[string]any

// searches are what people ask of the index, each with the same question in Go.
var searches = []struct {
	query   Query
	matches func(body object) bool
}{
	{Query{"match_all": object{}}, func(object) bool { return true }},
	{Query{"term": object{"shop": "north"}}, func(body object) bool { return body["shop"] == "north" }},
	{Query{"term": object{"secret": "pin"}}, func(body object) bool { return body["secret"] == "pin" }},
	{Query{"term": object{"price": 2}}, func(body object) bool { return body["price"] == 2.0 }},
	{Query{"range": object{"price": object{"gte": 0.5, "lt": 2.25}}}, isBetween("price", 0.5, 2.25)},
	{Query{"range": object{"day": object{"gte": 2, "lt": 4}}}, isBetween("day", 2, 4)},
}

func isBetween(field string, from, to float64) func(object) bool {
	return func(body object) bool {
		value, isNumber := body[field].(float64)
		return isNumber && value >= from && value < to
	}
}

// search runs the searches through each name that people would use, if the command has completed.
func (c check) search() map[string][][]Document {
	if !c.completed() {
		return nil
	}
	var queries []Query
	for _, s := range searches {
		queries = append(queries, s.query)
	}
	names := c.world.Names()
	found := map[string][][]Document{names.Index: c.world.Search(names.Index, queries)}
	// The other names stand for the same indices, so it is enough to see that they find each document once.
	others := []string{names.Index + "*"}
	switch {
	case c.job.Has(Split):
		others = []string{names.IndexOf("*")}
	case c.job.Has(Alias):
		others = append(others, names.Alias())
	}
	for _, name := range others {
		found[name] = c.world.Search(name, queries[:1])
	}
	return found
}

// searchesAreRight holds the searches to the documents' bodies, which the other checks hold to the rows.
func (c check) searchesAreRight() error {
	for name, answers := range c.found {
		for i, got := range answers {
			want := where(c.after, func(d Document) bool { return searches[i].matches(d.plain()) })
			if !slices.Equal(addresses(got), addresses(want)) {
				return fmt.Errorf("a search of %s for %s finds %v, and not %v", name, text(searches[i].query), addresses(got), addresses(want))
			}
		}
	}
	return nil
}

func (d Document) address() string { return fmt.Sprintf("%s/%s@%s", d.Shop, d.ID, d.Routing) }

func addresses(documents []Document) (all []string) {
	for _, d := range documents {
		all = append(all, d.address())
	}
	slices.Sort(all)
	return all
}
