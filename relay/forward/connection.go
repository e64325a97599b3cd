package forward

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// gatedListener hangs up on a connection that is over its address's quota,
// before it has cost a goroutine or a buffer.
type gatedListener struct {
	net.Listener
	relay *Relay
}

// connection is a TCP connection that holds a pass until it is closed.
type connection struct {
	net.Conn
	pass
	relay *Relay
	from  netip.Addr
	left  sync.Once
}

func (l gatedListener) Accept() (net.Conn, error) {
	for r := l.relay; ; {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		from := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
		r.mu.Lock()
		p, why := r.tcpGate.enter(r.tcpGate.source(from), MaxConnections, time.Now())
		if why != "" {
			r.note(why, from)
		}
		r.mu.Unlock()
		if why == "" {
			return &connection{Conn: conn, pass: p, relay: r, from: from}, nil
		}
		_ = conn.Close()
	}
}

// established ends the connection's time as an unfinished handshake.
func (c *connection) established() {
	c.relay.mu.Lock()
	defer c.relay.mu.Unlock()
	c.finish()
}

func (c *connection) Close() error {
	c.left.Do(func() {
		c.relay.mu.Lock()
		defer c.relay.mu.Unlock()
		c.leave()
	})
	return c.Conn.Close()
}

type connectionKey struct{}

func withConnection(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, c)
}

func connectionOf(req *http.Request) *connection {
	return req.Context().Value(connectionKey{}).(*connection)
}
