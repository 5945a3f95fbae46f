package host

import (
	"context"
	"net"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// keyUse is how long an API key is used before its file is read again.
const keyUse = time.Second

// followRotation makes a client read its API key and its certificates again, so that rotating one needs no restart.
// While a file cannot be read, as in the middle of a rotation, what it held before is used.
func followRotation(options *client.Options, apiKey string) {
	if apiKey != "" {
		key := &rotatingKey{value: apiKey, read: time.Now()}
		options.Credentials = client.NewAPIKeyDynamicCredentials(key.current)
	}
	if connection := &options.ConnectionOptions; connection.TLS != nil {
		certificates := &rotatingTLS{TransportCredentials: credentials.NewTLS(connection.TLS)}
		certificates.last = certificates.TransportCredentials
		connection.DialOptions = append(connection.DialOptions, grpc.WithTransportCredentials(certificates))
	}
}

type rotatingKey struct {
	mu    sync.Mutex
	value string
	read  time.Time
}

func (k *rotatingKey) current(context.Context) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.read) >= keyUse {
		k.read = time.Now()
		if _, key, err := clientOptions(); err == nil && key != "" {
			k.value = key
		}
	}
	return k.value, nil
}

// rotatingTLS reads the client's certificate and the server's CA for each new connection.
type rotatingTLS struct {
	credentials.TransportCredentials

	mu   sync.Mutex
	last credentials.TransportCredentials
}

func (t *rotatingTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return t.current().ClientHandshake(ctx, authority, conn)
}

// Clone is the same value, as nothing changes it but its files.
func (t *rotatingTLS) Clone() credentials.TransportCredentials { return t }

func (t *rotatingTLS) current() credentials.TransportCredentials {
	t.mu.Lock()
	defer t.mu.Unlock()
	if options, _, err := clientOptions(); err == nil && options.ConnectionOptions.TLS != nil {
		t.last = credentials.NewTLS(options.ConnectionOptions.TLS)
	}
	return t.last
}
