package index

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Aliases are those of an index, each with its options, such as a filter.
type Aliases map[string]jsontext.Value

// AliasAction is what an AliasChange does.
type AliasAction string

// The actions. RemoveIndex deletes an index, so that an alias can have its name in the same step.
const (
	AddAlias    AliasAction = "add"
	RemoveAlias AliasAction = "remove"
	RemoveIndex AliasAction = "remove_index"
)

// AliasChange is one part of a change to a cluster's aliases.
type AliasChange struct {
	Action  AliasAction    `json:"-"`
	Index   string         `json:"index"`
	Alias   string         `json:"alias,omitzero"`
	Options jsontext.Value `json:",embed"`
}

// ChangeAliases makes all the changes in one step, or none.
func (x Indices) ChangeAliases(ctx context.Context, changes []AliasChange) error {
	if len(changes) == 0 {
		return nil
	}
	actions := make([]object, len(changes))
	for i, change := range changes {
		actions[i] = object{string(change.Action): change}
	}
	return x.change(ctx, object{"actions": actions}, func(body io.Reader) esapi.Request {
		return esapi.IndicesUpdateAliasesRequest{Body: body}
	})
}

// briefly leaves only _meta of each mapping, for requests that may describe hundreds of indices.
var briefly = []string{"*.aliases", "*.settings", "*.mappings._meta"}

// Behind describes every index that a name stands for. Of their mappings it gives only _meta.
func (x Indices) Behind(ctx context.Context, name string) ([]*Info, error) {
	infos, err := x.describe(ctx, esapi.IndicesGetRequest{Index: only(name), FilterPath: briefly})
	if errors.Is(err, ErrNoIndex) {
		return nil, nil
	}
	if err == nil {
		x.client.replicas.noteBehind(name, infos)
	}
	return infos, err
}

// Matching is Behind for the indices whose name or alias fits one of some patterns, in which * is special.
// It finds none if the credentials may not look at them all.
func (x Indices) Matching(ctx context.Context, patterns []string) ([]*Info, error) {
	request := esapi.IndicesGetRequest{FilterPath: briefly, IgnoreUnavailable: new(true)}
	for _, pattern := range patterns {
		request.Index = append(request.Index, escape(pattern))
	}
	infos, err := x.describe(ctx, request)
	if hasStatus(err, http.StatusForbidden) {
		return nil, nil
	}
	return infos, err
}
