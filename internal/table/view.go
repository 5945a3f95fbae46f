package table

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"trino2es/internal/fault"
	"trino2es/internal/registry"
)

// View is the latest committed value of each key of a topic.
type View struct {
	topic           *topic
	registry        *registry.Registry // nil without one
	transactionWait time.Duration
	dir             string
	logger          *slog.Logger
	requests        chan *request
	done            chan struct{} // closed when the view has ended; failure then says why

	// swap is held to replace or close the store's files, and shared by readers.
	swap    sync.RWMutex
	store   *store
	failure atomic.Pointer[error] // nil while the view may be read
	damaged atomic.Bool
	status  atomic.Pointer[Status]

	// The rest belongs to the goroutine that follows the topic.
	generation   int // counts the times that the store was emptied
	settings     settings
	refreshedAt  time.Time
	keyCounts    keyCounts
	uncounted    bool // the store has changed since its keys were counted
	reclaimAbove int64
}

// request is a caller waiting for the view to be as new as the topic.
type request struct {
	ctx context.Context
	// statusOnly wants fresh counts, and does not wait for an open transaction.
	statusOnly bool
	reply      chan error

	target     layout
	generation int
	since      time.Time // when target was taken
}

const (
	followEvery = 2 * time.Second
	waitEvery   = 200 * time.Millisecond
)

var (
	errClosed = errors.New("the Kafka views have been closed")
	// errEndedBefore says that the view had ended before the call. Its fault may be over, so Views opens a new one.
	errEndedBefore = errors.New("the view has ended")
)

// Get returns the value of key. It fails, rather than say that a key is absent, while the view is
// being rebuilt or has lost its broker.
func (v *View) Get(key []byte) (value []byte, found bool, err error) {
	v.swap.RLock()
	defer v.swap.RUnlock()
	if failure := v.failure.Load(); failure != nil {
		return nil, false, *failure
	}
	if value, found, err = v.store.find(key); err != nil {
		return nil, false, v.storeFailed(err)
	}
	return value, found, nil
}

// Each visits the keys of one moment in byte order. Key and value are valid only during the call.
func (v *View) Each(visit func(key, value []byte) error) error {
	v.swap.RLock()
	defer v.swap.RUnlock()
	if failure := v.failure.Load(); failure != nil {
		return *failure
	}
	var stopped error
	err := v.store.each(func(key []byte, e entry) error {
		if !e.tombstone {
			stopped = visit(key, e.value)
		}
		return stopped
	})
	if err != nil && stopped == nil {
		return v.storeFailed(err)
	}
	return err
}

// Warnings says what is wrong with the topic as a table.
func (v *View) Warnings() []string { return slices.Clone(v.status.Load().Warnings) }

func (v *View) setFailure(err error) {
	if err == nil {
		v.failure.Store(nil)
	} else {
		v.failure.Store(&err)
	}
}

func (v *View) await(ctx context.Context, statusOnly bool) error {
	r := &request{ctx: ctx, statusOnly: statusOnly, reply: make(chan error, 1)}
	for requests := v.requests; ; {
		select {
		case requests <- r:
			requests = nil
		case err := <-r.reply:
			return err
		case <-v.done:
			if requests != nil {
				return errEndedBefore
			}
			return *v.failure.Load()
		case <-ctx.Done():
			return fmt.Errorf("waiting for the view of topic %q to catch up: %w", v.topic.name, context.Cause(ctx))
		}
	}
}

// follow keeps the view current until ctx ends, when it returns errClosed, or until a permanent error.
func (v *View) follow(ctx context.Context) error {
	var waiting []*request
	for {
		interval := followEvery
		if len(waiting) > 0 {
			interval = waitEvery
		}
		select {
		case <-ctx.Done():
			return errClosed
		case r := <-v.requests:
			waiting = append(waiting, r)
		case <-time.After(interval):
		}
		// Gather every waiting request, so that one catch-up answers them all.
		for more := true; more; {
			select {
			case r := <-v.requests:
				waiting = append(waiting, r)
			default:
				more = false
			}
		}
		l, err := v.catchUp(ctx)
		asked := slices.ContainsFunc(waiting, func(r *request) bool { return r.statusOnly })
		if err == nil && v.uncounted && (asked || len(waiting) == 0 && time.Now().After(v.keyCounts.due)) {
			err = v.tidy(ctx)
			v.publish(l)
		}
		if ctx.Err() != nil {
			return errClosed
		}
		if err != nil && len(waiting) == 0 && v.failure.Load() == nil {
			v.logger.Warn("the view has stopped following its topic", "error", err)
		}
		if fault.IsPermanent(err) {
			return err
		}
		v.setFailure(err)
		waiting = slices.DeleteFunc(waiting, func(r *request) bool { return v.answer(r, l, err) })
	}
}

// answer replies to r unless it has to go on waiting for a transaction to end.
func (v *View) answer(r *request, l layout, err error) (answered bool) {
	if err == nil && !r.statusOnly && r.ctx.Err() == nil {
		first := r.since.IsZero()
		if first || r.generation != v.generation {
			r.target = l
			r.generation = v.generation
			r.since = time.Now()
		}
		if blocked := v.behind(r.target); blocked >= 0 {
			if first {
				v.logger.Info("waiting for an open transaction", "partition", blocked)
			}
			if time.Since(r.since) < v.transactionWait {
				return false
			}
			err = fmt.Errorf("a transaction has been open for over %s in topic %q, partition %d, and hides the records after it; "+
				"end it in its producer, or find it with kafka-transactions.sh", v.transactionWait, v.topic.name, blocked)
		}
	} else if err == nil {
		err = r.ctx.Err()
	}
	r.reply <- err
	return true
}

// end releases the store and the connections, and leaves cause for every later call.
func (v *View) end(cause error) {
	v.setFailure(cause)
	v.topic.client.Close()
	v.swap.Lock()
	defer v.swap.Unlock()
	if v.store != nil {
		if err := v.store.close(); err != nil {
			v.logger.Warn("closing the view", "error", err)
		}
	}
}
