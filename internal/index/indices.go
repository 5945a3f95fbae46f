package index

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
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

// Text returns a setting as text. It is empty if the setting is absent.
func (s Settings) Text(name string) string {
	var text string
	if json.Unmarshal(s[name], &text) != nil {
		return string(s[name])
	}
	return text
}

// Definition is what an index is created from.
type Definition struct {
	Mapping  document.Mapping `json:"mappings"`
	Settings Settings         `json:"settings"`
	Aliases  Aliases          `json:"aliases,omitzero"`
}

// Info describes an index.
type Info struct {
	// Name is the index's own, behind any alias.
	Name string `json:"-"`
	Definition
	DataStream string `json:"data_stream"`
}

// Indices makes the requests about whole indices.
type Indices struct{ client *Client }

// UUID tells the index from an earlier one of the same name.
func (i *Info) UUID() string { return i.Settings.Text("index.uuid") }

// Inspect describes the one index that a name stands for. It returns nil if there is none.
func (x Indices) Inspect(ctx context.Context, name string) (*Info, error) {
	infos, err := x.describe(ctx, esapi.IndicesGetRequest{Index: only(name)})
	switch {
	case errors.Is(err, ErrNoIndex):
		return nil, nil
	case err != nil:
		return nil, err
	case len(infos) == 0:
		return nil, fmt.Errorf("%s said nothing about the index %s", x.client.server, name)
	case infos[0].DataStream != "":
		return nil, job.Mistakef("index", "%s is a data stream, whose documents cannot be replaced; name an index", name)
	case len(infos) > 1:
		return nil, job.Mistakef("index", "%s is an alias of %d indices; name one of them", name, len(infos))
	}
	return infos[0], nil
}

// InspectPrefix describes the indices whose names begin with prefix, hidden ones too.
func (x Indices) InspectPrefix(ctx context.Context, prefix string) ([]*Info, error) {
	return x.describe(ctx, esapi.IndicesGetRequest{Index: []string{escape(prefix) + "*"}})
}

func (x Indices) describe(ctx context.Context, request esapi.IndicesGetRequest) (infos []*Info, err error) {
	request.FlatSettings = new(true)
	request.ExpandWildcards = "open,closed,hidden"
	var reply map[string]*Info
	err = x.client.do(ctx, nil, &reply, func(io.Reader) esapi.Request { return request })
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(reply)) {
		info := reply[name]
		info.Name = name
		infos = append(infos, info)
		x.client.replicas.note(info)
	}
	return infos, nil
}

// Create makes an index unless it exists. Mappings or settings that the server refuses are a *job.Mistake.
func (x Indices) Create(ctx context.Context, name string, definition Definition) (*Info, error) {
	err := x.client.do(ctx, definition, nil, func(body io.Reader) esapi.Request {
		return esapi.IndicesCreateRequest{Index: escape(name), Body: body, WaitForActiveShards: "1"}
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
	info, err := x.Inspect(ctx, name)
	if err == nil && info == nil {
		err = fmt.Errorf("the index %s was deleted as soon as it was created", name)
	}
	return info, err
}

// TryCreate reports what Create would refuse, and creates nothing. A server that will not say is no failure.
func (x Indices) TryCreate(ctx context.Context, name string, definition Definition) error {
	body := object{"index_patterns": []string{name}, "priority": math.MaxInt32, "template": definition}
	err := x.client.do(ctx, body, nil, func(body io.Reader) esapi.Request { return esapi.IndicesSimulateTemplateRequest{Body: body} })
	if refusal, ok := errors.AsType[*serverError](err); ok && refusal.Status == http.StatusBadRequest {
		for refusal.CausedBy != nil {
			refusal = refusal.CausedBy
		}
		return job.Mistakef("", "Elasticsearch would refuse the mappings or the settings: %v", refusal)
	}
	return nil
}

// PutMapping adds to an index's mapping.
func (x Indices) PutMapping(ctx context.Context, index string, mapping document.Mapping) error {
	return x.change(ctx, mapping, func(body io.Reader) esapi.Request {
		return esapi.IndicesPutMappingRequest{Index: only(index), Body: body}
	})
}

// PutSettings changes an index's settings.
func (x Indices) PutSettings(ctx context.Context, index string, settings Settings) error {
	return x.change(ctx, settings, func(body io.Reader) esapi.Request {
		return esapi.IndicesPutSettingsRequest{Index: only(index), Body: body}
	})
}

// Clone copies an index whose WriteBlock is set, unless the copy exists. The copy has no such block
// and no aliases, and has settings in place of the original's.
func (x Indices) Clone(ctx context.Context, from, to string, settings Settings) error {
	own := Settings{WriteBlock: nil}
	maps.Copy(own, settings)
	err := x.client.do(ctx, object{"settings": own}, nil, func(body io.Reader) esapi.Request {
		return esapi.IndicesCloneRequest{Index: escape(from), Target: escape(to), Body: body, WaitForActiveShards: "1"}
	})
	if refusal, ok := errors.AsType[*serverError](err); ok && refusal.Type == "resource_already_exists_exception" {
		return nil
	}
	return err
}

func (x Indices) change(ctx context.Context, body any, build func(io.Reader) esapi.Request) error {
	var reply struct {
		Acknowledged bool `json:"acknowledged"`
	}
	err := x.client.do(ctx, body, &reply, build)
	if err == nil && !reply.Acknowledged {
		err = fmt.Errorf("%s did not acknowledge a change to the index; check its health", x.client.server)
	}
	return err
}

// AwaitReplicas waits a while for an index's replicas to be copied. Some may have no node to go to.
func (x Indices) AwaitReplicas(ctx context.Context, index string) error {
	err := x.client.admitted(ctx, requestTimeout, nil, func() esapi.Request {
		return esapi.ClusterHealthRequest{Index: only(index), WaitForNoInitializingShards: new(true), Timeout: 5 * time.Minute}
	})
	if hasStatus(err, http.StatusRequestTimeout) || hasStatus(err, http.StatusForbidden) || errors.Is(err, ErrUnavailable) {
		return nil
	}
	return err
}
