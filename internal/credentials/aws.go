package credentials

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	msk "github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
)

// AWS is a region, in which requests are signed with the credentials that AWS's SDK finds. Empty is none.
type AWS string

var keys = cache[AWS, aws.Credentials]{use: keyUse}

// Retrieve implements aws.CredentialsProvider.
func (a AWS) Retrieve(ctx context.Context) (aws.Credentials, error) { return keys.get(ctx, a, a.fetch) }

func (a AWS) fetch(ctx context.Context) (found aws.Credentials, expires time.Time, err error) {
	sdk, err := config.LoadDefaultConfig(ctx, config.WithRegion(string(a)), config.WithLogger(logging.Nop{}))
	if err == nil {
		found, err = sdk.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return found, expires, fmt.Errorf("AWS's SDK found no credentials (%w); "+
			"give the worker a role, a profile or AWS_ACCESS_KEY_ID", withoutOutput(err))
	}
	return found, found.Expires, nil
}

// Sign returns a transport that signs each request for a service, with Signature Version 4.
func (a AWS) Sign(next http.RoundTripper, service string) http.RoundTripper {
	signer := v4.NewSigner()
	return preparing{next, func(request *http.Request) error {
		found, err := a.Retrieve(request.Context())
		if err != nil {
			return err
		}
		var body []byte
		if request.Body != nil && request.Body != http.NoBody {
			if body, err = io.ReadAll(request.Body); err != nil {
				return err
			}
			request.Body = io.NopCloser(bytes.NewReader(body))
			request.ContentLength = int64(len(body))
		}
		sum := sha256.Sum256(body)
		digest := hex.EncodeToString(sum[:])
		request.Header.Set("X-Amz-Content-Sha256", digest)
		return signer.SignHTTP(request.Context(), found, request, digest, service, string(a), time.Now())
	}}
}

// MSKToken returns what Amazon MSK takes as an OAUTHBEARER token. Making one asks no server.
func (a AWS) MSKToken(ctx context.Context) (string, error) {
	token, _, err := msk.GenerateAuthTokenFromCredentialsProvider(ctx, string(a), a)
	return token, err
}

// withoutOutput drops what the SDK quotes of a credential_process's output, which has the keys in it.
func withoutOutput(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return errors.New("the profile's credential_process failed")
	}
	return err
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
