package credentials

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"trino2es/internal/fault"
)

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, timetable := range []struct {
			rule      func(time.Time) time.Duration
			life, use time.Duration
		}{
			{keyUse, 10 * time.Minute, 5 * time.Minute},
			{keyUse, 24 * time.Hour, 15 * time.Minute},
			{keyUse, 0, 30 * time.Second},
			{tokenUse, 10 * time.Minute, 5 * time.Minute},
			{tokenUse, 24 * time.Hour, 23*time.Hour + 50*time.Minute},
			{tokenUse, 0, 15 * time.Minute},
		} {
			life, use := timetable.life, timetable.use
			c := cache[string, int]{use: timetable.rule}
			fetched := 0
			get := func() int {
				n, err := c.get(t.Context(), "", func(context.Context) (n int, expires time.Time, err error) {
					if fetched++; life > 0 {
						expires = time.Now().Add(life)
					}
					return fetched, expires, nil
				})
				require.NoError(t, err)
				return n
			}
			require.Equal(t, 1, get())
			time.Sleep(use - time.Second)
			require.Equal(t, 1, get())
			time.Sleep(time.Second)
			require.Equal(t, 2, get())
		}
	})
}

func TestCredentialsThatAreStillGoodOutlastAFailedRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := cache[string, string]{use: tokenUse}
		var down error
		fetch := func(context.Context) (string, time.Time, error) { return "token", time.Now().Add(time.Hour), down }
		for minute := range 61 {
			_, err := c.get(t.Context(), "", fetch)
			require.Equal(t, minute == 60, err != nil, minute)
			down = errors.New("down")
			time.Sleep(time.Minute)
		}
	})
}

func TestARefusalOfTheIdentityProviderQuotesNoSecret(t *testing.T) {
	for status, want := range map[int]string{401: "invalid_client", 302: "HTTP 302", 503: "HTTP 503"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error":%q,"error_description":"hunter2"}`, map[bool]string{true: "invalid_client", false: "hunter2"}[status == 401])
		}))
		defer server.Close()
		_, err := OAuth{TokenURL: server.URL, ClientID: "ann", ClientSecret: "hunter2"}.Token(t.Context())
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
		require.Equal(t, status != 503, fault.IsPermanent(err))
		require.NotContains(t, fault.Network(err, "Trino", "TRINO_URL").Error(), "Trino", "the error names the server that failed")
	}
}

// onlyAWS leaves the SDK no credentials but those of a config file's text, and no metadata service to ask.
func onlyAWS(t *testing.T, config string) {
	for _, name := range []string{"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "WEB_IDENTITY_TOKEN_FILE", "CONTAINER_CREDENTIALS_FULL_URI", "CONTAINER_CREDENTIALS_RELATIVE_URI"} {
		t.Setenv("AWS_"+name, "")
	}
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte("[default]\n"+config), 0o600))
	t.Setenv("AWS_CONFIG_FILE", path)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Cleanup(keys.entries.Clear)
}

func TestATokenForMSK(t *testing.T) {
	onlyAWS(t, "aws_access_key_id = AKIDEXAMPLE\naws_secret_access_key = hunter2")
	token, err := AWS("eu-west-1").MSKToken(t.Context())
	require.NoError(t, err)
	text, err := base64.RawURLEncoding.DecodeString(token)
	require.NoError(t, err)
	signed, err := url.Parse(string(text))
	require.NoError(t, err)
	require.Equal(t, "kafka-cluster:Connect", signed.Query().Get("Action"))
	require.Regexp(t, `^AKIDEXAMPLE/\d{8}/eu-west-1/kafka-cluster/aws4_request$`, signed.Query().Get("X-Amz-Credential"))
	require.NotContains(t, string(text), "hunter2")
}

func TestMissingAWSCredentialsAreExplainedWithoutASecret(t *testing.T) {
	for _, config := range []string{"", "credential_process = echo hunter2"} {
		onlyAWS(t, config)
		_, err := AWS("eu-west-1").Retrieve(t.Context())
		require.ErrorContains(t, err, "give the worker a role")
		require.NotContains(t, fmt.Sprint(err, errors.Unwrap(err)), "hunter2")
	}
}
