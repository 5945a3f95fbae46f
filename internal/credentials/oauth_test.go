package credentials

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

func TestATokensLifeIsInItsReplyOrItsClaims(t *testing.T) {
	jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":2000000000}`)) + ".c2ln"
	stated := time.Unix(1900000000, 0)
	require.Equal(t, stated, expiryOf(&oauth2.Token{AccessToken: jwt, Expiry: stated}))
	require.Equal(t, time.Unix(2000000000, 0), expiryOf(&oauth2.Token{AccessToken: jwt}))
	for _, opaque := range []string{"opaque", "a.b.c", "e30.e30."} {
		require.Zero(t, expiryOf(&oauth2.Token{AccessToken: opaque}))
	}
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestARevokedTokenIsReplacedButNotAtEveryRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := cache[string, string]{use: tokenUse}
		issued, accepted := "", "x"
		token := func(ctx context.Context) (string, error) {
			return c.get(ctx, "", func(context.Context) (string, time.Time, error) {
				issued += "x"
				return issued, time.Now().Add(24 * time.Hour), nil
			})
		}
		server := roundTrip(func(r *http.Request) (*http.Response, error) {
			body, err := io.ReadAll(r.Body)
			require.Equal(t, "SELECT 1", string(body))
			status := http.StatusUnauthorized
			if r.Header.Get("Authorization") == "Bearer "+accepted {
				status = http.StatusOK
			}
			return &http.Response{StatusCode: status, Body: http.NoBody}, err
		})
		send := func() int {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://127.0.0.1", strings.NewReader("SELECT 1"))
			require.NoError(t, err)
			response, err := bearing{server, token, func() bool { return c.discard("") }}.RoundTrip(request)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			return response.StatusCode
		}
		require.Equal(t, http.StatusOK, send())
		time.Sleep(time.Hour)
		accepted = "xx"
		require.Equal(t, http.StatusOK, send())

		accepted = "none"
		for range 60 {
			time.Sleep(time.Minute)
			require.Equal(t, http.StatusUnauthorized, send())
		}
		require.Len(t, issued, 2+4)
	})
}
