package workflows

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/e2e/model"
	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/embed/embedtest"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/twin"
)

var twinNames = model.Names{Job: "shop", Index: "shop", Table: "shop", Notes: "notes", View: "view", Topic: "cities", Pipeline: "hider"}

// twinWorld is the workflows and the core on in-memory servers.
type twinWorld struct {
	t       *testing.T
	servers *twin.Servers
	cluster connect.Cluster
	tables  model.Tables
	// hidesViews keeps the view's text from the core.
	hidesViews bool
	// schemas counts the changes to the table's columns.
	schemas int
	// queries are those of the jobs that have run, whose results follow the tables.
	queries map[string]model.Job
	runs    int
	// unfinished is the last request, if it failed, and late the write of a frozen worker.
	unfinished *run.Request
	late       func() error
}

func newTwinWorld(t *testing.T) *twinWorld {
	w := &twinWorld{t: t, servers: twin.New(), queries: map[string]model.Job{}}
	w.cluster, _ = w.servers.Cluster(job.Job{})
	return w
}

func (w *twinWorld) Names() model.Names { return twinNames }

func (w *twinWorld) Commit(tables model.Tables) {
	w.tables = tables
	for query, j := range w.queries {
		w.servers.SetResult(query, w.resultOf(j))
	}
}

func (w *twinWorld) Maintain(chore model.Chore, tables model.Tables) {
	w.tables = tables
	switch chore {
	case model.RollBack, model.Replace, model.Remake:
		for query, j := range w.queries {
			w.servers.Rewrite(query, w.resultOf(j))
		}
	case model.DropColumn, model.RenewColumn:
		w.schemas++
	}
	w.Commit(tables)
}

func (w *twinWorld) SetPipeline(redacts bool) {
	var steps []index.Processor
	require.NoError(w.t, json.Unmarshal([]byte(model.PipelineSteps(redacts)), &steps))
	w.servers.SetPipeline(twinNames.Pipeline, hider(redacts), steps...)
}

// hider does what model.PipelineSteps says.
func hider(redacts bool) twin.Pipeline {
	return func(document map[string]any) bool {
		if redacts {
			delete(document, "price")
		}
		return document["hide"] == true
	}
}

func (w *twinWorld) SetCity(shop, city string) { w.servers.SetEntry(twinNames.Topic, shop, city) }

func (w *twinWorld) CreateIndex(shop string, mapping map[string]any, shards int) {
	_, err := w.cluster.Indices.Create(w.t.Context(), twinNames.IndexOf(shop), index.Definition{Mapping: mapping, Settings: index.Settings{"index.number_of_shards": fmt.Append(nil, shards)}})
	require.NoError(w.t, err)
}

func (w *twinWorld) SetAged(shop string, how model.Ageing, aged bool) {
	if how == model.Closed {
		w.servers.SetClosed(twinNames.IndexOf(shop), aged)
		return
	}
	require.NoError(w.t, w.cluster.Indices.PutSettings(w.t.Context(), twinNames.IndexOf(shop), index.Settings{string(how): fmt.Append(nil, aged)}))
}

func (w *twinWorld) Documents() []model.Document {
	if errors.Is(w.cluster.Documents(twinNames.Index).Refresh(w.t.Context()), index.ErrNoIndex) {
		return nil
	}
	return w.find(twinNames.Index, index.All())
}

func (w *twinWorld) Search(name string, queries []model.Query) [][]model.Document {
	names := []string{name}
	if prefix, isPattern := strings.CutSuffix(name, "*"); isPattern {
		names = w.expand(prefix)
	}
	found := make([][]model.Document, len(queries))
	for i, query := range queries {
		for _, name := range names {
			found[i] = append(found[i], w.find(name, index.Query(query))...)
		}
	}
	return found
}

// expand returns the indices that a pattern reaches, by a name or an alias that is not hidden.
func (w *twinWorld) expand(prefix string) (names []string) {
	for _, info := range w.indices() {
		reached := strings.HasPrefix(info.Name, prefix) && info.Settings.Text("index.hidden") != "true"
		for alias, options := range info.Aliases {
			reached = reached || (strings.HasPrefix(alias, prefix) && !strings.Contains(string(options), `"is_hidden":true`))
		}
		if reached {
			names = append(names, info.Name)
		}
	}
	return names
}

func (w *twinWorld) indices() []*index.Info {
	infos, err := w.cluster.Indices.InspectPrefix(w.t.Context(), "")
	require.NoError(w.t, err)
	return infos
}

func (w *twinWorld) find(name string, query index.Query) (all []model.Document) {
	hits, err := w.cluster.Documents(name).Sample(w.t.Context(), query, 10_000, true)
	if !errors.Is(err, index.ErrNoIndex) {
		require.NoError(w.t, err)
	}
	for _, hit := range hits {
		doc := model.Document{ID: hit.ID, Routing: hit.Routing, Shop: twinNames.ShopOf(cmp.Or(hit.Index, name))}
		require.NoError(w.t, json.Unmarshal(hit.Source, &doc.Source))
		all = append(all, doc)
	}
	return all
}

func (w *twinWorld) EditRecords(edit func([]byte) []byte) {
	for _, info := range w.indices() {
		if info.Mapping["_meta"] == nil {
			continue
		}
		text, err := json.Marshal(info.Mapping["_meta"])
		require.NoError(w.t, err)
		var meta map[string]any
		require.NoError(w.t, json.Unmarshal(edit(text), &meta))
		require.NoError(w.t, w.cluster.Indices.PutMapping(w.t.Context(), info.Name, document.Mapping{"_meta": meta}))
	}
}

