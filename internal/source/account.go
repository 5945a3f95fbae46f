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
// So they show exactly what it read, which further statements could only bracket.

// maxAccounts is how many statements' details are worth fetching. To ask anew costs less than more would.
const maxAccounts = 2

// account is what Trino says that a statement read.
type account struct {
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

func (c *Client) accountOf(ctx context.Context, result statement.Result) (account, error) {
	details, err := c.trino.Details(ctx, result)
	if err != nil {
		return account{}, err
	}
	var query struct {
		analysis
		Output stage `json:"outputStage"`
	}
	if err := json.Unmarshal(details, &query, jsontext.AllowInvalidUTF8(true)); err != nil {
		return account{}, err
	}
	if query.Tables == nil {
		return account{}, statement.ErrNoDetails
	}
	fragments, err := query.Output.fragments()
	return account{uses: &query.analysis, fragments: fragments}, err
}

// journal keeps some statements, until they are too many or one has failed.
type journal struct {
	mu       sync.Mutex
	results  []statement.Result
	hasHoles bool
}

func (j *journal) add(result statement.Result, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.hasHoles = j.hasHoles || err != nil || len(j.results) == maxAccounts
	if !j.hasHoles {
		j.results = append(j.results, result)
	}
}

// all reports whether Trino accounts for every statement so far, and whether something holds of each account.
func (j *journal) all(ctx context.Context, c *Client, holds func(account) bool) bool {
	j.mu.Lock()
	results, hasHoles := slices.Clone(j.results), j.hasHoles
	j.mu.Unlock()
	if hasHoles {
		return false
	}
	for _, result := range results {
		if a, err := c.accountOf(ctx, result); err != nil || !holds(a) {
			return false
		}
	}
	return true
}

// WasReadAt reports whether all that has been read of the relation is known to have come from one version.
func (r *Relation) WasReadAt(ctx context.Context, version run.Version) bool {
	return r.client.queries.all(ctx, r.client, func(a account) bool {
		p := newPlanned(a.fragments)
		if len(p.others) > 0 { // a plan does not show such a table's version
			return false
		}
		read, err := r.client.identify(ctx, p, a.uses)
		return err == nil && read.HasSameRows(version)
	})
}
