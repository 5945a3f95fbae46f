// Package table keeps Kafka topics as local key-value views, as Kafka Streams' GlobalKTable does:
// every process reads all partitions, with no consumer group, into a store on its own disk.
package table

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"trino2es/internal/credentials"
	"trino2es/internal/registry"
)

// Views holds a process's views, each from its first use until Close.
type Views struct {
	// TransactionWait is how long Open waits for an open transaction to end. Set it before the first Open.
	TransactionWait time.Duration

	dataDir string
	logger  *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	open map[viewKey]*View
}

// viewKey keeps a connection from reading what another's credentials fetched.
type viewKey struct {
	topic, cluster            string
	mechanism, user, password string
	tls                       bool
	certificate               string
	maxBytes                  int64
	oauth                     credentials.OAuth
	extensions                string
	aws                       credentials.AWS
	registry                  registry.Connection
	binaryKeys                bool
}

const (
	// briefTransactionWait outlasts the one minute after which Kafka, by default, aborts a transaction.
	briefTransactionWait = 90 * time.Second
	// LongestTransactionWait outlasts the 15 minutes that a broker, by default, lets a producer ask for.
	LongestTransactionWait = 16 * time.Minute
)

// NewViews touches neither disk nor network.
func NewViews(dataDir string, logger *slog.Logger) *Views {
	ctx, cancel := context.WithCancel(context.Background())
	return &Views{
		TransactionWait: briefTransactionWait,
		dataDir:         dataDir,
		logger:          logger,
		ctx:             ctx,
		cancel:          cancel,
		open:            map[viewKey]*View{},
	}
}

// Open returns the view of a topic once it is at least as new as the topic was at the call.
// The view goes on following the topic afterwards. If ctx ends first, it goes on catching up all the same.
func (vs *Views) Open(ctx context.Context, conn Connection, topic string) (*View, error) {
	return vs.await(ctx, conn, topic, false)
}

// Status reads all that can be read of a topic, counts the keys and reclaims space if that is due.
func (vs *Views) Status(ctx context.Context, conn Connection, topic string) (Status, error) {
	v, err := vs.await(ctx, conn, topic, true)
	if err != nil {
		return Status{}, err
	}
	status := *v.status.Load()
	status.Copies = copiesIn(v.dir)
	return status, nil
}

// Close ends every view.
func (vs *Views) Close() {
	vs.mu.Lock()
	vs.cancel()
	vs.mu.Unlock()
	vs.running.Wait()
}

func (vs *Views) await(ctx context.Context, conn Connection, topic string, statusOnly bool) (*View, error) {
	for {
		v, err := vs.view(conn, topic)
		if err != nil {
			return nil, err
		}
		switch err := v.await(ctx, statusOnly); {
		case err == nil:
			return v, nil
		case !errors.Is(err, errEndedBefore):
			return nil, err
		}
	}
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkTopic(conn Connection, name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return conn.explain(kerr.InvalidTopicException, name)
	}
	return nil
}

func (vs *Views) dirOf(conn Connection, topic string) string {
	source := conn.cluster()
	if conn.decodesKeys() { // decoded keys differ from the topic's, so they need a store of their own
		source += " " + conn.Registry.URL
	}
	cluster := sha256.Sum256([]byte(source))
	return filepath.Join(vs.dataDir, "tables", fmt.Sprintf("%x", cluster[:6]), topic)
}

func (vs *Views) view(conn Connection, name string) (*View, error) {
	if err := checkTopic(conn, name); err != nil {
		return nil, err
	}
	key := viewKey{
		name, conn.cluster(), conn.Mechanism, conn.User, conn.Password, conn.TLS != nil, conn.certificate(), conn.MaxBytes,
		conn.OAuth, fmt.Sprint(conn.Extensions), conn.AWS, conn.Registry, conn.Registry.URL != "" && conn.BinaryKeys,
	}
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.ctx.Err() != nil {
		return nil, errClosed
	}
	if v := vs.open[key]; v != nil {
		return v, nil
	}
	var schemas *registry.Registry
	if conn.Registry.URL != "" {
		var err error
		if schemas, err = registry.Open(conn.Registry); err != nil {
			return nil, err
		}
	}
	client, err := conn.client()
	if err != nil {
		return nil, err
	}
	v := &View{
		topic:           &topic{name: name, conn: conn, client: client},
		registry:        schemas,
		transactionWait: vs.TransactionWait,
		dir:             vs.dirOf(conn, name),
		logger:          vs.logger.With("topic", name),
		requests:        make(chan *request),
		done:            make(chan struct{}),
		uncounted:       true,
	}
	v.setFailure(fmt.Errorf("the view of topic %q has not caught up yet", name))
	v.status.Store(&Status{Topic: name})
	vs.open[key] = v
	vs.running.Go(func() {
		v.end(v.follow(vs.ctx))
		// The next Open starts afresh, since a person may have cured the fault by then.
		vs.mu.Lock()
		delete(vs.open, key)
		vs.mu.Unlock()
		close(v.done)
	})
	return v, nil
}
