package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"trino2es/internal/fault"
	"trino2es/internal/job"
)

const bulkTimeout = 2 * time.Minute

// bodies holds the buffers of requests that were answered in full.
var bodies = sync.Pool{New: func() any { return new([]byte) }}

// Action is what an Op does.
type Action string

// The actions.
const (
	Put    Action = "index"
	Create Action = "create"
	Delete Action = "delete"
)

// Outcome is how an Op ended.
type Outcome int

// The outcomes.
const (
	Pending  Outcome = iota
	Created          // there was no document before
	Done             // a document was replaced or deleted
	Absent           // there was nothing to delete
	Conflict         // a Create found a document, or the Op's Version was out of date
	Dropped          // an ingest pipeline dropped the document
	Rejected
)

// Version identifies one write of a document. The zero value is none.
type Version struct {
	SeqNo       int64 `json:"_seq_no"`
	PrimaryTerm int64 `json:"_primary_term"`
}

// Op is one item of a bulk request.
type Op struct {
	Action      Action
	ID, Routing []byte
	Body        []byte
	// Index, if set, is which of several indices the Op is for, and Alias is an alias of that index alone. The Op is
	// sent to the alias, so that the server cannot recreate a deleted index with a guessed mapping.
	Index, Alias string
	// Version, if set, makes the Op apply only to that version of the document.
	Version Version

	Outcome Outcome
	// Reason says why the Op was Rejected.
	Reason string
}

// Ingest says which ingest pipelines a write passes through.
type Ingest struct {
	// Pipeline is empty for the index's default.
	Pipeline string
	// Runs means that there is some pipeline, which may drop or divert a document. Write then also asks for each
	// item's result, index and id.
	Runs bool
}

// Write gives every op an outcome, or fails. Only what the server could not take is sent again.
func (d *Documents) Write(ctx context.Context, ingest Ingest, ops []*Op) error {
	var pause backoff
	for len(ops) > 0 {
		size := int64(0)
		for _, op := range ops {
			size += op.size()
		}
		if limit := d.tooLarge.Load(); len(ops) > 1 && limit > 0 && size >= limit {
			if err := d.Write(ctx, ingest, ops[:len(ops)/2]); err != nil {
				return err
			}
			ops = ops[len(ops)/2:]
			continue
		}
		again, err := d.send(ctx, ingest, ops, size)
		switch {
		case hasStatus(err, http.StatusRequestEntityTooLarge) && len(ops) == 1:
			ops[0].Outcome = Rejected
			ops[0].Reason = fmt.Sprintf("the document of %d bytes is larger than the server takes in one request (HTTP 413)",
				len(ops[0].Body))
			return nil
		case hasStatus(err, http.StatusRequestEntityTooLarge):
			d.tooLarge.Store(size)
		case err != nil && !d.client.wait(ctx, &pause, err):
			return err
		case len(again) < len(ops):
			pause.waited = 0 // patience is for a server that takes nothing
		}
		ops = again
	}
	return nil
}

type bulkItem struct {
	Status int          `json:"status"`
	Error  *serverError `json:"error"`
	// The rest is asked for only where a pipeline runs.
	Result string `json:"result"`
	Index  string `json:"_index"`
	ID     string `json:"_id"`
}

// bulkItems are the items of a reply. Each comes as the one member of an object, under the name of its action.
type bulkItems []bulkItem

// UnmarshalJSONFrom decodes an item only if it differs from the one before it, which few do.
func (items *bulkItems) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if _, err := in.ReadToken(); err != nil {
		return err
	}
	var last []byte
	var item bulkItem
	for in.PeekKind() != ']' {
		text, err := in.ReadValue()
		if err != nil {
			return err
		}
		if !bytes.Equal(text, last) {
			var named struct {
				Put    *bulkItem `json:"index"`
				Create *bulkItem `json:"create"`
				Delete *bulkItem `json:"delete"`
			}
			if err := json.Unmarshal(text, &named, in.Options()); err != nil {
				return err
			}
			last = append(last[:0], text...)
			item = *cmp.Or(named.Put, named.Create, named.Delete, &bulkItem{})
		}
		*items = append(*items, item)
	}
	_, err := in.ReadToken()
	return err
}

type bulkReply struct {
	Items bulkItems `json:"items"`
}

