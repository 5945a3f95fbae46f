package e2e

import (
	"strings"
	"sync"
	"sync/atomic"
)

// gate stops a run at a known point, so that a test can act there without racing it.
type gate struct {
	mu      sync.Mutex
	waiting atomic.Int32
	open    chan struct{}
}

// Hold keeps back the requests that match until Release. matches is called for one at a time.
// A request whose sender gives up meanwhile never reaches the server.
func (p *httpProxy) Hold(matches func(*proxyRequest) bool) *gate {
	g := &gate{open: make(chan struct{})}
	p.Intercept(func(r *proxyRequest) *proxyReply {
		g.mu.Lock()
		held := matches(r)
		g.mu.Unlock()
		if !held {
			return nil
		}
		g.waiting.Add(1)
		select {
		case <-g.open:
			return nil
		case <-r.Ctx.Done():
			return resetConnection
		}
	})
	return g
}

// Await waits until a gate holds a request of the run that a command started.
func (p *process) Await(g *gate) {
	p.env.t.Helper()
	p.env.Eventually("the run to reach the gate", func() bool {
		if g.waiting.Load() == 0 && p.Exited() {
			p.env.t.Fatal("the command ended before it reached the gate")
		}
		return g.waiting.Load() > 0
	})
}

func (g *gate) Release() { close(g.open) }

// bulksAfter matches the bulk requests that follow the first so many documents.
func bulksAfter(documents int) func(*proxyRequest) bool {
	return func(r *proxyRequest) bool {
		if !r.IsBulk() || documents <= 0 {
			return r.IsBulk()
		}
		documents -= len(r.IDs)
		return false
	}
}

// FailWhen resets the requests that match. matches is called for one at a time.
func (p *httpProxy) FailWhen(matches func(*proxyRequest) bool) {
	var mu sync.Mutex
	p.Intercept(func(r *proxyRequest) *proxyReply {
		mu.Lock()
		defer mu.Unlock()
		if matches(r) {
			return resetConnection
		}
		return nil
	})
}

// ReadsRows reports whether the request belongs to a query that fetches rows rather than sums.
func (r proxyRecord) ReadsRows() bool { return strings.Contains(r.SQL, "ORDER BY k") }

// TakeQueries returns the statements since the last Take, and those of them that fetch rows.
func (p *httpProxy) TakeQueries() (all, reads []string) {
	for _, r := range p.Take() {
		if r.StartsQuery() {
			if all = append(all, r.SQL); r.ReadsRows() {
				reads = append(reads, r.SQL)
			}
		}
	}
	return all, reads
}

// TakeIDs returns the ids in the bulk requests since the last Take.
func (p *httpProxy) TakeIDs() (ids []string) {
	for _, r := range p.Take() {
		ids = append(ids, r.IDs...)
	}
	return ids
}
