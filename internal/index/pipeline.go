package index

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"net/http"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Processor is one step of an ingest pipeline: its options, under the name of its type.
type Processor map[string]jsontext.Value

// Pipeline returns the steps of an ingest pipeline. If the credentials may not read it, the pipeline is reported
// as found, with no steps.
func (x Indices) Pipeline(ctx context.Context, name string) (steps []Processor, found bool, err error) {
	var reply map[string]struct {
		Processors []Processor `json:"processors"`
	}
	err = x.client.do(ctx, nil, &reply, func(io.Reader) esapi.Request { return esapi.IngestGetPipelineRequest{PipelineID: escape(name)} })
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusForbidden) {
		return nil, hasStatus(err, http.StatusForbidden), nil
	}
	return reply[name].Processors, err == nil, err
}
