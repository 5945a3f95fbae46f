package index

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"trino2es/internal/fault"
)

const bulkTimeout = 2 * time.Minute

// bodies holds the buffers of requests that were answered in full.
var bodies = sync.Pool{New: func() any { return new([]byte) }}

// Action is what an Op does.
type Action string

// The actions. Merge updates some fields, and creates the document if there is none.
const (
	Put    Action = "index"
	Create Action = "create"
	Merge  Action = "update"
	Delete Action = "delete"
)

// Outcome is how an Op ended.
type Outcome int

// The outcomes. Lost means that a Create found a document, or that an Op's Version was out of date.
const (
	Pending Outcome = iota
	Done
	Absent // there was nothing to delete
	Lost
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
	// Version, if set, makes the Op apply only to that version of the document.
	Version Version

	Outcome Outcome
	// Reason says why the Op was Rejected.
	Reason string
}

// Writer sends bulk requests to one index. It is safe for concurrent use.
type Writer struct {
	client          *Client
	index, pipeline string
	// tooLarge is the smallest request that the server has refused for its size.
	tooLarge atomic.Int64
}

// Writer returns a writer. An empty pipeline is the index's default.
func (c *Client) Writer(index, pipeline string) *Writer {
	w := &Writer{client: c, index: index, pipeline: pipeline}
	w.tooLarge.Store(math.MaxInt64)
	return w
}

// Write gives every op an outcome, or fails. Only what the server could not take is sent again.
func (w *Writer) Write(ctx context.Context, ops []*Op) error {
	var pause backoff
	for len(ops) > 0 {
		size := int64(0)
		for _, op := range ops {
			size += op.size()
		}
		if len(ops) > 1 && size >= w.tooLarge.Load() {
			if err := w.Write(ctx, ops[:len(ops)/2]); err != nil {
				return err
			}
			ops = ops[len(ops)/2:]
			continue
		}
		again, err := w.send(ctx, ops, size)
		switch {
		case hasStatus(err, http.StatusRequestEntityTooLarge) && len(ops) == 1:
			ops[0].Outcome = Rejected
			ops[0].Reason = fmt.Sprintf("the document of %d bytes is larger than the server takes in one request (HTTP 413)", len(ops[0].Body))
			return nil
		case hasStatus(err, http.StatusRequestEntityTooLarge):
			w.tooLarge.Store(min(size, w.tooLarge.Load()))
		case err != nil && !w.client.wait(ctx, &pause, err):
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
}

// bulkAnswer has the one member that is named as the op's action.
type bulkAnswer struct {
	Put    bulkItem `json:"index"`
	Create bulkItem `json:"create"`
	Merge  bulkItem `json:"update"`
	Delete bulkItem `json:"delete"`
}

type bulkReply struct {
	Items []bulkAnswer `json:"items"`
}

// send makes one request, and returns the ops that have no outcome yet with the reason for that.
func (w *Writer) send(ctx context.Context, ops []*Op, size int64) (again []*Op, err error) {
	body := bodies.Get().(*[]byte)
	*body = slices.Grow((*body)[:0], int(size))
	for _, op := range ops {
		*body = op.appendTo(*body)
	}
	reply := bulkReply{Items: make([]bulkAnswer, 0, len(ops))}
	began := time.Now()
	err = w.client.once(ctx, bulkTimeout, esapi.BulkRequest{
		Index: escape(w.index), Pipeline: w.pipeline, Body: bytes.NewReader(*body),
		FilterPath: []string{"items.*.status", "items.*.error"},
	}, &reply)
	if observe := w.client.observer.Bulk; observe != nil {
		observe(time.Since(began))
	}
	if err != nil {
		return ops, err
	}
	if len(reply.Items) != len(ops) {
		return ops, fmt.Errorf("%s answered for %d of %d documents", w.client.server, len(reply.Items), len(ops))
	}
	bodies.Put(body) // no sooner: after a refusal the transport may still be reading it
	for i, op := range ops {
		item := reply.Items[i].Put
		switch op.Action {
		case Create:
			item = reply.Items[i].Create
		case Merge:
			item = reply.Items[i].Merge
		case Delete:
			item = reply.Items[i].Delete
		}
		if op.Outcome = op.outcomeOf(item); op.Outcome == Rejected {
			op.Reason = item.Error.Error()
		}
		if op.Outcome != Pending {
			continue
		}
		if item.Error == nil {
			return ops, fmt.Errorf("%s gave a document the status %d and no reason", w.client.server, item.Status)
		}
		item.Error.Status = item.Status
		if err = w.client.classify(item.Error); fault.IsPermanent(err) {
			return ops, err
		}
		again = append(again, op)
	}
	return again, err
}

// outcomeOf blames the document only for what is its own fault. A fault of the index stays Pending.
func (op *Op) outcomeOf(item bulkItem) Outcome {
	conditional := op.Action == Create || op.Version != Version{}
	switch status, failure := item.Status, item.Error; {
	case status >= http.StatusOK && status < http.StatusMultipleChoices:
		return Done
	case status == http.StatusNotFound && op.Action == Delete && failure == nil:
		return Absent
	case failure == nil:
		return Pending
	case conditional && (status == http.StatusConflict || failure.Type == "document_missing_exception"):
		return Lost
	case failure.Type == "index_closed_exception" || strings.HasPrefix(failure.Reason, "pipeline with id"):
		return Pending
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || failure.Type == "fail_processor_exception":
		return Rejected
	}
	return Pending
}

// size is about how many bytes the op adds to a request.
func (op *Op) size() int64 { return int64(len(op.ID) + len(op.Routing) + len(op.Body) + 24) }

func (op *Op) appendTo(dst []byte) []byte {
	dst = append(append(append(dst, `{"`...), op.Action...), `":{"_id":`...)
	dst, _ = jsontext.AppendQuote(dst, op.ID) // ids and routing values are UTF-8
	if len(op.Routing) > 0 {
		dst, _ = jsontext.AppendQuote(append(dst, `,"routing":`...), op.Routing)
	}
	versioned := op.Version != Version{}
	if versioned {
		dst = strconv.AppendInt(append(dst, `,"if_seq_no":`...), op.Version.SeqNo, 10)
		dst = strconv.AppendInt(append(dst, `,"if_primary_term":`...), op.Version.PrimaryTerm, 10)
	}
	dst = append(dst, "}}\n"...)
	switch {
	case op.Action == Delete:
		return dst
	case op.Action == Merge && versioned:
		return append(append(append(dst, `{"doc":`...), op.Body...), "}\n"...)
	case op.Action == Merge:
		return append(append(append(dst, `{"doc_as_upsert":true,"doc":`...), op.Body...), "}\n"...)
	}
	return append(append(dst, op.Body...), '\n')
}
