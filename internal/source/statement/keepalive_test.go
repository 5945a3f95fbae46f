package statement

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/trinodb/trino-go-client/trino"
)

func TestAQueryIsKeptAliveWhileItsRowsWait(t *testing.T) {
	const pages = 5
	reminded := make(chan struct{})
	remind := sync.OnceFunc(func() { close(reminded) })
	last := 0
	f := newFakeTrino(t, func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(path.Base(r.URL.Path))
		switch {
		case number < last: // Trino keeps only the last page
			t.Errorf("the page %d was asked for after %d", number, last)
		case number == last:
			remind()
		}
		last = number
		next := fmt.Sprintf(`"nextUri":"https://%s/v1/statement/q/%d"`, r.Host, number+1)
		if number == pages {
			next = `"stats":{"state":"FINISHED"}`
		}
		fmt.Fprintf(w, `{"id":"q",%s,"data":[[%d]],%s}`, columns, number, next)
	})
	client, err := NewClient(Config{
		Address: f.URL, Transport: f.Client().Transport, Timeout: time.Minute, KeepAlive: time.Millisecond,
		Driver: trino.Config{ServerURI: f.URL, AccessToken: "token"},
	})
	require.NoError(t, err)
	var values []any
	require.NoError(t, client.Query(t.Context(), "SELECT n", func(row []any) error {
		<-reminded
		values = append(values, row...)
		return nil
	}))
	require.Equal(t, []any{int64(1), int64(2), int64(3), int64(4), int64(5)}, values)
}
