package index

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// probe is a request that needs one privilege, and that can change nothing: it is wrong in a way that
// the server looks at only after it has let the request in.
type probe struct {
	does    string
	seldom  bool
	request esapi.Request
}

func probesOf(name, alias string, existing []*Info) []probe {
	const (
		nothing = "trino2es-check"
		// never is a version that no document reaches.
		never = 1 << 50
	)
	text := strings.NewReader
	wrongSetting := `{"settings":{"index.` + nothing + `":"1"}}`
	wrongMapping := `{"properties":{"` + nothing + `":{"type":"` + nothing + `"}}}`
	staleDelete := fmt.Sprintf(`{"delete":{"_id":%q,"if_seq_no":%d,"if_primary_term":%[2]d}}`+"\n", nothing, never)
	removal := func(index, alias string) esapi.Request {
		body, _ := json.Marshal(object{"actions": []object{{"remove": object{"index": index, "alias": alias}}}}) // names are UTF-8
		return esapi.IndicesUpdateAliasesRequest{Body: bytes.NewReader(body)}
	}
	probes := []probe{
		{"search", false, esapi.SearchRequest{Index: only(name), Size: new(0)}},
		{"get documents of", false, esapi.MgetRequest{Index: escape(name), Body: text(`{"ids":["` + nothing + `"]}`)}},
		{"refresh", false, esapi.IndicesRefreshRequest{Index: only(name)}},
		// With require_alias, a missing index is not made.
		{"write documents to", false, esapi.IndexRequest{
			Index:         escape(name),
			DocumentID:    nothing,
			Body:          text("{}"),
			Pipeline:      "_none",
			RequireAlias:  new(true),
			IfSeqNo:       new(never),
			IfPrimaryTerm: new(never),
		}},
		{"delete documents of", false, esapi.DeleteRequest{
			Index:         escape(name),
			DocumentID:    nothing,
			IfSeqNo:       new(never),
			IfPrimaryTerm: new(never),
		}},
		{"send bulk requests to", false, esapi.BulkRequest{Index: escape(name), Body: text(staleDelete)}},
		{"change the mapping of", false, esapi.IndicesPutMappingRequest{Index: only(name), Body: text(wrongMapping)}},
		{"change the settings of", true, esapi.IndicesPutSettingsRequest{Index: only(name), Body: text(wrongSetting)}},
		{"change the aliases of", true, removal(name, name+"-"+nothing)},
	}
	if alias != "" {
		probes = append(probes, probe{"give the alias " + alias + " to", false, removal(name+"-"+nothing, alias)})
	}
	for _, info := range existing {
		for _, other := range slices.Sorted(maps.Keys(info.Aliases)) {
			probes = append(probes, probe{"move the alias " + other + " of", true, removal(name+"-"+nothing, other)})
		}
	}
	if len(existing) == 0 {
		probes = append(probes, probe{"create", false, esapi.IndicesCreateRequest{Index: escape(name), Body: text(wrongSetting)}})
	}
	return probes
}

// Denial is something that the credentials may not do with an index.
type Denial struct {
	// Does completes "may not ... the index", and Reason has the server's words, which name the privilege.
	Does, Reason string
	// Always means that every job needs the privilege. The others are needed only for large loads, aliases and
	// rebuilds.
	Always bool
}

// Denials tries each request that a run makes of an index, and changes nothing. It must try them, as Elasticsearch
// and OpenSearch have no common API for listing privileges. alias may be empty.
func (c *Client) Denials(ctx context.Context, name, alias string) (denials []Denial, err error) {
	existing, err := c.Indices().Behind(ctx, name)
	if refusal := forbidden(err); refusal != nil {
		return []Denial{{"look at", refusal.Error(), true}}, nil
	}
	if err != nil {
		return nil, err
	}
	for i, p := range probesOf(name, alias, existing) {
		// A request for several documents is refused for each of them.
		var reply struct {
			Items bulkItems  `json:"items"`
			Docs  []bulkItem `json:"docs"`
		}
		// A request is made anew for each try, as its body can be read only once.
		err := c.admitted(ctx, bulkTimeout, &reply, func() esapi.Request { return probesOf(name, alias, existing)[i].request })
		if _, answered := errors.AsType[*serverError](err); err != nil && !answered {
			return nil, err
		}
		refusal := forbidden(err)
		for _, item := range append(reply.Docs, reply.Items...) {
			if item.Error != nil && item.Error.Type == "security_exception" {
				refusal = item.Error
			}
		}
		if refusal != nil {
			denials = append(denials, Denial{p.does, refusal.Error(), !p.seldom})
		}
	}
	return denials, nil
}

// forbidden returns a refusal for want of a privilege, or nil. A block on an index has the same status.
func forbidden(err error) *serverError {
	refusal, ok := errors.AsType[*serverError](err)
	if ok && refusal.Status == http.StatusForbidden && refusal.Type != "cluster_block_exception" {
		return refusal
	}
	return nil
}
