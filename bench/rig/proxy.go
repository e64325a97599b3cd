package rig

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"limbic/protocol/identity"
	"limbic/protocol/link"
)

const (
	maxInFlight = 4096 // packets or reads, each way on each flow
	maxPacket   = 64 << 10
)

// Proxy stands for the network between a limb and its relay, on loopback. It
// passes the transport of one route only, so the limb has no other.
type Proxy struct {
	Addr string

	target   string
	listener interface{ Close() error }
	delay    atomic.Int64
	workers  sync.WaitGroup

	mu      sync.Mutex
	flows   context.Context // ends when the present flows are cut
	cut     context.CancelFunc
	rewrite func([]byte) []byte
}

// NewProxy passes UDP to target or, for the route relay-ws, TCP.
func NewProxy(route link.Route, target string) (*Proxy, error) {
	p := &Proxy{target: target}
	p.flows, p.cut = context.WithCancel(context.Background())
	loopback := net.IPv4(127, 0, 0, 1)
	if route == link.RelayWS {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
		if err != nil {
			return nil, err
		}
		p.Addr, p.listener = l.Addr().String(), l
		p.workers.Go(func() { p.serveTCP(l) })
		return p, nil
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback})
	if err != nil {
		return nil, err
	}
	p.Addr, p.listener = socket.LocalAddr().String(), socket
	p.workers.Go(func() { p.serveUDP(socket) })
	return p, nil
}

// Divert makes a ticket lead to its relay through a new proxy. The brain's own path stays as it is.
func Divert(ticket *identity.Ticket, route link.Route) (*Proxy, error) {
	for _, url := range ticket.Routes {
		if relay, ok := strings.CutPrefix(url, "ws://"); ok {
			p, err := NewProxy(route, relay)
			if err == nil {
				ticket.Routes = []string{"ws://" + p.Addr}
			}
			return p, err
		}
	}
	return nil, errors.New("the ticket names no relay")
}

// SetRoundTrip holds everything from now on for half of d each way.
func (p *Proxy) SetRoundTrip(d time.Duration) { p.delay.Store(int64(d / 2)) }

// Rewrite cuts the present flows. In later ones it changes each packet or read
// on its way to the target, unless rewrite is nil.
func (p *Proxy) Rewrite(rewrite func([]byte) []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flows.Err() == nil {
		p.cut()
		p.flows, p.cut = context.WithCancel(context.Background())
		p.rewrite = rewrite
	}
}

// Close cuts every flow and waits.
func (p *Proxy) Close() error {
	err := p.listener.Close()
	p.mu.Lock()
	p.cut()
	p.mu.Unlock()
	p.workers.Wait()
	return err
}

// A flow is one client's traffic.
type flow struct {
	ctx       context.Context
	end       context.CancelFunc
	toTarget  func([]byte)
	rewriting func([]byte) []byte
}

// open dials the target for a client, to whom reply writes.
func (p *Proxy) open(network string, reply func([]byte) (int, error)) (*flow, error) {
	target, err := net.Dial(network, p.target)
	if err != nil {
		return nil, err
	}
	f := &flow{}
	p.mu.Lock()
	f.ctx, f.end = context.WithCancel(p.flows)
	f.rewriting = p.rewrite
	p.mu.Unlock()
	context.AfterFunc(f.ctx, func() { _ = target.Close() })
	f.toTarget = p.line(f, target.Write)
	toClient := p.line(f, reply)
	p.workers.Go(func() { pump(target, toClient) })
	return f, nil
}

func (f *flow) send(data []byte) {
	if f.rewriting != nil && data != nil {
		data = f.rewriting(data)
	}
	f.toTarget(data)
}

// line returns a function whose argument is written after the delay, in order. A nil ends the flow.
func (p *Proxy) line(f *flow, write func([]byte) (int, error)) func([]byte) {
	type packet struct {
		data []byte
		due  time.Time
	}
	queue := make(chan packet, maxInFlight)
	p.workers.Go(func() {
		defer f.end()
		for {
			select {
			case next := <-queue:
				time.Sleep(time.Until(next.due))
				if next.data == nil {
					return
				}
				if _, err := write(next.data); err != nil {
					return
				}
			case <-f.ctx.Done():
				return
			}
		}
	})
	return func(data []byte) {
		select {
		case queue <- packet{bytes.Clone(data), time.Now().Add(time.Duration(p.delay.Load()))}:
		case <-f.ctx.Done():
		}
	}
}

// pump sends all that conn gives, and then nil.
func pump(conn net.Conn, send func([]byte)) {
	for buffer := make([]byte, maxPacket); ; {
		n, err := conn.Read(buffer)
		if err != nil {
			send(nil)
			return
		}
		send(buffer[:n])
	}
}

func (p *Proxy) serveTCP(l net.Listener) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		f, err := p.open("tcp", client.Write)
		if err != nil {
			_ = client.Close()
			continue
		}
		context.AfterFunc(f.ctx, func() { _ = client.Close() })
		p.workers.Go(func() { pump(client, f.send) })
	}
}

func (p *Proxy) serveUDP(socket *net.UDPConn) {
	flows := map[netip.AddrPort]*flow{}
	for buffer := make([]byte, maxPacket); ; {
		n, client, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		f := flows[client]
		if f == nil || f.ctx.Err() != nil {
			if f, err = p.open("udp", func(data []byte) (int, error) { return socket.WriteToUDPAddrPort(data, client) }); err != nil {
				continue
			}
			flows[client] = f
		}
		f.send(buffer[:n])
	}
}
