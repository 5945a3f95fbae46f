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
	// longestUse is how long revoked credentials can fail runs.
	longestUse = 15 * time.Minute
	// tokenMargin is how long before its end a token is renewed, and so how long an outage of its provider may last.
	tokenMargin = 10 * time.Minute
	// undatedUse is for credentials that do not say when they expire, such as keys in a file that may be rotated.
	undatedUse = 30 * time.Second
)

// cache keeps credentials of type V for each source K.
type cache[K comparable, V any] struct {
	// use says how long credentials are used that expire at some time, which is zero if they do not say.
	// It ends well before that time, so that none expires on its way to a server.
	use     func(expires time.Time) time.Duration
	entries sync.Map
}

// keyUse is short, as AWS's keys cost nothing to get.
func keyUse(expires time.Time) time.Duration {
	if expires.IsZero() {
		return undatedUse
	}
	return min(time.Until(expires)/2, longestUse)
}

// tokenUse is most of a token's life, as identity providers meter tokens.
func tokenUse(expires time.Time) time.Duration {
	if expires.IsZero() {
		return longestUse
	}
	life := time.Until(expires)
	return max(life/2, life-tokenMargin)
}

type entry[V any] struct {
	mu    sync.Mutex
	value V
	// until is when the value is renewed, and expires when it can no longer be used.
	fetched, until, expires time.Time
}

// get renews credentials when their use is over.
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
	e.value = value
	// Round drops the monotonic clock, which stands still while a machine sleeps.
	e.fetched = time.Now().Round(0)
	e.until = e.fetched.Add(c.use(expires))
	e.expires = expires.Round(0)
	return value, nil
}

// discard has the next get renew credentials that a server has refused, and reports whether it will. New ones stay:
// their successors would most likely be refused too, and each may be paid for.
func (c *cache[K, V]) discard(source K) bool {
	stored, ok := c.entries.Load(source)
	if !ok {
		return false
	}
	e := stored.(*entry[V])
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.fetched) < longestUse {
		return false
	}
	e.until = time.Time{}
	return true
}
