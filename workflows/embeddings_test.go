package workflows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/connect"
	"trino2es/internal/document"
	"trino2es/internal/embed/embedtest"
	row "trino2es/internal/explain"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/rejects"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
	"trino2es/internal/twin"
)

// The columns of a catalogue, after its key.
const (
	priceColumn = iota + 1
	titleColumn
	aboutColumn
	tenantColumn
)

var (
	backfilling = fields{"kind": "backfill"}
	verifying   = fields{"kind": "verify", "dry_run": true}
	repairing   = fields{"kind": "verify"}
)

// catalogue is a job that embeds its rows' title and about into the field vector.
type catalogue struct {
	*lab
	own, embedding fields
	rows           [][]any
	// table, if set, lets runs follow commits.
	table string
}

func newCatalogue(t *testing.T, rows int, own fields) *catalogue {
	c := &catalogue{lab: newLab(t), embedding: fields{"from": []string{"title", "about"}, "into": "vector", "model": "test-8"}}
	c.own = fields{"embeddings": []fields{c.embedding}}
	maps.Copy(c.own, own)
	for k := range int64(rows) {
		c.rows = append(c.rows, []any{k, "1", fmt.Sprint("title ", k), nil, "a"})
	}
	return c
}

func (c *catalogue) setAll(column int, value any) {
	for _, values := range c.rows {
		values[column] = value
	}
}

func (c *catalogue) commit() {
	result := twin.Result{Table: c.table, Columns: bigints("k")}
	for _, name := range []string{"price", "title", "about", "t"} {
		result.Columns = append(result.Columns, sqltype.Column{Name: name, Type: sqltype.Type{Kind: sqltype.Varchar}})
	}
	for _, values := range c.rows {
		result.Rows = append(result.Rows, slices.Clone(values))
	}
	c.SetResult(theQuery, result)
}

// sends runs the job, which must send so many texts by the model's own count, and say so.
func (c *catalogue) sends(texts int, request fields) run.Result {
	c.t.Helper()
	c.commit()
	c.Model().Reset()
	result := c.run(c.own, request)
	require.EqualValues(c.t, texts, result.Embedded)
	if result.DryRun {
		texts = 0
	}
	require.Equal(c.t, texts, c.Model().Count())
	return result
}

// foreseen is sends, after a dry run that must give the same count.
func (c *catalogue) foreseen(texts int, request fields) run.Result {
	c.t.Helper()
	dry := fields{"dry_run": true}
	maps.Copy(dry, request)
	c.sends(texts, dry)
	result := c.sends(texts, request)
	c.requireVectorsOfTexts()
	return result
}

func (c *catalogue) failure(request fields) string {
	c.t.Helper()
	c.commit()
	result, err := c.try(c.own, request)
	require.Error(c.t, err)
	return result.Error
}

func (c *catalogue) name() string {
	if alias, ok := c.own["alias"].(string); ok {
		return alias
	}
	return "x"
}

func (c *catalogue) stored() []index.Hit {
	require.NoError(c.t, c.Documents(c.name()).Refresh(c.t.Context()))
	hits, err := c.Documents(c.name()).Sample(c.t.Context(), index.All(), 10_000, true)
	require.NoError(c.t, err)
	return hits
}

// requireVectorsOfTexts holds each document's vectors to the text that the same document has.
func (c *catalogue) requireVectorsOfTexts() {
	c.t.Helper()
	model := c.embedding["model"].(string)
	for _, hit := range c.stored() {
		var doc struct {
			Title, About string
			Vector       json.RawMessage
		}
		require.NoError(c.t, json.Unmarshal(hit.Source, &doc))
		text := strings.TrimSpace(doc.Title + "\n\n" + doc.About)
		if text == "" {
			require.Nil(c.t, doc.Vector)
			continue
		}
		chunks := []struct {
			Text   string
			Vector []float32
		}{{Text: text}}
		if c.embedding["chunks"] == nil {
			require.NoError(c.t, json.Unmarshal(doc.Vector, &chunks[0].Vector))
		} else {
			require.NoError(c.t, json.Unmarshal(doc.Vector, &chunks))
		}
		for _, chunk := range chunks {
			require.Contains(c.t, text, chunk.Text)
			require.Equal(c.t, embedtest.Vector(model, chunk.Text), chunk.Vector)
		}
	}
}

