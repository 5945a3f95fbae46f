package twin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
)

// place tells documents apart: an id is unique only within a shard.
type place struct {
	shard uint64
	id    string
}

func (x *storedIndex) placeOf(address index.Address) place {
	shards, _ := strconv.ParseUint(x.Settings.Text("index.number_of_shards"), 10, 64)
	return place{xxhash.Sum64String(cmp.Or(address.Routing, address.ID)) % shards, address.ID}
}

type storedDocument struct {
	index.Hit
	// fields are as searches see them.
	fields map[string]any
}

// indexNumbers maps each new top-level number by the way it is written, and cuts the fraction off those mapped as long.
func (x *storedIndex) indexNumbers(doc *storedDocument) {
	var written map[string]jsontext.Value
	_ = json.Unmarshal(doc.Source, &written) // it has been read before
	for name, value := range doc.fields {
		number, isNumber := value.(float64)
		if !isNumber {
			continue
		}
		if x.Mapping.Find(name) == nil {
			guess := document.Mapping{"type": "long"}
			if bytes.ContainsAny(written[name], ".eE") {
				guess["type"] = "float"
			}
			x.Mapping = extended(x.Mapping, document.Object(map[string]document.Mapping{name: guess}))
		}
		if x.Mapping.Find(name).Type() == "long" {
			doc.fields[name] = math.Trunc(number)
		}
	}
}

func (d documents) Write(ctx context.Context, ingest index.Ingest, ops []*index.Op) error {
	if len(ops) == 0 {
		return nil
	}
	if err := index.CheckLease(ctx); err != nil {
		return err
	}
	// The request outlives the caller's buffers if Intercept keeps it for later.
	sent := make([]index.Op, len(ops))
	for i, op := range ops {
		sent[i] = index.Op{
			Action: op.Action, Version: op.Version, Alias: op.Alias,
			ID: slices.Clone(op.ID), Routing: slices.Clone(op.Routing), Body: slices.Clone(op.Body),
		}
	}
	apply := func() error {
		defer d.lock()()
		for i := range sent {
			x := d.find(cmp.Or(sent[i].Alias, d.name))
			switch {
			case x == nil:
				return fault.Permanentf("%w", index.ErrNoIndex)
			case x.IsClosed():
				return errClosed(x)
			case x.Settings.Text(index.WriteBlock) == "true" || x.isReadOnly() || x.Settings.Text(floodBlock) == "true":
				return errBlocked(x)
			}
			sent[i].Outcome, sent[i].Reason = d.apply(x, ingest, &sent[i])
		}
		return nil
	}
	var err error
	d.mu.Lock()
	intercept := d.intercept
	d.mu.Unlock()
	if intercept != nil {
		err = intercept(d.name, ops, apply)
	} else {
		err = apply()
	}
	if err != nil {
		return err
	}
	for i, op := range ops {
		op.Outcome, op.Reason = sent[i].Outcome, sent[i].Reason
	}
	return nil
}

func (d documents) apply(x *storedIndex, ingest index.Ingest, op *index.Op) (index.Outcome, string) {
	doc := &storedDocument{Hit: index.Hit{ID: string(op.ID), Routing: string(op.Routing), Source: op.Body}}
	if op.Action != index.Delete {
		if err := json.Unmarshal(op.Body, &doc.fields); err != nil {
			return index.Rejected, err.Error()
		}
		pipeline, piped := d.pipelines[cmp.Or(ingest.Pipeline, x.Settings.Text("index.default_pipeline"))]
		if piped && pipeline.run(doc.fields) {
			return index.Dropped, ""
		}
		if piped {
			doc.Source, _ = json.Marshal(doc.fields, json.Deterministic(true)) // it came from JSON
		}
		x.indexNumbers(doc)
	}
	for name, value := range doc.fields {
		_, err := strconv.ParseFloat(fmt.Sprint(value), 64)
		if err != nil && value != nil && x.Mapping.Find(name).Type() == "long" {
			return index.Rejected, "failed to parse field [" + name + "] of type [long]"
		}
	}
	at := x.placeOf(doc.Address())
	old := x.latest[at]
	idIsTaken := op.Action == index.Create && old != nil
	versionIsStale := op.Version != index.Version{} && (old == nil || old.Version != op.Version)
	switch {
	case idIsTaken || versionIsStale:
		return index.Conflict, ""
	case op.Action == index.Delete && old == nil:
		return index.Absent, ""
	case op.Action == index.Delete:
		delete(x.latest, at)
		return index.Done, ""
	}
	d.counter++
	doc.Version = index.Version{SeqNo: d.counter, PrimaryTerm: 1}
	x.latest[at] = doc
	if old == nil {
		return index.Created, ""
	}
	return index.Done, ""
}
