package statement

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/trinodb/trino-go-client/trino"
)

func TestAStatementHasASlotUntilItEnds(t *testing.T) {
	f := newFakeTrino(t, status(500), body(lastPage))
	client, err := NewClient(Config{
		Address: f.URL, Transport: f.Client().Transport, Timeout: time.Minute, Driver: trino.Config{ServerURI: f.URL, AccessToken: "token"},
	})
	require.NoError(t, err)
	slots := NewSlots(2)
	ctx := WithSlots(t.Context(), slots)
	require.Error(t, client.Query(ctx, "SELECT fails", Discard))
	require.Empty(t, slots)

	require.NoError(t, client.Query(ctx, "SELECT outer", func([]any) error {
		return client.Query(ctx, "SELECT inner", func([]any) error {
			brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			defer cancel()
			require.ErrorIs(t, client.Query(brief, "SELECT third", Discard), context.DeadlineExceeded)
			return nil
		})
	}))
	require.Empty(t, slots)
	submitted := 0
	for _, request := range f.requests {
		if request.Method == http.MethodPost {
			submitted++
		}
	}
	require.Equal(t, 4, submitted, "the one that fails, the outer one, and an inner one for each of its rows")
}
