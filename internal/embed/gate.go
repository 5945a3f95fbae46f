package embed

import (
	"context"
	"sync"
	"time"
)

// gates has a gate for each server. Each step of a run opens a client of its own, so they are kept for the whole process.
var gates sync.Map

// gate bounds the requests in flight to one server, and holds them all back while it has asked for a pause.
type gate struct {
	slots chan struct{}

	mu      sync.Mutex
	opensAt time.Time
}

func gateTo(conn Connection) *gate {
	type key struct {
		url      string
		requests int
	}
	g, _ := gates.LoadOrStore(key{conn.URL, conn.MaxRequests}, &gate{slots: make(chan struct{}, conn.MaxRequests)})
	return g.(*gate)
}

// enter waits for a slot, which leave gives back.
func (g *gate) enter(ctx context.Context) error {
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g *gate) leave() { <-g.slots }

func (g *gate) pause(length time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if end := time.Now().Add(length); end.After(g.opensAt) {
		g.opensAt = end
	}
}

func (g *gate) pauseLeft() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Until(g.opensAt)
}

// awaitOpen returns when no pause is left. Another request may make the pause longer meanwhile.
func (g *gate) awaitOpen(ctx context.Context) error {
	for left := g.pauseLeft(); left > 0; left = g.pauseLeft() {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
