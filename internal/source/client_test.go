//go:build !short

package source

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/fault"
	"trino2es/internal/job"
)

const (
	endless = "SELECT orderkey FROM tpch.sf1000.orders"
	silent  = "SELECT max(comment) FROM tpch.sf1000.orders"
)

func discard([]any) error { return nil }

// tamper stands in front of Trino and lets change replace every reply that has rows in it.
func tamper(t *testing.T, change func(body []byte) (int, []byte)) Connection {
	t.Helper()
	return proxyTrino(t, nil, func(response *http.Response, body []byte) (int, []byte) {
		if !bytes.Contains(body, []byte(`"data":`)) {
			return response.StatusCode, body
		}
		return change(body)
	})
}

func TestABrokenReplyIsNeverTheEnd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change    func([]byte) (int, []byte)
		permanent bool
	}{
		"empty":        {change: func([]byte) (int, []byte) { return http.StatusOK, nil }},
		"empty object": {change: func([]byte) (int, []byte) { return http.StatusOK, []byte("{}") }},
		"half":         {change: func(b []byte) (int, []byte) { return http.StatusOK, b[:len(b)/2] }},
		"a login page": {change: func([]byte) (int, []byte) { return http.StatusOK, []byte("<html>") }},
		"500":          {change: func([]byte) (int, []byte) { return http.StatusInternalServerError, nil }},
		"401":          {change: func([]byte) (int, []byte) { return http.StatusUnauthorized, []byte("hunter2") }, permanent: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const query = "SELECT name FROM tpch.tiny.nation"
			err := connect(t, tamper(t, c.change), job.Job{Query: query}).query(t.Context(), query, discard)
			if err == nil || fault.IsPermanent(err) != c.permanent || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want an error with permanent = %v", err, c.permanent)
			}
		})
	}
}

func TestAFailureAfterRowsIsPermanent(t *testing.T) {
	t.Parallel()
	const query = "SELECT 1 / (60000 - orderkey) FROM tpch.tiny.orders"
	err := connect(t, localTrino, job.Job{Query: query}).query(t.Context(), query, discard)
	if !fault.IsPermanent(err) || !strings.Contains(err.Error(), "DIVISION_BY_ZERO") {
		t.Errorf("got %v", err)
	}
}

func TestNoQueryIsLeftRunning(t *testing.T) {
	t.Parallel()
	stop := errors.New("stop")
	for name, c := range map[string]struct {
		query, want string
		timeout     job.Scalar
		each        func(context.CancelCauseFunc) error
	}{
		"the reader fails": {query: endless, want: "stop", each: func(context.CancelCauseFunc) error { return stop }},
		"cancelled":        {query: endless, want: "stop", each: func(cancel context.CancelCauseFunc) error { cancel(stop); return nil }},
		"timed out":        {query: silent, want: "query_timeout", timeout: "1s"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			mark := rand.Text()
			client := connect(t, localTrino, job.Job{Query: c.query, QueryTimeout: c.timeout})
			err := client.query(ctx, c.query+" -- "+mark, func([]any) error { return c.each(cancel) })
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			running := open(t, job.Job{Query: "SELECT query_id FROM system.runtime.queries WHERE state NOT IN ('FAILED', 'FINISHED', 'QUEUED') AND query LIKE '%-- " + mark + "'"})
			for deadline := time.Now().Add(time.Minute); count(t, running) > 0; time.Sleep(200 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the query still runs")
				}
			}
		})
	}
}

func TestALatin1ByteIsReadAsAReplacement(t *testing.T) {
	t.Parallel()
	whole := open(t, job.Job{Query: "SELECT 1 AS id, 'caf#' AS text, ARRAY['##a'] AS texts"})
	latin1 := tamper(t, func(body []byte) (int, []byte) {
		return http.StatusOK, bytes.ReplaceAll(body, []byte("#"), []byte{0xe9})
	})
	r := connect(t, latin1, whole.client.job).Relation(whole.shape)
	const replacement = "\uFFFD"
	want := []any{int64(1), "caf" + replacement, []any{strings.Repeat(replacement, 2) + "a"}}
	require.Equal(t, want, readRows(t, r, Selection{})[0].Values)
	require.NoError(t, r.Distinct(t.Context(), nil, []int{1}, func(values []any) error {
		require.Equal(t, want[1], values[1])
		return nil
	}))
}
