//go:build !short

package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/job"
	"trino2es/internal/source"
)

// sampleRows has a column of each type that conditions tell apart. The last row is all NULL.
const sampleRows = `SELECT * FROM (VALUES
	(1, 1, true, 'Y', '1', 2.5e0, DATE '2024-01-31'),
	(2, 0, false, '', 'it''s ¶', 1e0, DATE '2024-02-01'),
	(3, NULL, NULL, NULL, NULL, NULL, NULL)) t(id, n, b, s, word, d, day)`

// answer has Trino compute one text from a job's rows.
func answer(t *testing.T, j job.Job, aggregate string) (text string) {
	t.Helper()
	j.Query = fmt.Sprintf("SELECT coalesce(array_join(%s, ' ', 'NULL'), '') AS answer FROM (%s)", aggregate, j.Query)
	client, err := source.NewClient(source.Connection{URL: "http://127.0.0.1:8080", User: "logstash-test"}, job.Job{Query: j.Query, TimeZone: j.TimeZone})
	require.NoError(t, err)
	defer client.Close()
	description, err := client.Describe(t.Context())
	require.NoError(t, err, j.Query)
	columns := description.Columns
	require.NoError(t, client.Relation(source.Shape{Columns: columns, Key: columns}).Sample(t.Context(), 1, func(row source.Row) error {
		text = row.Values[0].(string)
		return nil
	}))
	return text
}

func idsWhere(condition string) string {
	return "array_agg(id ORDER BY id) FILTER (WHERE " + condition + ")"
}

func TestAConditionPicksTheRowsThatItDidInLogstash(t *testing.T) {
	cases := [][2]string{
		{`[n]`, "1 2"}, {`[b]`, "1"}, {`![s]`, "2 3"}, {`[day]`, "1 2"},
		{`[n] == 1`, "1"}, {`0 != [n]`, "1 3"}, {`[s] == "Y"`, "1"}, {`[word] == "1"`, "1"}, {`[word] == "it's ¶"`, "2"},
		// Values of two types were never equal.
		{`[n] == "1"`, ""}, {`[word] == 1`, ""}, {`[b] == "true"`, ""}, {`[b] == 1`, ""},
		{`[d] > 1`, "1"}, {`1 <= [d]`, "1 2"}, {`[s] >= "X"`, "1"},
		{`[n] in [0, 7]`, "2"}, {`[s] not in ["Y", "N"]`, "2 3"}, {`[s] in "XYZ"`, "1 2"},
		{`[word] =~ /^i.'s/`, "2"}, {`[n] =~ /1/`, ""}, {`[s] !~ /Y/`, "2 3"},
		{`[n] and ![b]`, "2"}, {`[b] or ![n]`, "1 3"}, {`[n] xor [b]`, "2"}, {`[n] nand [b]`, "2 3"}, {`[id] == 3 or [n] and [b]`, "1 3"},
	}
	// One job has a field for each condition, so that Trino is asked once.
	var filters string
	var lists []string
	for i, c := range cases {
		filters += fmt.Sprintf("if %s { mutate { add_field => { c%d => yes } } }\n", c[0], i)
		lists = append(lists, fmt.Sprintf("coalesce(array_join(%s, ' '), '') || '|'", idsWhere(fmt.Sprintf("c%d = 'yes'", i))))
	}
	j := importText(t, oneFlow(statement(sampleRows), filters, byID), Options{}).only(t)
	got := strings.Split(answer(t, j, "ARRAY["+strings.Join(lists, ", ")+"]"), "|")
	for i, c := range cases {
		require.Equal(t, c[1], strings.TrimSpace(got[i]), c[0])
	}
}

