package index

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"trino2es/internal/document"
	"trino2es/internal/job"
)

// Settings are an index's settings by their full names.
type Settings map[string]jsontext.Value

// Info describes an index.
type Info struct {
	// Name is the index's own, behind any alias.
	Name       string                    `json:"-"`
	Aliases    map[string]jsontext.Value `json:"aliases"`
	Mapping    document.Mapping          `json:"mappings"`
	Settings   Settings                  `json:"settings"`
	DataStream string                    `json:"data_stream"`
	Meta       Meta                      `json:"-"`
}

// UUID tells the index from an earlier one of the same name.
func (i *Info) UUID() string { return strings.Trim(string(i.Settings["index.uuid"]), `"`) }

// Inspect describes the one index that a name stands for. It returns nil if there is none.
func (c *Client) Inspect(ctx context.Context, name string) (*Info, error) {
	infos, err := c.describe(ctx, escape(name))
	switch {
	case IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case len(infos) == 0:
		return nil, fmt.Errorf("%s said nothing about the index %s", c.server, name)
	case infos[0].DataStream != "":
		return nil, job.Mistakef("index", "%s is a data stream, whose documents cannot be replaced; name an index", name)
	case len(infos) > 1:
		return nil, job.Mistakef("index", "%s is an alias of %d indices; name one of them", name, len(infos))
	}
	return infos[0], nil
}

// InspectPrefix describes the indices whose names begin with prefix.
func (c *Client) InspectPrefix(ctx context.Context, prefix string) ([]*Info, error) {
	return c.describe(ctx, escape(prefix)+"*")
}

