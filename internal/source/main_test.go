//go:build !short

package source

import (
	"cmp"
	"testing"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

var localTrino = Connection{URL: "http://127.0.0.1:8080", User: "source-test"}

func connect(t *testing.T, conn Connection, j job.Job) *Client {
	t.Helper()
	j.Name = cmp.Or(j.Name, t.Name())
	client, err := NewClient(conn, j)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// open describes a job's query on the local Trino. The key is the first column unless the job names one.
func open(t *testing.T, j job.Job) *Relation {
	t.Helper()
	client := connect(t, localTrino, j)
	description, err := client.Describe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	columns := description.Columns
	var key []sqltype.Column
	for _, name := range j.Key {
		key = append(key, columns[sqltype.Find(columns, name)])
	}
	if key == nil {
		key = columns[:1]
	}
	return client.Relation(Shape{Columns: columns, Key: key, Salt: "salt"})
}

func readRows(t *testing.T, r *Relation, s Selection) []Row {
	t.Helper()
	var rows []Row
	err := r.Rows(t.Context(), s, func(row Row) error {
		row.Values = append([]any(nil), row.Values...)
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func count(t *testing.T, r *Relation, ranges ...run.Range) int64 {
	t.Helper()
	rows, err := r.Count(t.Context(), ranges)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func fingerprintOf(rows ...Row) bucket.Fingerprint {
	var sum bucket.Fingerprint
	for _, row := range rows {
		sum.Add(bucket.Fingerprint{Rows: 1, High: row.Hash >> 32, Low: int64(int32(row.Hash))})
	}
	return sum
}