func (c *catalogue) field(path string) document.Mapping {
	info, err := c.Indices.Inspect(c.t.Context(), "x")
	require.NoError(c.t, err)
	return info.Mapping.Find(path)
}

// edit changes the first document by hand.
func (c *catalogue) edit(change func(fields)) {
	hit := c.stored()[0]
	var source fields
	require.NoError(c.t, json.Unmarshal(hit.Source, &source))
	change(source)
	body, err := json.Marshal(source)
	require.NoError(c.t, err)
	op := &index.Op{Action: index.Put, ID: []byte(hit.ID), Body: body}
	require.NoError(c.t, c.Documents("x").Write(c.t.Context(), index.Ingest{}, []*index.Op{op}))
}

func (c *catalogue) job() job.Job {
	all := fields{"name": "a", "index": "x", "key": "k", "query": theQuery}
	maps.Copy(all, c.own)
	text, err := json.Marshal(all)
	require.NoError(c.t, err)
	j, err := job.FromJSON(text)
	require.NoError(c.t, err)
	return j
}

func TestATextIsEmbeddedOnceWhateverTheOptions(t *testing.T) {
	for name, own := range map[string]fields{
		"none":                    nil,
		"an index for each value": split(nil),
		"routing":                 {"routing": "t", "id": fields{"template": "{k}"}, "settings": fields{"number_of_shards": 3}},
		"merge":                   {"merge": true},
		"pipeline":                {"pipeline": "p"},
		"page_by":                 {"page_by": "k", "page_rows": 50},
	} {
		t.Run(name, func(t *testing.T) {
			const rows = 150
			c := newCatalogue(t, rows, own)
			c.SetPipeline("p", func(fields) bool { return false })
			c.foreseen(rows, nil)

			c.setAll(priceColumn, "2")
			require.EqualValues(t, rows, c.foreseen(0, nil).Written)
			c.rows[7][aboutColumn] = "now with more"
			c.foreseen(1, nil)
			require.Equal(t, []string{"title 7\n\nnow with more"}, c.Model().Texts())
			c.rows[8][titleColumn] = nil
			c.rows[9][titleColumn] = " "
			c.setAll(tenantColumn, "b")
			c.foreseen(0, nil)
			require.Len(t, c.stored(), rows)

			require.EqualValues(t, rows, c.foreseen(0, rebuilding).Written)
			verified := c.sends(0, verifying)
			require.False(t, verified.NeedsAttention(), "%+v", verified)
			require.Zero(t, c.sends(0, repairing).Written)
		})
	}
}

func TestEqualTextsAreSentOnce(t *testing.T) {
	c := newCatalogue(t, 400, nil)
	for i, values := range c.rows {
		values[titleColumn] = fmt.Sprint("kind ", i%30)
	}
	c.foreseen(30, nil)
}

func TestANewModelEmbedsEverythingAndOtherDimensionsNeedARebuild(t *testing.T) {
	c := newCatalogue(t, 20, nil)
	c.foreseen(20, nil)
	require.JSONEq(t, `{"type":"dense_vector","dims":8}`, c.field("vector").String())
	c.embedding["model"] = "other-8"
	c.foreseen(20, nil)

	c.embedding["model"] = "test-16"
	require.Regexp(t, "test-16 gives 16 dimensions, but x maps vector with 8; .*backfill --rebuild", c.failure(nil))
	c.embedding["model"] = "other-8"
	c.requireVectorsOfTexts()
	c.embedding["model"] = "test-16"
	c.foreseen(20, rebuilding)
	require.JSONEq(t, `{"type":"dense_vector","dims":16}`, c.field("vector").String())

	c.embedding["chunks"] = fields{"size": 100}
	require.Regexp(t, "chunks need nested; .*backfill --rebuild", c.failure(nil))
	c.foreseen(0, rebuilding)
	require.Equal(t, "nested", c.field("vector").Type())
	require.Equal(t, "dense_vector", c.field("vector.vector").Type())
}

