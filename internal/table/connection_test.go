//go:build !short

package table

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"trino2es/internal/credentials"
	"trino2es/internal/fault"
)

func requirePermanent(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.True(t, fault.IsPermanent(err), "%v is not permanent", err)
}

// secured is the local broker's listener for SASL over TLS.
func secured(t *testing.T, mechanism string) Connection {
	authority, err := os.ReadFile(filepath.Join(stackPath(t, "logs"), "..", "kafka", "tls", "ca.pem"))
	require.NoError(t, err, "run `dev/stack up kafka`")
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(authority))
	return Connection{Brokers: []string{"127.0.0.1:9094"}, TLS: &tls.Config{RootCAs: roots},
		Mechanism: mechanism, User: "trino2es", Password: "local-only-password"}
}

func TestTLSAndSASL(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			f := newFixture(t, 1)
			f.conn = secured(t, mechanism)
			require.NoError(t, Put(t.Context(), f.conn, f.topic, []byte("a"), []byte("1")))
			require.Equal(t, pairs{"a": "1"}, f.contents())

			f.conn.Password = "not-the-password"
			_, err := f.views.Open(t.Context(), f.conn, f.topic)
			requirePermanent(t, err, `refused the password of user "trino2es"`)
			require.NotContains(t, err.Error()+f.log.String(), f.conn.Password)
			requirePermanent(t, Put(t.Context(), f.conn, f.topic, []byte("a"), []byte("2")), "refused the password")
		})
	}
}

func TestMismatchedSecurityIsExplained(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Connection)
		want   string
	}{
		"unknown CA":    {func(c *Connection) { c.TLS = &tls.Config{RootCAs: x509.NewCertPool()} }, "not trusted"},
		"no TLS":        {func(c *Connection) { c.TLS = nil }, "TLS"},
		"no SASL":       {func(c *Connection) { c.Mechanism = "" }, "SASL"},
		"needless TLS":  {func(c *Connection) { c.Brokers = local.Brokers }, "TLS"},
		"needless SASL": {func(c *Connection) { c.Brokers, c.TLS = local.Brokers, nil }, "does not take SASL"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := secured(t, "PLAIN")
			test.change(&conn)
			_, err := fixtureOn(t, local).views.Open(t.Context(), conn, "any")
			require.ErrorContains(t, err, test.want)
		})
	}
}

func TestOnlyPutCreatesATopic(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, local)
	t.Cleanup(func() { _, _ = f.admin.DeleteTopic(context.Background(), f.topic) })
	_, err := f.views.Open(t.Context(), f.conn, f.topic)
	requirePermanent(t, err, "has no topic")
	_, err = Delete(t.Context(), f.conn, f.topic, [][]byte{[]byte("a")})
	requirePermanent(t, err, "has no topic")

	require.NoError(t, Put(t.Context(), f.conn, f.topic, []byte("a"), []byte("1")))
	require.Equal(t, pairs{"a": "1"}, f.contents())
}

func TestBadTopicNames(t *testing.T) {
	f := fixtureOn(t, local)
	for _, name := range []string{"", "..", "../up", "two words", "é"} {
		_, err := f.views.Open(t.Context(), f.conn, name)
		requirePermanent(t, err, "is not a topic name")
		requirePermanent(t, Put(t.Context(), f.conn, name, nil, nil), "is not a topic name")
	}
}

func TestValuesAsLargeAsTheTopicAllows(t *testing.T) {
	f := newFixture(t, 1, "max.message.bytes=2000000")
	value := make([]byte, 2_500_000)
	rand.Read(value)
	requirePermanent(t, Put(t.Context(), f.conn, f.topic, []byte("a"), value), "refused a record")

	value = value[:fetchBytes+1000]
	require.NoError(t, Put(t.Context(), f.conn, f.topic, []byte("a"), value))
	require.True(t, f.contents()["a"] == string(value))
}

func TestATokenFromAnIdentityProvider(t *testing.T) {
	f := newFixture(t, 1)
	f.write(put("a", "1"))
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		claims := fmt.Sprintf(`{"sub":"ann","exp":%d}`, time.Now().Add(time.Hour).Unix())
		if r.FormValue("scope") != "kafka" {
			claims = `{"sub":"ann","exp":1}`
		}
		encode := base64.RawURLEncoding.EncodeToString
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":3600}`, encode([]byte(`{"alg":"none"}`)), encode([]byte(claims)))
	}))
	defer provider.Close()
	f.conn = secured(t, OAuthBearer)
	f.conn.User, f.conn.Password, f.conn.Extensions = "", "", map[string]string{"logicalCluster": "one"}
	f.conn.OAuth = credentials.OAuth{TokenURL: provider.URL, ClientID: "ann", ClientSecret: "hunter2", Scope: "kafka"}
	require.Equal(t, pairs{"a": "1"}, f.contents())

	f.conn.OAuth.Scope = "other"
	_, err := f.views.Open(t.Context(), f.conn, f.topic)
	requirePermanent(t, err, "refused the OAUTHBEARER token")

	provider.Close()
	f.conn.OAuth.Scope = "third"
	_, err = f.views.Open(t.Context(), f.conn, f.topic)
	require.ErrorContains(t, err, "the identity provider at "+provider.URL+" cannot be reached")
}

func TestATransactionIsAwaitedForAsLongAsTheViewsSay(t *testing.T) {
	f := newFixture(t, 1)
	end := f.begin(f.transactional(), put("a", "1"))
	f.views.TransactionWait = 300 * time.Millisecond
	_, err := f.views.Open(t.Context(), f.conn, f.topic)
	require.ErrorContains(t, err, "open for over 300ms")
	end(kgo.TryCommit)
	f.restart()
	require.Equal(t, pairs{"a": "1"}, f.contents())
}

func TestKeysAreReadAgainOnceTheRegistryHasTheirSchema(t *testing.T) {
	f := newFixture(t, 1)
	var registered atomic.Bool
	schemas := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !registered.Load() {
			http.Error(w, `{"error_code":40403}`, http.StatusNotFound)
			return
		}
		fmt.Fprint(w, `{"schemaType":"JSON","schema":"{}"}`)
	}))
	defer schemas.Close()
	f.conn.Registry.URL = schemas.URL
	f.write(put("a", "old"), put("\x00\x00\x00\x00\x07"+`"a"`, "new"))
	_, err := f.open().Lookup(t.Context(), false, false)
	require.ErrorContains(t, err, "no text matches them")

	registered.Store(true)
	f.restart()
	require.Equal(t, pairs{"a": "new"}, f.contents())
}