// send makes one request, and returns the ops that have no outcome yet with the reason for that.
func (d *Documents) send(ctx context.Context, ingest Ingest, ops []*Op, size int64) (again []*Op, err error) {
	body := bodies.Get().(*[]byte)
	*body = slices.Grow((*body)[:0], int(size))
	for _, op := range ops {
		*body = op.appendTo(*body)
	}
	reply := bulkReply{Items: make(bulkItems, 0, len(ops))}
	paths := []string{"items.*.status", "items.*.error"}
	if ingest.Runs {
		paths = append(paths, "items.*.result", "items.*._index", "items.*._id")
	}
	var requireAlias *bool
	if ops[0].Alias != "" {
		requireAlias = new(true)
	}
	began := time.Now()
	err = d.client.once(ctx, bulkTimeout, esapi.BulkRequest{
		Index: escape(d.index), Pipeline: ingest.Pipeline, Body: bytes.NewReader(*body), FilterPath: paths, RequireAlias: requireAlias,
	}, &reply)
	if observe := d.client.observer.Bulk; observe != nil {
		observe(time.Since(began))
	}
	if err != nil {
		return ops, err
	}
	if len(reply.Items) != len(ops) {
		return ops, fmt.Errorf("%s answered for %d of %d documents", d.client.server, len(reply.Items), len(ops))
	}
	bodies.Put(body) // no sooner: after a refusal the transport may still be reading it
	if ingest.Runs {
		d.putInOrder(reply.Items, ops)
	}
	for i, op := range ops {
		item := reply.Items[i]
		if item.Index != "" && item.Error == nil && !d.isFor(item, op) {
			return ops, Diverted(op, item.Index, item.ID)
		}
		op.Outcome = op.outcomeOf(item)
		if op.Outcome == Rejected {
			op.Reason = item.Error.Error()
		}
		if op.Outcome != Pending {
			continue
		}
		if item.Error == nil {
			return ops, fmt.Errorf("%s gave a document the status %d and no reason", d.client.server, item.Status)
		}
		item.Error.Status = item.Status
		if err = d.client.classify(item.Error); fault.IsPermanent(err) {
			return ops, err
		}
		again = append(again, op)
	}
	return again, err
}

// isFor reports whether an item names an op's document.
func (d *Documents) isFor(item bulkItem, op *Op) bool {
	return item.ID == string(op.ID) && (item.Index == cmp.Or(op.Index, d.index) || item.Index == op.Alias)
}

// putInOrder moves each item to its op's place. OpenSearch runs pipelines index by index, and answers for the
// documents that they drop or fail in that order, not in the request's.
func (d *Documents) putInOrder(items bulkItems, ops []*Op) {
	placesByID := map[string][]int{}
	for i, op := range ops {
		if !d.isFor(items[i], op) {
			placesByID[string(op.ID)] = append(placesByID[string(op.ID)], i)
		}
	}
	for i := range items {
		// Each swap settles one item, and brings another here.
		for !d.isFor(items[i], ops[i]) {
			places := placesByID[items[i].ID]
			at := slices.IndexFunc(places, func(place int) bool {
				return d.isFor(items[i], ops[place]) && !d.isFor(items[place], ops[place])
			})
			if at < 0 {
				break
			}
			items[i], items[places[at]] = items[places[at]], items[i]
		}
	}
}

// Diverted is the error for a document that a pipeline has put somewhere else than the op said.
func Diverted(op *Op, index, id string) error {
	return job.Mistakef("pipeline", "put the document %q into %s as %q, where no run can find it to compare or delete; "+
		"a pipeline must leave _index and _id alone", op.ID, index, id)
}

// outcomeOf blames the document only for what is its own fault. A fault of the index stays Pending.
func (op *Op) outcomeOf(item bulkItem) Outcome {
	conditional := op.Action == Create || op.Version != Version{}
	status, failure := item.Status, item.Error
	switch {
	case item.Result == "noop":
		return Dropped
	case status == http.StatusCreated:
		return Created
	case status >= http.StatusOK && status < http.StatusMultipleChoices:
		return Done
	case status == http.StatusNotFound && op.Action == Delete && failure == nil:
		return Absent
	case failure == nil:
		return Pending
	case conditional && status == http.StatusConflict:
		return Conflict
	case failure.Type == "index_closed_exception" || strings.HasPrefix(failure.Reason, "pipeline with id"):
		return Pending
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || failure.Type == "fail_processor_exception":
		return Rejected
	// A step of a pipeline has failed. OpenSearch does not say so of a dissect that does not match.
	case status == http.StatusInternalServerError && (failure.Header.Processor != nil || failure.Type == "find_match"):
		return Rejected
	}
	return Pending
}

// size is about how many bytes the op adds to a request.
func (op *Op) size() int64 {
	return int64(len(op.ID) + len(op.Routing) + len(op.Alias) + len(op.Body) + 24)
}

func (op *Op) appendTo(dst []byte) []byte {
	dst = append(append(append(dst, `{"`...), op.Action...), `":{"_id":`...)
	dst, _ = jsontext.AppendQuote(dst, op.ID) // ids and routing values are UTF-8
	if op.Alias != "" {
		dst, _ = jsontext.AppendQuote(append(dst, `,"_index":`...), op.Alias)
	}
	if len(op.Routing) > 0 {
		dst, _ = jsontext.AppendQuote(append(dst, `,"routing":`...), op.Routing)
	}
	if op.Version != (Version{}) {
		dst = strconv.AppendInt(append(dst, `,"if_seq_no":`...), op.Version.SeqNo, 10)
		dst = strconv.AppendInt(append(dst, `,"if_primary_term":`...), op.Version.PrimaryTerm, 10)
	}
	dst = append(dst, "}}\n"...)
	if op.Action == Delete {
		return dst
	}
	return append(append(dst, op.Body...), '\n')
}