func TestVectorsFollowARenamedFieldUnlessTheMappingAsksForOtherDimensions(t *testing.T) {
	c := newCatalogue(t, 5, nil)
	c.foreseen(5, nil)
	c.embedding["into"] = "meaning"
	require.EqualValues(t, 5, c.sends(0, nil).Written)
	require.Equal(t, "dense_vector", c.field("meaning").Type())

	c.own["mappings"] = fields{"properties": fields{"meaning": fields{"type": "dense_vector", "dims": 9}}}
	c.Model().Reset()
	require.Contains(t, c.failure(rebuilding), "gives 8 dimensions")
	require.Equal(t, 5, c.Model().Count())
}

func TestAnEditEmbedsOnlyTheChunksThatDiffer(t *testing.T) {
	c := newCatalogue(t, 1, nil)
	c.embedding["chunks"] = fields{"size": 40}
	paragraphs := make([]string, 200)
	for i := range paragraphs {
		paragraphs[i] = fmt.Sprintf("This is the paragraph %03d.", i)
	}
	c.rows[0][titleColumn] = strings.Join(paragraphs, "\n\n")
	c.foreseen(len(paragraphs), nil)
	c.rows[0][titleColumn] = strings.Join(slices.Insert(paragraphs, 3, "And this one is new to it."), "\n\n")
	c.foreseen(1, nil)
	require.Zero(t, c.sends(0, verifying).Different)

	c.rows[0][titleColumn] = strings.Repeat("x", 40*1001)
	result := c.foreseen(0, nil)
	require.EqualValues(t, 1, result.Rejected)
	require.Contains(t, result.Samples[0].Reason, "more than 1000 chunks")
}

func TestARejectedRowKeepsItsOldDocumentAndIsNotPaidForAgain(t *testing.T) {
	c := newCatalogue(t, 10, fields{"mappings": fields{"properties": fields{"price": fields{"type": "long"}}}})
	c.foreseen(10, nil)
	c.rows[1][titleColumn] = "private " + embedtest.Refused
	c.rows[2][titleColumn], c.rows[2][priceColumn] = "private too", "no number"
	c.rows[3][titleColumn] = "fine"
	result := c.sends(2, nil)
	require.EqualValues(t, []int64{1, 2}, []int64{result.Written, result.Rejected})
	require.NotContains(t, fmt.Sprint(result), "private")
	c.requireVectorsOfTexts()
	var reasons []string
	require.NoError(t, c.DeadLetters(c.job()).Each(t.Context(), func(letter rejects.DeadLetter) error {
		require.NotContains(t, string(letter.Row), "vector")
		reasons = append(reasons, letter.Reason)
		return nil
	}))
	require.Contains(t, fmt.Sprint(reasons), "its text for vector cannot be embedded: ")

	require.EqualValues(t, 2, c.sends(0, nil).Rejected)
	c.rows[1][titleColumn] = "title 1"
	c.rows[2][priceColumn] = "3"
	require.Zero(t, c.foreseen(0, nil).Rejected)
}

func TestARejectedRowIsNotPaidForAgainWhenItsPageIsReadForADroppedRow(t *testing.T) {
	c := newCatalogue(t, 10, fields{"pipeline": "p", "mappings": fields{"properties": fields{"price": fields{"type": "long"}}}})
	c.SetPipeline("p", func(document fields) bool { return document["t"] == "hidden" })
	c.foreseen(10, nil)
	c.rows[1][tenantColumn] = "hidden"
	c.rows[2][titleColumn] = "new"
	c.rows[2][priceColumn] = "no number"
	result := c.sends(1, nil)
	require.Equal(t, []int64{1, 1}, []int64{result.Deleted, result.Rejected})
}

