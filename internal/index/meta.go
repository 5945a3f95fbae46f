package index

import (
	"context"
	"encoding/json/v2"
	"maps"

	"trino2es/internal/document"
	"trino2es/internal/fault"
)

// metaVersion is the format of Meta.
const metaVersion = 1

// Meta is what trino2es keeps in an index's mapping, so that it goes wherever the index goes.
type Meta struct {
	// Version is zero in an index that trino2es has not touched.
	Version int `json:"version"`
	// Created means that the mapping is ours, and gains the columns that the query gains.
	Created bool             `json:"created,omitzero"`
	Jobs    map[string]Owner `json:"jobs,omitzero"`
	// Restore holds the settings to put back after a load. A nil value is the server's default.
	Restore Settings `json:"restore,omitzero"`
	// Building is a digest of the job that a rebuild is filling the index for. Empty once it serves.
	Building string `json:"building,omitzero"`
	// Letters marks an index of dead letters.
	Letters bool `json:"letters,omitzero"`
}

// Owner is a job that writes the index.
type Owner struct {
	Sweeps bool    `json:"sweeps,omitzero"`
	Routed bool    `json:"routed,omitzero"`
	Cursor *Cursor `json:"cursor,omitzero"`
}

// Cursor is the highest value of a column up to which a job's rows are in the index.
type Cursor struct {
	Column string `json:"column"`
	Value  string `json:"value"`
	// Digest changes with the query and the documents' shape, which makes the cursor void.
	Digest string `json:"digest"`
}

func readMeta(name string, mapping document.Mapping) (Meta, error) {
	var meta Meta
	all, _ := mapping["_meta"].(object)
	stored, err := json.Marshal(all[document.StampField])
	if err == nil {
		err = json.Unmarshal(stored, &meta)
	}
	if err != nil || meta.Version > metaVersion {
		return meta, fault.Permanentf("the index %s has a _meta.trino2es that this version cannot read; upgrade trino2es", name)
	}
	return meta, nil
}

// withMeta returns the whole of _meta: the server replaces it, so what others keep there must be sent too.
func withMeta(mapping document.Mapping, meta Meta) object {
	all := object{}
	if others, ok := mapping["_meta"].(object); ok {
		maps.Copy(all, others)
	}
	meta.Version = metaVersion
	all[document.StampField] = meta
	return all
}

// SaveMeta stores info.Meta. The writer's lock keeps two runs from doing so at once.
func (c *Client) SaveMeta(ctx context.Context, info *Info) error {
	return c.PutMapping(ctx, info.Name, document.Mapping{"_meta": withMeta(info.Mapping, info.Meta)})
}
