// Package credentials gets the short-lived credentials of single sign-on and of AWS, and renews them.
// Each step of a run opens its own connections, so credentials are cached for the whole process.
package credentials

import (
	"context"
	"sync"
	"time"

	"trino2es/internal/fault"
)

const (
	// fetchTimeout bounds one request for credentials, which holds up every request that needs them.
	fetchTimeout = 30 * time.Second
	// longestUse is how long credentials are kept before renewal, at most, and so how long a revoked token can fail runs.
	longestUse = 15 * time.Minute
	// undatedUse is for credentials that do not say when they expire, such as keys in a file that may be rotated.
	undatedUse = 30 * time.Second
)

// cache keeps credentials of type V for each source K.
type cache[K comparable, V any] struct{ entries sync.Map }

type entry[V any] struct {
	mu    sync.Mutex
	value V
	// until is when the value is renewed, and expires when it can no longer be used.
	until, expires time.Time
}

// get renews credentials halfway through their life, so that none expires on its way to a server.
func (c *cache[K, V]) get(ctx context.Context, source K, fetch func(context.Context) (V, time.Time, error)) (V, error) {
	stored, _ := c.entries.LoadOrStore(source, new(entry[V]))
	e := stored.(*entry[V])
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.until) {
		return e.value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	value, expires, err := fetch(ctx)
	if err != nil && time.Until(e.expires) > fetchTimeout {
		e.until = time.Now().Add(fetchTimeout) // the old value outlasts a short outage
		return e.value, nil
	}
	if err != nil {
		return value, fault.Elsewhere(err)
	}
	use := undatedUse
	if !expires.IsZero() {
		use = min(time.Until(expires)/2, longestUse)
	}
	e.value = value
	// Round drops the monotonic clock, which stands still while a machine sleeps.
	e.until = time.Now().Add(use).Round(0)
	e.expires = expires.Round(0)
	return value, nil
}
