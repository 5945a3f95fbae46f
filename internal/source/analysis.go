package source

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"

	"trino2es/internal/source/statement"
)

// analysis is what Trino says that a query uses.
type analysis struct {
	Tables  []reference `json:"referencedTables"`
	Session struct {
		Path struct {
			Text string `json:"rawPath"`
		} `json:"path"`
	} `json:"session"`
}

// reference is one use of a table or a view.
type reference struct {
	Catalog  string             `json:"catalog"`
	Schema   string             `json:"schema"`
	Table    string             `json:"table"`
	Filters  []string           `json:"filters"`
	Columns  []referencedColumn `json:"columns"`
	ViewText string             `json:"viewText"`
	// Chain is missing in a Trino that does not give the texts of views, such as 434.
	Chain jsontext.Value `json:"referenceChain"`
}

type referencedColumn struct {
	Name string `json:"column"`
	Mask string `json:"mask"`
}

// isRestricted reports whether a row filter or a mask applies.
func (r reference) isRestricted() bool {
	return len(r.Filters) > 0 || slices.ContainsFunc(r.Columns, func(column referencedColumn) bool { return column.Mask != "" })
}

// parseAnalysis reads a statement's details. A gateway may have answered with a page of its own.
func parseAnalysis(details []byte) (*analysis, error) {
	var found analysis
	if json.Unmarshal(details, &found, jsontext.AllowInvalidUTF8(true)) != nil || found.Tables == nil {
		return nil, statement.ErrNoDetails
	}
	return &found, nil
}

// analyze takes what follows FROM in a query. It returns nil if Trino will not say what that uses.
func (c *Client) analyze(ctx context.Context, from string) (found *analysis, err error) {
	err = c.trino.Inspect(ctx, "SELECT * FROM "+from+" LIMIT 0", func(details []byte) (err error) {
		found, err = parseAnalysis(details)
		return err
	})
	if errors.Is(err, statement.ErrNoDetails) {
		return nil, nil
	}
	return found, err
}

// analyzeQuery is analyze for the job's SQL. It sends no statement if Trino still remembers that of a description.
func (c *Client) analyzeQuery(ctx context.Context, description Description) (*analysis, error) {
	if description.statement == nil {
		return c.analyze(ctx, c.subquery()+c.conditions())
	}
	details, err := c.trino.BriefDetails(ctx, *description.statement)
	switch {
	case errors.Is(err, statement.ErrForgotten):
		return c.analyzeQuery(ctx, Description{})
	case errors.Is(err, statement.ErrNoDetails):
		return nil, nil
	case err != nil:
		return nil, err
	}
	found, _ := parseAnalysis(details)
	return found, nil
}
