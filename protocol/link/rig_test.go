package link_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/relay/forward"
)

const (
	anyPort  = "127.0.0.1:0"
	patience = 30 * time.Second // a test that waits this long has hung
)

var allRoutes = []link.Route{link.Local, link.QUIC, link.RelayQUIC, link.RelayWS}

// must is for set-up, where an error is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func await[T any](t testing.TB, what string, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatalf("still waiting for %s", what)
		panic("unreachable")
	}
}

// wiretap stands in front of a server, on one port for UDP and TCP. It records
// what passes, and can drop it.
type wiretap struct {
	addr    string
	target  atomic.Pointer[netip.AddrPort]
	dropUDP atomic.Bool
	dropTCP atomic.Bool
	largest atomic.Int64 // datagram

	mu   sync.Mutex
	seen bytes.Buffer
}

func newWiretap(t testing.TB) *wiretap {
	tcp := must(net.Listen("tcp", anyPort))
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(tcp.Addr().(*net.TCPAddr).AddrPort()))
	if err != nil {
		_ = tcp.Close()
		return newWiretap(t)
	}
	w := &wiretap{addr: tcp.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	own := func(c io.Closer) { context.AfterFunc(ctx, func() { _ = c.Close() }) }
	own(tcp)
	own(udp)
	go func() {
		for {
			client, err := tcp.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", w.target.Load().String())
			if err != nil {
				_ = client.Close()
				continue
			}
			own(client)
			go w.copy(client, server)
			go w.copy(server, client)
		}
	}()
	go func() {
		mappings := map[netip.AddrPort]*net.UDPConn{}
		w.eachDatagram(udp, func(p []byte, client netip.AddrPort) {
			if mappings[client] == nil {
				out := must(net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(anyPort))))
				own(out)
				mappings[client] = out
				go w.eachDatagram(out, func(p []byte, _ netip.AddrPort) { _, _ = udp.WriteToUDPAddrPort(p, client) })
			}
			_, _ = mappings[client].WriteToUDPAddrPort(p, *w.target.Load())
		})
	}()
	return w
}

func (w *wiretap) record(p []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen.Write(p)
}

func (w *wiretap) eachDatagram(from *net.UDPConn, pass func([]byte, netip.AddrPort)) {
	_ = from.SetReadBuffer(4 << 20)
	for buf := make([]byte, 1<<16); ; {
		n, addr, err := from.ReadFromUDPAddrPort(buf)
		if err != nil {
			return
		}
		if !w.dropUDP.Load() {
			w.largest.Store(max(w.largest.Load(), int64(n)))
			w.record(buf[:n])
			pass(buf[:n], addr)
		}
	}
}

func (w *wiretap) copy(to, from net.Conn) {
	for buf := make([]byte, 1<<16); ; {
		n, err := from.Read(buf)
		if !w.dropTCP.Load() {
			w.record(buf[:n])
			_, _ = to.Write(buf[:n])
		}
		if err != nil {
			if !w.dropTCP.Load() {
				_ = to.Close()
			}
			return
		}
	}
}

func (w *wiretap) dropAll(drop bool) {
	w.dropUDP.Store(drop)
	w.dropTCP.Store(drop)
}

func (w *wiretap) capture() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	return bytes.Clone(w.seen.Bytes())
}

// rig is a brain that a limb can reach by one route, always through a wiretap.
type rig struct {
	t                           testing.TB
	route                       link.Route
	brainKey, limbKey, relayKey *identity.Key
	tap                         *wiretap
	relay                       *forward.Relay
	brain                       *link.Listener
	routes                      []string
}

func newRig(t testing.TB, route link.Route) *rig {
	r := &rig{t: t, route: route, brainKey: identity.NewKey(), limbKey: identity.NewKey(), relayKey: identity.NewKey(), tap: newWiretap(t)}
	r.tap.dropUDP.Store(route == link.RelayWS)
	if route != link.QUIC {
		r.startRelay()
	}
	r.startBrain()
	return r
}

func (r *rig) startRelay() {
	relay := must(forward.Start(forward.Config{Key: r.relayKey, Listen: anyPort, Public: r.tap.addr}))
	r.t.Cleanup(func() { _ = relay.Close() })
	r.relay = relay
	r.tap.target.Store(new(relay.Addr()))
}

func (r *rig) startBrain() {
	if r.route != link.QUIC {
		r.brain = listen(r.t, link.ListenConfig{Key: r.brainKey, Relay: r.relay.Link()})
		r.routes = r.brain.Routes()
		return
	}
	r.brain = listen(r.t, link.ListenConfig{Key: r.brainKey, Addr: anyPort})
	r.tap.target.Store(new(netip.MustParseAddrPort(r.brain.Routes()[0][len("quic://"):])))
	r.routes = []string{"quic://" + r.tap.addr}
}

func listen(t testing.TB, c link.ListenConfig) *link.Listener {
	l := must(link.Listen(t.Context(), c))
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// connect returns both ends of a link on the rig's route.
func (r *rig) connect() (limb, brain link.Link) {
	limb = must(link.DialOnly(r.t.Context(), r.route, r.limbKey, r.brainKey.Public(), r.routes))
	r.t.Cleanup(func() { _ = limb.Close("") })
	return limb, r.accept()
}

func (r *rig) accept() link.Link {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	return must(r.brain.Accept(ctx))
}

func pipe(t testing.TB) (limb, brain link.Link) {
	limb, brain = link.Pipe(identity.NewKey().Public(), identity.NewKey().Public())
	t.Cleanup(func() { _ = limb.Close("") })
	return limb, brain
}

// echo answers each stream of l with what it reads there.
func echo(l link.Link) {
	for {
		s, err := l.Accept(context.Background())
		if err != nil {
			return
		}
		go func() {
			request, _ := io.ReadAll(s)
			_, _ = s.Write(request)
			_ = s.Close()
		}()
	}
}

func call(ctx context.Context, l link.Link, request []byte) ([]byte, error) {
	s, err := l.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }()
	if _, err := s.Write(request); err != nil {
		return nil, err
	}
	if err := s.CloseWrite(); err != nil {
		return nil, err
	}
	return io.ReadAll(s)
}

func checkEcho(t testing.TB, l link.Link, request []byte) {
	t.Helper()
	if got, err := call(t.Context(), l, request); err != nil || !bytes.Equal(got, request) {
		t.Errorf("sent %d bytes and got back %d that differ, with error %v", len(request), len(got), err)
	}
}
