package credentials

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json/v2"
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

var tokens = cache[OAuth, string]{use: tokenUse}

// refusalCodes are those of RFC 6749. Any other text in a refusal might echo the secret.
var refusalCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
}

// Token returns an access token.
func (o OAuth) Token(ctx context.Context) (string, error) { return tokens.get(ctx, o, o.fetch) }

// Refused takes note that a server has refused the token. It reports whether Token will get another.
func (o OAuth) Refused() bool { return tokens.discard(o) }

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
		return token.AccessToken, expiryOf(token), nil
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

// expiryOf goes by a JWT's own claim if the reply has no expires_in, which is optional. It is zero if neither says.
func expiryOf(token *oauth2.Token) time.Time {
	parts := strings.Split(token.AccessToken, ".")
	if !token.Expiry.IsZero() || len(parts) != 3 {
		return token.Expiry
	}
	var claims struct {
		Expires float64 `json:"exp"`
	}
	text, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(text, &claims) != nil || claims.Expires == 0 {
		return time.Time{}
	}
	return time.Unix(int64(claims.Expires), 0)
}

// Authorize returns a transport that sends a token with each request.
func (o OAuth) Authorize(next http.RoundTripper) http.RoundTripper {
	return bearing{next, o.Token, o.Refused}
}

// bearing sends a request once more if its token is refused and there is a new one, as after a revocation.
type bearing struct {
	next    http.RoundTripper
	token   func(context.Context) (string, error)
	refused func() bool
}

func (b bearing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, sent, err := b.send(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	b.refused() // another request may have had the token replaced already
	token, tokenErr := b.token(request.Context())
	canRepeat := request.Body == nil || request.GetBody != nil
	if tokenErr != nil || token == sent || !canRepeat {
		return response, nil //nolint:nilerr // the refusal is the answer
	}
	_ = response.Body.Close() // it was not read
	if request.Body != nil {
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, _, err = b.send(request)
	return response, err
}

func (b bearing) send(request *http.Request) (response *http.Response, token string, err error) {
	response, err = preparing{b.next, func(request *http.Request) (err error) {
		token, err = b.token(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}}.RoundTrip(request)
	return response, token, err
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