func TestARejectedRowIsNotPaidForAgainWhenItsRunStartsOver(t *testing.T) {
	// The index cannot search the key, so commits are followed by the column t.
	properties := fields{"k": fields{"type": "long", "index": false}, "price": fields{"type": "long"}, "t": fields{"type": "keyword"}}
	c := newCatalogue(t, 10, fields{"page_by": "t", "mappings": fields{"properties": properties}})
	c.table = "t"
	c.rows[2][tenantColumn] = "b"
	c.foreseen(10, nil)

	c.rows[2][titleColumn] = "new"
	c.rows[2][priceColumn] = "no number"
	c.rows = append(c.rows, []any{int64(1), "1", "title 1", nil, "b"})
	result := c.sends(1, nil)
	require.Contains(t, result.Because, "a key that the new commits led to")
	require.EqualValues(t, 2, result.Rejected)
}

func TestARunThatLosesTheModelFailsAndTheNextSendsTheRest(t *testing.T) {
	for _, request := range []fields{nil, rebuilding} {
		const rows = 600
		c := newCatalogue(t, rows, fields{"max_attempts": 2})
		c.sends(rows, nil)
		c.setAll(aboutColumn, "new")
		var texts atomic.Int64
		c.Model().Intercept(func(sent []string) error {
			// A fourth batch begins only when the first has been written.
			if texts.Add(int64(len(sent))) > 400 {
				return errors.New("the model is down")
			}
			return nil
		})
		require.Contains(t, c.failure(request), "the model is down")
		c.requireVectorsOfTexts()

		c.Model().Intercept(nil)
		c.Model().Reset()
		result := c.run(c.own, request)
		require.Positive(t, result.Unchanged)
		require.EqualValues(t, rows-result.Unchanged, c.Model().Count())
		c.requireVectorsOfTexts()
	}
}

func TestVerifyFindsAWrongVectorWithoutTheModel(t *testing.T) {
	c := newCatalogue(t, 5, nil)
	c.foreseen(5, nil)
	for texts, edits := range [][]func(fields){
		{func(doc fields) { doc["title"] = "by hand" }},
		{func(doc fields) { delete(doc, "vector") }, func(doc fields) { doc["vector"] = embedtest.Vector("test-8", "another") }},
	} {
		for _, edit := range edits {
			c.edit(edit)
			require.EqualValues(t, 1, c.sends(texts, verifying).Different)
			c.sends(texts, repairing)
			c.requireVectorsOfTexts()
		}
	}
}

func TestAMergeKeepsAPartnersVectorsAndDropsThoseThatTheJobNoLongerMakes(t *testing.T) {
	c := newCatalogue(t, 5, fields{"merge": true, "delete_missing": false})
	c.foreseen(5, nil)
	c.SetResult("TABLE other", counting(0, 4))
	require.EqualValues(t, 5, c.run(fields{"name": "b", "query": "TABLE other", "merge": true, "delete_missing": false}, nil).Written)
	require.EqualValues(t, 5, c.foreseen(0, backfilling).Written)

	delete(c.own, "embeddings")
	c.sends(0, nil)
	for _, hit := range c.stored() {
		require.NotContains(t, string(hit.Source), "vector")
	}
}

func TestTheJobsOwnMappingOfAVectorStands(t *testing.T) {
	mappings := fields{
		"properties": fields{"vector": fields{"type": "knn_vector", "dimension": 8}},
		"_source":    fields{"excludes": []string{"vector"}},
	}
	c := newCatalogue(t, 3, fields{"mappings": mappings})
	require.Contains(t, fmt.Sprint(c.foreseen(3, nil).Warnings), "leaves vector out of _source")
	require.JSONEq(t, `{"type":"knn_vector","dimension":8}`, c.field("vector").String())
	info, err := c.Indices.Inspect(t.Context(), "x")
	require.NoError(t, err)
	require.Equal(t, "true", info.Settings.Text("index.knn"))
}

