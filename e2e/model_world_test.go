package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
	"trino2es/internal/embed/embedtest"
)

// realWorld is the two programs on real servers.
type realWorld struct {
	*env
	tableSource
	venue
	names  model.Names
	binary func() (string, error)
	search *httpProxy
	// embedder counts the texts since the last command began.
	embedder *embedtest.Server
	// trino is nil unless a commit is to land during a run.
	trino *httpProxy
	// topic is made from cities once a job needs it.
	topic  *kafkaTopic
	cities []string
	worker *process
	// frozen is a worker that has been stopped, and late lets its last request through and waits for the answer.
	frozen *process
	late   func()
}

// tableSource keeps a sequence's tables in Trino.
type tableSource interface {
	Commit(tables model.Tables)
	Maintain(chore model.Chore, tables model.Tables)
	MaintainLinked(table model.Table, chore model.Chore, tables model.Tables)
	// provide makes all that a job's query reads.
	provide(j model.Job)
}

// venue is where sequences are played: a search server, and a source.
type venue struct {
	url string
	// pipelines is whether it has ingest processors.
	pipelines bool
	// replicas, if there are any, copy their primaries' segments.
	replicas int
	// source, if it is set, takes the place of the one that has only Iceberg tables.
	source func(*modelSource, model.Sequence) tableSource
}

func newRealWorld(t *testing.T, at venue, binary func() (string, error), s model.Sequence) *realWorld {
	e := newEnvOn(t, at.url)
	w := &realWorld{env: e, venue: at, binary: binary, search: e.ProxySearch(), late: func() {}}
	w.embedder = e.standInModel()
	w.names = model.Names{Job: e.Name, Index: e.Index, Linked: map[model.Table]string{}}
	iceberg := &modelSource{env: e, names: &w.names, layout: int(s.Seed / 2), rewinds: s.Rewinds()}
	w.tableSource = iceberg
	if at.source != nil {
		w.tableSource = at.source(iceberg, s)
	}
	if at.pipelines {
		w.names.Pipeline = e.Pipeline()
	}
	if at.replicas > 0 {
		e.SettingsTemplate(object{"index.replication.type": "SEGMENT"})
	}
	if s.IsDisturbed() {
		w.trino = e.ProxyTrino()
	}
	w.replaceWorker()
	return w
}

func (w *realWorld) Names() model.Names { return w.names }

func (w *realWorld) SetPipeline(redacts bool) {
	if w.pipelines {
		w.env.Search("PUT", "_ingest/pipeline/"+w.names.Pipeline, `{"processors":`+model.PipelineSteps(redacts)+`}`)
	}
}

func (w *realWorld) settings(shards int) object {
	return object{"number_of_shards": shards, "number_of_replicas": w.replicas}
}

func (w *realWorld) replaceWorker() {
	w.Setenv("TRINO2ES_DATA_DIR", w.t.TempDir()) // a frozen worker keeps the lock on its own
	w.worker = w.startWorker(w.binary)
}

func (w *realWorld) SetCity(shop, city string) {
	if w.cities = append(w.cities, shop, city); w.topic != nil {
		w.topic.Put(shop, city)
	}
}

func (w *realWorld) CreateIndex(shop string, mapping map[string]any, shards int) {
	w.env.Search("PUT", w.names.IndexOf(shop), encodeJSON(w.t, object{"mappings": mapping, "settings": w.settings(shards)}))
}

func (w *realWorld) SetAged(shop string, how model.Ageing, aged bool) {
	w.env.SetAged(w.names.IndexOf(shop), how, aged)
}

func (w *realWorld) Documents() []model.Document {
	if status, _ := w.TrySearch("POST", w.Index+"/_refresh", ""); status == http.StatusNotFound {
		return nil
	}
	all := w.Search(w.Index, []model.Query{{"match_all": object{}}})[0]
	slices.SortFunc(all, func(a, b model.Document) int { return strings.Compare(a.String(), b.String()) })
	return all
}

func (w *realWorld) Search(name string, queries []model.Query) [][]model.Document {
	header := object{"ignore_unavailable": true}
	if w.replicas > 0 { // they follow in their own time
		header["preference"] = "_primary"
	}
	body := ""
	for _, query := range queries {
		body += encodeJSON(w.t, header) + "\n" + encodeJSON(w.t, object{"query": query, "size": 1000}) + "\n"
	}
	reply := decodeJSON[struct {
		Responses []struct {
			Error any
			Hits  struct{ Hits []hit }
		}
	}](w.t, w.env.Search("POST", name+"/_msearch", body))
	found := make([][]model.Document, len(queries))
	for i, response := range reply.Responses {
		require.Nil(w.t, response.Error)
		for _, hit := range response.Hits.Hits {
			doc := model.Document{ID: hit.ID, Routing: hit.Routing, Shop: w.names.ShopOf(hit.Index), Source: hit.Source}
			found[i] = append(found[i], doc)
		}
	}
	return found
}

func (w *realWorld) EditRecords(edit func([]byte) []byte) {
	reply := w.env.Search("GET", w.Name+"*/_mapping?expand_wildcards=all&filter_path=*.mappings._meta", "")
	for name, index := range decodeJSON[map[string]struct{ Mappings json.RawMessage }](w.t, reply) {
		if edited := edit(index.Mappings); !bytes.Equal(edited, index.Mappings) {
			w.env.Search("PUT", name+"/_mapping", string(edited))
		}
	}
}

