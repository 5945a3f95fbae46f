package statement

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/trinodb/trino-go-client/trino"
)

func TestAMeterGetsEachStatementsTotalOnce(t *testing.T) {
	totals := []int{0, 40, 100, 200, 100} // by page; Trino's total overshoots while a query runs
	for name, c := range map[string]struct {
		end   string
		fails bool
	}{
		"finished": {end: `"stats":{"state":"FINISHED","processedRows":100}`},
		"failed":   {end: `"stats":{"state":"FAILED","processedRows":100},"error":{"message":"no"}`, fails: true},
	} {
		f := newFakeTrino(t, func(w http.ResponseWriter, r *http.Request) {
			number, _ := strconv.Atoi(path.Base(r.URL.Path))
			rest := fmt.Sprintf(`"nextUri":"https://%s/v1/statement/q/%d","stats":{"processedRows":%d}`, r.Host, number+1, totals[number])
			if number == len(totals)-1 {
				rest = c.end
			}
			fmt.Fprintf(w, `{"id":"q",%s,%s}`, columns, rest)
		})
		client, err := NewClient(Config{
			Address: f.URL, Transport: f.Client().Transport, Timeout: time.Minute, Driver: trino.Config{ServerURI: f.URL, AccessToken: "token"},
		})
		require.NoError(t, err)
		var read atomic.Int64
		ctx := WithMeter(t.Context(), func(rows int64) { read.Add(rows) })
		for range 2 {
			require.Equal(t, c.fails, client.Query(ctx, "SELECT n", Discard) != nil, name)
		}
		require.EqualValues(t, 200, read.Load(), name)
	}
}