func TestAnIndexThatCannotSearchVectorsIsRefusedBeforeATextIsSent(t *testing.T) {
	openSearch := index.Settings{"index.version.created": []byte("136407927")}
	for want, definition := range map[string]index.Definition{
		"x maps vector as float":       {Mapping: document.Object(map[string]document.Mapping{"vector": {"type": "float"}})},
		"x was made without index.knn": {Mapping: document.Mapping{}, Settings: openSearch},
	} {
		c := newCatalogue(t, 3, nil)
		_, err := c.Indices.Create(t.Context(), "x", definition)
		require.NoError(t, err)
		require.Regexp(t, want+".*backfill --rebuild", c.failure(nil))
		require.Zero(t, c.Model().Count())
		c.foreseen(3, rebuilding)
	}
}

// withholding is servers that give no vectors back to a search that does not ask, as Elasticsearch 9.2 does.
type withholding struct{ *twin.Servers }

type withheld struct{ connect.Documents }

func (s withholding) Cluster(j job.Job) (connect.Cluster, error) {
	c, err := s.Servers.Cluster(j)
	documents := c.Documents
	c.Documents = func(name string) connect.Documents { return withheld{documents(name)} }
	return c, err
}

func (d withheld) Sources(ctx context.Context, keys []int32, asked bool) ([]index.Hit, error) {
	if !asked {
		return nil, nil
	}
	return d.Documents.Sources(ctx, keys, asked)
}

func TestVectorsThatAnIndexWithholdsAreAskedFor(t *testing.T) {
	c := newCatalogue(t, 5, fields{"settings": fields{"index.mapping.exclude_source_vectors": true}})
	c.foreseen(5, nil)
	for i, kind := range []run.Kind{run.Sync, run.Rebuild} {
		c.setAll(priceColumn, fmt.Sprint(i+2))
		c.commit()
		request := run.Request{Job: c.job(), Kind: kind, ReplaceIndex: kind == run.Rebuild}
		result, err := runOn(t, withholding{c.Servers}, "x", string(kind), request)
		require.NoError(t, err)
		require.Equal(t, []int64{5, 0}, []int64{result.Written, result.Embedded})
	}
	c.edit(func(doc fields) { delete(doc, "vector") })
	require.Zero(t, c.sends(0, verifying).Different)
}

func TestExplainTellsOfVectorsAndSendsNothing(t *testing.T) {
	c := newCatalogue(t, 3, nil)
	c.rows[2][titleColumn] = nil
	c.foreseen(2, nil)
	c.rows[1][titleColumn] = "another"
	c.commit()
	c.Model().Reset()
	explain := func(key string) *row.Report {
		report, err := row.Row(t.Context(), &connect.Env{Servers: c.Servers}, row.Question{Job: c.job(), Key: []row.Value{{Text: &key}}})
		require.NoError(t, err)
		return report
	}
	require.Equal(t, row.InSync, explain("0").State)
	stale := explain("1")
	require.Equal(t, row.Stale, stale.State)
	require.Contains(t, stale.Fields, row.Field{
		Name: "vector", Source: []byte(`"vectors by test-8: 1"`), Index: []byte(`"vectors of the row's text by that model: 0"`),
	})
	require.Contains(t, explain("2").Why, "It has no vector, as the row has no text in title or about.")
	require.Zero(t, c.Model().Count())
}

func TestMistakesInEmbeddingsAreNamed(t *testing.T) {
	for want, edit := range map[string]fields{
		"each needs from, into and model":  {"model": ""},
		`no column "titel"`:                {"from": "titel"},
		`the field name "price" is taken`:  {"into": "price"},
		`the field name "_id" is taken`:    {"into": "_id"},
		"must be a top-level field":        {"into": "a.b"},
		"less than the size of 10":         {"chunks": fields{"size": 10, "overlap": 10}},
		"must be between 1 and":            {"chunks": fields{}},
		"must be the name of a connection": {"connection": "http://127.0.0.1:1"},
	} {
		c := newCatalogue(t, 1, nil)
		maps.Copy(c.embedding, edit)
		c.commit()
		_, err := c.try(c.own, nil)
		require.ErrorContains(t, err, want)
		require.NotNil(t, MistakeOf(err), want)
	}
}