func TestTheRowsThatLogstashDeletedAreThoseOfDeletedWhen(t *testing.T) {
	const byAction = `elasticsearch { ` + byID + `action => "%{[@metadata][action]}" doc_as_upsert => true }`
	set := func(operation, action string) string {
		return fmt.Sprintf(`mutate { %s => { "[@metadata][action]" => %q } }`, operation, action)
	}
	deletes, indexes := set("add_field", "delete"), set("add_field", "index")
	for name, c := range map[string]struct {
		filters, outputs, rows, deleted string
		merges                          bool
	}{
		"if and else":   {`if [n] == 1 { ` + deletes + ` } else { ` + indexes + ` mutate { remove_field => [n, "@version"] } }`, byAction, "1 2 3", "1", false},
		"two ifs":       {`if [b] { ` + deletes + ` mutate { remove_field => [s, absent] } } if ![@metadata][action] { ` + indexes + ` }`, byAction, "1 2 3", "1", false},
		"a default":     {set("add_field", "update") + ` if ![day] { ` + set("update", "delete") + ` }`, byAction, "1 2 3", "3", true},
		"with a drop":   {`if [b] { drop {} } else if [n] { ` + deletes + ` } else { ` + indexes + ` }`, byAction, "2 3", "2", false},
		"in the column": {`mutate { copy => { op => "[@metadata][action]" } lowercase => op remove_field => op }`, byAction, "1 2 3", "2", true},
		"two outputs": {`if [s] == "Y" { mutate { add_tag => gone } }`,
			`if "gone" in [tags] { elasticsearch { ` + byID + `action => delete hosts => [h] } } else if [n] { elasticsearch { hosts => h ` + byID + `} }`, "1 2", "1", false},
	} {
		for form, columns := range map[string]string{"named": "id, n, b, s, day", "star": "*"} {
			t.Run(name+"/"+form, func(t *testing.T) {
				t.Parallel()
				sql := "SELECT " + columns + ", IF(id = 2, 'delete', 'update') AS op FROM (" + sampleRows + ")"
				text := fmt.Sprintf("input { jdbc { %s %s } } filter { %s } output { %s }", localURL, statement(sql), c.filters, c.outputs)
				j := importText(t, text, Options{}).only(t)
				require.Equal(t, c.rows+" / "+c.deleted, answer(t, j, fmt.Sprintf("CAST(%s AS array(varchar)) || '/' || CAST(%s AS array(varchar))", idsWhere("true"), idsWhere(j.DeletedWhen))))
				require.Equal(t, c.merges, j.Merge)
				require.Contains(t, j.Logstash.RemoveField, j.DeletedWhen)
			})
		}
	}
}

func TestOutputsUnderAConditionTakeTheirOwnRows(t *testing.T) {
	o := importText(t, "input { jdbc { "+localURL+statement(sampleRows)+`} }
		output { if [b] { elasticsearch { index => a document_id => "%{id}" } } else { elasticsearch { index => b document_id => "%{id}" } } }`, Options{})
	require.Empty(t, o.Problems)
	require.Equal(t, "1", answer(t, o.jobs[0], idsWhere("true")))
	require.Equal(t, "2 3", answer(t, o.jobs[1], idsWhere("true")))
}

func TestAnIndexNamedAfterAFieldIsAnIndexForEachValue(t *testing.T) {
	for _, c := range []struct{ filters, index, want, column, values string }{
		{"", "t-%{n}", "t-{n}", "n", "1 0 NULL"},
		{`mutate { rename => { n => "[@metadata][n]" } add_field => { "[@metadata][i]" => "{t}-%{[@metadata][n]}" } }`, "%{[@metadata][i]}", "{{t}}-{n}", "n", "1 0 NULL"},
		{`mutate { lowercase => s }`, "t-%{s}", "t-{s_new}", "s_new", "y  NULL"},
		{`if [b] { mutate { add_field => { "[@metadata][i]" => "on" } } } else { mutate { add_field => { "[@metadata][i]" => "off" } } }`,
			"t-%{[@metadata][i]}", "t-{index_part_new}", "index_part_new", "on off off"},
		// A date was midnight in the JVM's zone, and the name has it in UTC.
		{`mutate { copy => { day => "@timestamp" } }`, "t-%{+YYYY.MM.dd}", "t-{index_part_new}", "index_part_new", "2024.01.30 2024.01.31 NULL"},
	} {
		t.Run(c.index, func(t *testing.T) {
			t.Parallel()
			text := oneFlow(statement(sampleRows), c.filters, `document_id => "%{id}" index => "`+c.index+`"`)
			j := importText(t, text, Options{JVMTimeZone: "Asia/Shanghai"}).only(t)
			require.Equal(t, c.want, j.Index)
			require.Equal(t, job.Names{"id", c.column}, j.Key, "one id in two indices was two documents")
			require.Equal(t, c.values, answer(t, j, "array_agg("+c.column+" ORDER BY id)"))
		})
	}
}