func (w *twinWorld) Put(documents []model.Document)    { w.write(index.Put, documents) }
func (w *twinWorld) Delete(documents []model.Document) { w.write(index.Delete, documents) }

func (w *twinWorld) write(action index.Action, documents []model.Document) {
	var ops []*index.Op
	for _, doc := range documents {
		body, err := json.Marshal(doc.Source)
		require.NoError(w.t, err)
		ops = append(ops, &index.Op{Action: action, Alias: twinNames.IndexOf(doc.Shop), ID: []byte(doc.ID), Routing: []byte(doc.Routing), Body: body})
	}
	require.NoError(w.t, w.cluster.Documents(twinNames.Index).Write(context.Background(), index.Ingest{}, ops))
}

func (w *twinWorld) VectorOf(text string) []float32 {
	return embedtest.Vector(model.EmbeddingModel, text)
}

func (w *twinWorld) Wake() {
	if w.late != nil {
		_ = w.late() // its index may be gone
	}
	w.late = nil
}

var (
	textType, longType = sqltype.Type{Kind: sqltype.Varchar}, sqltype.Type{Kind: sqltype.BigInt}

	columnTypes = map[string]sqltype.Type{
		"id": longType, "seq": longType, "day": longType, "extra": longType,
		"shop": textType, "n": textType, "secret": textType, "label": textType,
		"tags": {Kind: sqltype.Map, Key: &textType, Element: &longType},
		"hide": {Kind: sqltype.Boolean}, "price": {Kind: sqltype.Double},
	}
)

func (w *twinWorld) resultOf(j model.Job) twin.Result {
	result := twin.Result{Table: twinNames.Table}
	result.Definition = fmt.Sprint(w.schemas)
	if j.Shape() == model.View && !w.hidesViews {
		result.Definition += model.ViewSQL(twinNames, w.tables)
	}
	columns := j.Columns(w.tables)
	for _, name := range columns {
		result.Columns = append(result.Columns, sqltype.Column{Name: name, Type: columnTypes[name]})
	}
	for _, r := range j.Select(w.tables) {
		byName := r.Values()
		byName["tags"], byName["extra"], byName["label"] = []any{[]any{r.Tag, int64(1)}}, int64(r.Extra), j.Label()
		var values []any
		for _, name := range columns {
			values = append(values, byName[name])
		}
		result.Rows = append(result.Rows, values)
	}
	return result
}

func (w *twinWorld) request(j model.Job, command model.Command) run.Request {
	text, err := json.Marshal(j.Fields(twinNames))
	require.NoError(w.t, err)
	request := map[model.Command]run.Request{
		model.Sync: {Kind: run.Sync}, model.Backfill: {Kind: run.Backfill}, model.Repair: {Kind: run.Verify}, model.Retry: {Kind: run.Retry},
		model.Ranged:  {Kind: run.Backfill, From: new(fmt.Sprint(model.RangeFrom)), To: new(fmt.Sprint(model.RangeTo))},
		model.Rebuild: {Kind: run.Rebuild, ReplaceIndex: true}, model.Rollback: {Kind: run.Rollback},
		model.Forced: {Kind: run.Sync, AllowDeletes: model.AllowedDeletes},
	}[command]
	request.Job, err = job.FromJSON(text)
	require.NoError(w.t, err)
	return request
}

func (w *twinWorld) Run(j model.Job, command model.Command, staged model.Fault) (outcome model.Outcome) {
	w.queries[j.Query(twinNames)] = j
	w.Commit(w.tables)
	request := w.request(j, command)
	if command == model.Resume { // which run to carry on is the command line's choice, and is played on real servers
		if w.unfinished == nil {
			return model.Outcome{Status: 1, Error: "nothing to resume"}
		}
		request = *w.unfinished
	}
	var mu sync.Mutex
	writes, over := 0, false
	w.servers.Intercept(func(name string, _ []*index.Op, apply func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if !strings.HasSuffix(name, "rejects") {
			writes++
		}
		switch {
		case over || (staged == model.Cancel && writes >= 2):
			outcome.Struck = true
			return fault.Permanentf("cancelled")
		case staged == model.NoFault || writes < 2 || outcome.Struck:
			return apply()
		case staged == model.Freeze:
			w.late = apply
		default:
			_ = apply() // the worker does not live to hear the answer
		}
		outcome.Struck = true
		return errors.New("the worker is lost")
	})
	w.runs++
	w.servers.Model().Reset()
	result, err := runOn(w.t, w.servers, request.Job.Index, fmt.Sprint(w.runs), request)
	mu.Lock()
	defer mu.Unlock()
	over = true
	w.servers.Intercept(nil)

	outcome.Kind, outcome.Error, outcome.Compared, outcome.Because = string(result.Kind), result.Error, string(result.Compared), result.Because
	outcome.Rows, outcome.Written, outcome.Rejected = int(result.Rows), int(result.Written), int(result.Rejected)
	outcome.Deleted, outcome.Extra, outcome.Flaws = int(result.Deleted), int(result.Extra), result.Flaws
	outcome.Behind = result.Behind
	outcome.AsOf = result.AsOf
	outcome.Embedded, outcome.Sent = int(result.Embedded), w.servers.Model().Texts()
	switch {
	case MistakeOf(err) != nil:
		if outcome.Status = 2; command != model.Rebuild {
			w.unfinished = nil
		}
	case err != nil:
		outcome.Status, w.unfinished = 1, &request
	case result.NeedsAttention():
		outcome.Status, w.unfinished = 3, nil
	default:
		w.unfinished = nil
	}
	return outcome
}
