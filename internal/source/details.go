package source

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"sync"

	"trino2es/internal/run"
	"trino2es/internal/source/lineage"
	"trino2es/internal/source/statement"
)

// The details of a finished statement have the plan that it ran by, and the views, row filters and masks that applied.
// So they show exactly what it read, while further statements could show only what held before and after it.

// maxLogged is how many statements' details are worth fetching. Beyond that, it is cheaper to ask for the version again.
const maxLogged = 2

// details are what Trino says that a statement read.
type details struct {
	uses      *analysis
	fragments []*lineage.Node
}

// stage is a part of a query in its details.
type stage struct {
	Plan struct {
		// Printed is the fragment as EXPLAIN gives it. A busy Trino soon drops it.
		Printed string `json:"jsonRepresentation"`
	} `json:"plan"`
	Sources []stage `json:"subStages"`
}

func (s stage) fragments() ([]*lineage.Node, error) {
	var root lineage.Node
	if err := json.Unmarshal([]byte(s.Plan.Printed), &root); err != nil {
		return nil, err
	}
	all := []*lineage.Node{&root}
	for _, source := range s.Sources {
		fragments, err := source.fragments()
		if err != nil {
			return nil, err
		}
		all = append(all, fragments...)
	}
	return all, nil
}

func (c *Client) detailsOf(ctx context.Context, result statement.Result) (details, error) {
	body, err := c.trino.Details(ctx, result)
	if err != nil {
		return details{}, err
	}
	var query struct {
		analysis
		Output stage `json:"outputStage"`
	}
	if err := json.Unmarshal(body, &query, jsontext.AllowInvalidUTF8(true)); err != nil {
		return details{}, err
	}
	if query.Tables == nil {
		return details{}, statement.ErrNoDetails
	}
	fragments, err := query.Output.fragments()
	return details{uses: &query.analysis, fragments: fragments}, err
}

// statementLog keeps some statements, until they are too many or one has failed.
type statementLog struct {
	mu      sync.Mutex
	results []statement.Result
	// hasHoles means that some statement is not among the results.
	hasHoles bool
}

func (l *statementLog) add(result statement.Result, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hasHoles = l.hasHoles || err != nil || len(l.results) == maxLogged
	if !l.hasHoles {
		l.results = append(l.results, result)
	}
}

// all reports whether Trino gives the details of every statement so far, and whether something holds of each.
func (l *statementLog) all(ctx context.Context, c *Client, holds func(details) bool) bool {
	l.mu.Lock()
	results, hasHoles := slices.Clone(l.results), l.hasHoles
	l.mu.Unlock()
	if hasHoles {
		return false
	}
	for _, result := range results {
		if d, err := c.detailsOf(ctx, result); err != nil || !holds(d) {
			return false
		}
	}
	return true
}

// WasReadAt reports whether all that has been read of the relation is known to have come from one version.
func (r *Relation) WasReadAt(ctx context.Context, version run.Version) bool {
	return r.client.queries.all(ctx, r.client, func(d details) bool {
		p := newPlanned(d.fragments)
		if len(p.others) > 0 { // a plan does not show such a table's version
			return false
		}
		read, err := r.client.identify(ctx, p, d.uses)
		return err == nil && read.HasSameRows(version)
	})
}
