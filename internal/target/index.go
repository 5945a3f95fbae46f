// Package target manages the indices that a job writes: their definitions, their generations and aliases,
// and the record that trino2es keeps in them. Set is where to begin.
package target

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"strings"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// Indices are a cluster's indices, as index.Indices describes them.
type Indices interface {
	Inspect(ctx context.Context, name string) (*index.Info, error)
	InspectPrefix(ctx context.Context, prefix string) ([]*index.Info, error)
	Templates(ctx context.Context, name string) (index.Templates, error)
	Create(ctx context.Context, name string, definition index.Definition) (*index.Info, error)
	TryCreate(ctx context.Context, name string, definition index.Definition) error
	PutMapping(ctx context.Context, name string, mapping document.Mapping) error
	PutSettings(ctx context.Context, name string, settings index.Settings) error
	Behind(ctx context.Context, name string) ([]*index.Info, error)
	Matching(ctx context.Context, patterns []string) ([]*index.Info, error)
	ChangeAliases(ctx context.Context, changes []index.AliasChange) error
	Clone(ctx context.Context, from, to string, settings index.Settings) error
	AwaitReplicas(ctx context.Context, name string) error
	Pipeline(ctx context.Context, name string) ([]index.Processor, bool, error)
	IsOpenSearch(ctx context.Context, index string) (bool, error)
}

// Documents are those of one index, as index.Documents describes them.
type Documents interface {
	Refresh(ctx context.Context) error
	Count(ctx context.Context, q index.Query) (int64, error)
	Sample(ctx context.Context, q index.Query, size int, withSource bool) ([]index.Hit, error)
	Buckets(ctx context.Context, q index.Query, bits int) (map[int]bucket.Fingerprint, error)
}

// Index is an index that exists, with its record.
type Index struct {
	*index.Info
	Record Record

	indices Indices
	// saved is the record as the server has it.
	saved string
}

// Find returns the index that a name stands for, or nil.
func Find(ctx context.Context, indices Indices, name string) (*Index, error) {
	info, err := indices.Inspect(ctx, name)
	if err != nil || info == nil {
		return nil, err
	}
	return open(indices, info)
}

// FindAgain returns the index that a run began with, and fails if another has taken its name.
func FindAgain(ctx context.Context, indices Indices, name, uuid string) (*Index, error) {
	x, err := Find(ctx, indices, name)
	switch {
	case err != nil:
		return nil, err
	case x == nil:
		return nil, fault.Permanentf("the index %s was deleted during the run; the next run fills it again", name)
	case x.UUID() != uuid:
		return nil, fault.Permanentf("the index %s was deleted or replaced during the run; "+
			"if writes brought it back, its mapping is a guess, so delete it once more", name)
	}
	return x, nil
}

// Create makes an index with a record, unless it exists.
func Create(ctx context.Context, indices Indices, name string, definition index.Definition, record Record) (*Index, error) {
	definition.Mapping = maps.Clone(definition.Mapping)
	definition.Mapping["_meta"] = metaWith(definition.Mapping, record)
	info, err := indices.Create(ctx, name, definition)
	if err != nil {
		return nil, explainRefusal(ctx, indices, name, err)
	}
	return open(indices, info)
}

// tryCreate reports what Create would refuse, and creates nothing.
func tryCreate(ctx context.Context, indices Indices, name string, definition index.Definition) error {
	return explainRefusal(ctx, indices, name, indices.TryCreate(ctx, name, definition))
}

// explainRefusal names a missing plugin or a template for data streams, if that is why the server would not create an index.
func explainRefusal(ctx context.Context, indices Indices, name string, err error) error {
	if _, refused := errors.AsType[*job.Mistake](err); !refused {
		return err
	}
	if strings.Contains(err.Error(), "unknown setting ["+knnSetting+"]") {
		return errNoPlugin()
	}
	// If the templates cannot be read, the server's own words stand.
	if templates, _ := indices.Templates(ctx, name); templates.StreamsOnly != "" {
		return errStreamsOnly(name, templates.StreamsOnly)
	}
	return err
}

// CreateHidden is Create for a small index of trino2es's own, which a pattern such as orders* must not find,
// and no lifecycle policy may age.
func CreateHidden(ctx context.Context, indices Indices, name string, definition index.Definition, record Record) (*Index, error) {
	own, err := unmanaged(ctx, indices, name)
	if err != nil {
		return nil, err
	}
	own = layered(hidden, own)
	definition.Settings = layered(own, index.Settings{"index.number_of_shards": []byte("1"), expandReplicas: []byte(`"0-1"`)})
	x, err := Create(ctx, indices, name, definition, record)
	// Try again without the counts: a serverless cluster chooses shards and replicas itself, and a cluster that
	// balances zones wants a copy in each.
	if _, refused := errors.AsType[*job.Mistake](err); refused || errors.Is(err, index.ErrRefused) {
		definition.Settings = own
		x, err = Create(ctx, indices, name, definition, record)
	}
	if err != nil {
		return nil, err
	}
	return x, applyAll(ctx, x.unmanaging()) // the credentials may not read templates
}

func open(indices Indices, info *index.Info) (*Index, error) {
	x := &Index{Info: info, indices: indices}
	stored, err := json.Marshal(metaOf(info.Mapping)[document.StampField])
	if err == nil {
		x.Record, err = readRecord(stored)
	}
	if err != nil || x.Record.Version > recordVersion {
		return nil, fault.Permanentf("the index %s has a _meta.trino2es that this version cannot read; upgrade trino2es", info.Name)
	}
	x.saved = x.Record.text()
	return x, nil
}

func metaOf(mapping document.Mapping) map[string]any {
	meta, _ := mapping["_meta"].(map[string]any)
	return meta
}

// metaWith returns the whole of _meta: the server replaces it, so what others keep there must be sent too.
func metaWith(mapping document.Mapping, record Record) map[string]any {
	meta := map[string]any{}
	maps.Copy(meta, metaOf(mapping))
	record.Version = recordVersion
	meta[document.StampField] = record
	return meta
}

// Save stores the record if it has changed, as each change goes through the cluster's master.
// The index's lock keeps two runs from saving at once.
func (x *Index) Save(ctx context.Context) error {
	if !x.isUnsaved() {
		return nil
	}
	err := x.indices.PutMapping(ctx, x.Name, document.Mapping{"_meta": metaWith(x.Mapping, x.Record)})
	if err == nil {
		x.saved = x.Record.text()
	}
	return err
}

func (x *Index) isUnsaved() bool { return x.Record.text() != x.saved }

func (x *Index) saving() change { return change{what: "update the record of " + x.Name, apply: x.Save} }