func (w *realWorld) Put(documents []model.Document)    { w.bulk("index", documents) }
func (w *realWorld) Delete(documents []model.Document) { w.bulk("delete", documents) }

func (w *realWorld) bulk(action string, documents []model.Document) {
	body := ""
	for _, doc := range documents {
		address := object{"_index": w.names.IndexOf(doc.Shop), "_id": doc.ID}
		if doc.Routing != "" {
			address["routing"] = doc.Routing
		}
		if body += encodeJSON(w.t, object{action: address}) + "\n"; action == "index" {
			body += encodeJSON(w.t, doc.Source) + "\n"
		}
	}
	if body != "" {
		require.Contains(w.t, string(w.env.Search("POST", "_bulk", body)), `"errors":false`)
	}
}

func (w *realWorld) VectorOf(text string) []float32 {
	return embedtest.Vector(model.EmbeddingModel, text)
}

func (w *realWorld) Wake() {
	if w.late(); w.frozen != nil {
		// Its steps meet their next writes, and a SIGTERM waits for them to end.
		w.frozen.Signal(syscall.SIGCONT)
		w.frozen.Signal(syscall.SIGTERM)
		w.frozen.Wait()
	}
	w.frozen, w.late = nil, func() {}
}

// prepare makes all that a job needs, and returns the path of its file.
func (w *realWorld) prepare(j model.Job) string {
	if j.Has(model.Lookups) && w.topic == nil {
		w.topic = new(w.Topic(w.cities...))
		w.names.Topic = w.topic.Name
	}
	w.provide(j)
	fields := j.Fields(w.names)
	if fields["settings"] != nil {
		fields["settings"] = w.settings(model.Shards)
	}
	if j.Has(model.Embeddings) { // not every server has a type for vectors
		fields["mappings"].(object)["properties"].(object)[model.VectorField] = object{"type": "float", "index": false}
	}
	return w.Job("", fields)
}

func (w *realWorld) startCommand(job string, command model.Command) *process {
	args := map[model.Command][]string{
		model.Sync: {"run", job}, model.Backfill: {"backfill", job}, model.Repair: {"verify", job, "--repair"},
		model.Ranged: {"backfill", job, "--from", fmt.Sprint(model.RangeFrom), "--to", fmt.Sprint(model.RangeTo)},
		model.Retry:  {"rejects", "retry", job}, model.Rebuild: {"backfill", job, "--rebuild", "--yes"}, model.Resume: {"resume", w.Name},
		model.Rollback: {"rollback", job}, model.Forced: {"run", job, "--allow-deletes", fmt.Sprint(model.AllowedDeletes)},
	}[command]
	w.embedder.Reset()
	return w.Start(append(args, "--json")...)
}

func (w *realWorld) outcomeOf(cli *process) model.Outcome {
	status := cli.Wait()
	outcome := decodeJSON[struct {
		model.Outcome
		Status string
	}](w.t, []byte(cli.Stdout())).Outcome
	outcome.Status = status
	outcome.Sent = w.embedder.Texts()
	w.t.Logf("exit %d, compared %q: %s", status, outcome.Compared, outcome.Because)
	return outcome
}

func (w *realWorld) RunDisturbed(j model.Job, command model.Command, commit func()) model.Outcome {
	w.search.Restore()
	reads := w.trino.Hold(func(r *proxyRequest) bool { return r.StartsQuery() && r.ReadsRows() })
	defer w.trino.Restore()
	cli := w.startCommand(w.prepare(j), command)
	w.Eventually("the run to read rows, or to end", func() bool { return reads.waiting.Load() > 0 || cli.Exited() })
	if !cli.Exited() {
		commit()
	}
	reads.Release()
	return w.outcomeOf(cli)
}

func (w *realWorld) Run(j model.Job, command model.Command, fault model.Fault) model.Outcome {
	job := w.prepare(j)
	var writes atomic.Int32
	struck, release, answered := make(chan struct{}), make(chan struct{}), make(chan struct{})
	w.search.Intercept(func(r *proxyRequest) *proxyReply {
		if fault == model.NoFault || !r.IsBulk() || writes.Add(1) != 2 {
			return nil
		}
		defer close(answered)
		if fault == model.Kill {
			r.Forward()
		}
		close(struck)
		if fault != model.Freeze {
			<-r.Ctx.Done()
			return resetConnection
		}
		select {
		case <-release:
		case <-w.t.Context().Done():
			return resetConnection
		}
		return r.Forward()
	})
	cli := w.startCommand(job, command)
	select {
	case <-cli.exited:
	case <-struck:
		switch fault {
		case model.Cancel:
			w.CLI(0, "cancel", job)
		case model.Kill:
			w.worker.Kill()
			w.replaceWorker()
		default:
			w.Wake()
			w.worker.Signal(syscall.SIGSTOP)
			w.frozen, w.late = w.worker, func() { close(release); <-answered }
			w.replaceWorker()
		}
	}
	outcome := w.outcomeOf(cli)
	outcome.Struck = fault != model.NoFault && writes.Load() >= 2
	return outcome
}
