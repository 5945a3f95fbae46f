package credentials

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"trino2es/internal/fault"
)

// OAuth is a client of an identity provider, which gets tokens by the client credentials grant. The zero value is none.
type OAuth struct {
	// TokenURL holds no credentials, so errors may quote it.
	TokenURL, ClientID, ClientSecret string
	// Scope has its words set apart by spaces.
	Scope, Audience string
	// CA is in PEM, and is trusted beside the system's.
	CA string
}

var tokens cache[OAuth, string]

// refusalCodes are those of RFC 6749. Any other text in a refusal might echo the secret.
var refusalCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
}

// Token returns an access token.
func (o OAuth) Token(ctx context.Context) (string, error) { return tokens.get(ctx, o, o.fetch) }

func (o OAuth) fetch(ctx context.Context) (string, time.Time, error) {
	config := clientcredentials.Config{
		TokenURL:     o.TokenURL,
		ClientID:     o.ClientID,
		ClientSecret: o.ClientSecret,
		Scopes:       strings.Fields(o.Scope),
	}
	if o.Audience != "" {
		config.EndpointParams = url.Values{"audience": {o.Audience}}
	}
	client := ClientTrusting(o.CA)
	defer client.CloseIdleConnections()
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err == nil {
		return token.AccessToken, token.Expiry, nil
	}
	server := "the identity provider at " + o.TokenURL
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return "", time.Time{}, fault.Network(err, server, "oauth_token_url")
	}
	status := refusal.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return "", time.Time{}, fmt.Errorf("%s answered HTTP %d; check that it is up", server, status)
	}
	why := fmt.Sprint("HTTP ", status)
	if slices.Contains(refusalCodes, refusal.ErrorCode) {
		why = refusal.ErrorCode
	}
	return "", time.Time{}, fault.Permanentf("%s gave the client %q no token (%s); "+
		"check its secret, scope and audience", server, o.ClientID, why)
}

// Authorize returns a transport that sends a token with each request.
func (o OAuth) Authorize(next http.RoundTripper) http.RoundTripper {
	return preparing{next, func(request *http.Request) error {
		token, err := o.Token(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}}
}

// preparing changes a copy of each request before it is sent.
type preparing struct {
	next    http.RoundTripper
	prepare func(*http.Request) error
}

func (p preparing) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := p.prepare(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // it was only read
		}
		return nil, err
	}
	return p.next.RoundTrip(request)
}

// ClientTrusting returns a client for a token server or a schema registry, which trusts ca beside the system's CAs.
// It follows no redirect, as that would pass a secret on.
func ClientTrusting(ca string) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM([]byte(ca)) {
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: fetchTimeout, CheckRedirect: noRedirects}
}