func (c *Client) describe(ctx context.Context, pattern string) (infos []*Info, err error) {
	var reply map[string]*Info
	err = c.do(ctx, nil, &reply, func(io.Reader) esapi.Request {
		return esapi.IndicesGetRequest{Index: []string{pattern}, FlatSettings: new(true), ExpandWildcards: "open,closed"}
	})
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(reply)) {
		info := reply[name]
		info.Name = name
		if info.Meta, err = readMeta(name, info.Mapping); err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// Create makes an index unless it exists. Mappings or settings that the server refuses are a *job.Mistake.
func (c *Client) Create(ctx context.Context, name string, mapping document.Mapping, settings jsontext.Value, meta Meta) (*Info, error) {
	mapping = maps.Clone(mapping)
	mapping["_meta"] = withMeta(mapping, meta)
	err := c.do(ctx, definition(mapping, settings), nil, func(body io.Reader) esapi.Request {
		return esapi.IndicesCreateRequest{Index: escape(name), Body: body}
	})
	if refusal, ok := errors.AsType[*serverError](err); ok && refusal.Status == http.StatusBadRequest {
		switch {
		case refusal.Type == "resource_already_exists_exception":
			err = nil
		case strings.HasPrefix(refusal.Type, "mapper_"):
			err = job.Mistakef("mappings", "Elasticsearch refused them: %v", refusal)
		case refusal.Type != "validation_exception": // that one is the cluster's limit of shards
			err = job.Mistakef("settings", "Elasticsearch refused to create the index: %v", refusal)
		}
	}
	if err != nil {
		return nil, err
	}
	info, err := c.Inspect(ctx, name)
	if err == nil && info == nil {
		err = fmt.Errorf("the index %s was deleted as soon as it was created", name)
	}
	return info, err
}

// TryCreate reports what Create would refuse, and creates nothing. A server that will not say is no failure.
func (c *Client) TryCreate(ctx context.Context, name string, mapping document.Mapping, settings jsontext.Value) error {
	body := object{"index_patterns": []string{name}, "priority": math.MaxInt32, "template": definition(mapping, settings)}
	err := c.do(ctx, body, nil, func(body io.Reader) esapi.Request { return esapi.IndicesSimulateTemplateRequest{Body: body} })
	if refusal, ok := errors.AsType[*serverError](err); ok && refusal.Status == http.StatusBadRequest {
		for refusal.CausedBy != nil {
			refusal = refusal.CausedBy
		}
		return job.Mistakef("", "Elasticsearch would refuse the mappings or the settings: %v", refusal)
	}
	return nil
}

func definition(mapping document.Mapping, settings jsontext.Value) object {
	if settings.Kind() != '{' {
		return object{"mappings": mapping}
	}
	return object{"mappings": mapping, "settings": settings}
}

// PutMapping adds to an index's mapping.
func (c *Client) PutMapping(ctx context.Context, index string, mapping document.Mapping) error {
	return c.change(ctx, mapping, func(body io.Reader) esapi.Request {
		return esapi.IndicesPutMappingRequest{Index: only(index), Body: body}
	})
}

// PutSettings changes an index's settings.
func (c *Client) PutSettings(ctx context.Context, index string, settings Settings) error {
	return c.change(ctx, settings, func(body io.Reader) esapi.Request {
		return esapi.IndicesPutSettingsRequest{Index: only(index), Body: body}
	})
}

// MoveAlias points alias at the index to, in one step. If from is a plain index of the alias's
// name it is deleted, and its own aliases move too. from may be nil.
func (c *Client) MoveAlias(ctx context.Context, alias string, from *Info, to string) error {
	var actions []object
	add := func(name string, options jsontext.Value) {
		actions = append(actions, object{"add": struct {
			Index   string         `json:"index"`
			Alias   string         `json:"alias"`
			Options jsontext.Value `json:",embed"`
		}{to, name, options}})
	}
	switch {
	case from == nil:
		add(alias, nil)
	case from.Name == alias:
		actions = append(actions, object{"remove_index": object{"index": from.Name}})
		add(alias, nil)
		for name, options := range from.Aliases {
			add(name, options)
		}
	default:
		actions = append(actions, object{"remove": object{"index": from.Name, "alias": alias}})
		add(alias, from.Aliases[alias])
	}
	return c.change(ctx, object{"actions": actions}, func(body io.Reader) esapi.Request {
		return esapi.IndicesUpdateAliasesRequest{Body: body}
	})
}

func (c *Client) change(ctx context.Context, body any, build func(io.Reader) esapi.Request) error {
	var reply struct {
		Acknowledged bool `json:"acknowledged"`
	}
	err := c.do(ctx, body, &reply, build)
	if err == nil && !reply.Acknowledged {
		err = fmt.Errorf("%s did not acknowledge a change to the index; check its health", c.server)
	}
	return err
}

// Refresh makes everything that has been written searchable.
func (c *Client) Refresh(ctx context.Context, index string) error {
	var reply struct {
		Shards shardCounts `json:"_shards"`
	}
	err := c.do(ctx, nil, &reply, func(io.Reader) esapi.Request { return esapi.IndicesRefreshRequest{Index: only(index)} })
	if err == nil && (reply.Shards.Failed > 0 || reply.Shards.Successful == 0) {
		err = fmt.Errorf("%s could not refresh all of %s; check its health", c.server, index)
	}
	return err
}

// AwaitReplicas waits a while for an index's replicas to be copied. Some may have no node to go to.
func (c *Client) AwaitReplicas(ctx context.Context, index string) error {
	err := c.once(ctx, requestTimeout, esapi.ClusterHealthRequest{
		Index: only(index), WaitForNoInitializingShards: new(true), Timeout: 5 * time.Minute,
	}, nil)
	if hasStatus(err, http.StatusRequestTimeout) || hasStatus(err, http.StatusForbidden) {
		return nil
	}
	return err
}

// HasPipeline reports whether an ingest pipeline exists. Without the privilege to ask, it says yes.
func (c *Client) HasPipeline(ctx context.Context, name string) (bool, error) {
	err := c.do(ctx, nil, nil, func(io.Reader) esapi.Request { return esapi.IngestGetPipelineRequest{PipelineID: escape(name)} })
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusForbidden) {
		return hasStatus(err, http.StatusForbidden), nil
	}
	return err == nil, err
}
