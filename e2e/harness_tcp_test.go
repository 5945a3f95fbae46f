package e2e

import (
	"io"
	"net"
	"sync"

	"github.com/stretchr/testify/require"
)

// tcpProxy passes bytes on until it is cut.
type tcpProxy struct {
	mu     sync.Mutex
	target string
	cut    bool
	conns  []net.Conn
}

// ProxyTemporal sends the processes that start from now on to Temporal through a proxy.
func (e *env) ProxyTemporal() *tcpProxy { return e.ProxyTCP("TEMPORAL_ADDRESS", temporalAddress) }

// ProxyTCP sets a variable to the address of a new proxy for target.
func (e *env) ProxyTCP(variable, target string) *tcpProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(e.t, err)
	p := &tcpProxy{target: target}
	e.t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(conn)
		}
	}()
	e.Setenv(variable, listener.Addr().String())
	return p
}

func (p *tcpProxy) relay(near net.Conn) {
	defer near.Close()
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	p.mu.Lock()
	cut := p.cut
	p.conns = append(p.conns, near)
	p.mu.Unlock()
	if cut {
		return
	}
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// Cut closes the open connections, and new ones until Restore.
func (p *tcpProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.cut, p.conns = true, nil
}

func (p *tcpProxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
}

// Redirect closes the open connections, and sends new ones to another server.
func (p *tcpProxy) Redirect(target string) {
	p.Cut()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target, p.cut = target, false
}
