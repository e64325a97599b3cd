// Package egress is an HTTP proxy that connects only to the hosts on a list, and counts what it is asked for.
//
// It looks names up itself, and judges the address at the moment of connecting, so
// a name cannot lead to a private address that is not listed too. It does not
// look inside a tunnel. Who can reach the proxy is for its caller to arrange.
package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"limbic/protocol/reach"
)

// MaxConnections is how many connections a proxy serves at a time; more wait.
const MaxConnections = 1024

const (
	dialWithin   = 15 * time.Second
	headerWithin = 30 * time.Second
	idleFor      = time.Minute // a connection between two requests
	maxHeader    = 256 << 10
)

// RefusalHeader marks the proxy's own refusal, and holds the HOST:PORT that was refused.
const RefusalHeader = "Limbic-Refused"

// Proxy serves CONNECT, and requests for http URLs.
type Proxy struct {
	tally
	list      reach.List
	transport *http.Transport
	lent      sync.Map // the netip.AddrPort of each Lend
}

// New returns a proxy that allows what is on the list.
func New(list reach.List) *Proxy {
	p := &Proxy{list: list}
	p.transport = &http.Transport{DialContext: p.dial, DisableCompression: true, IdleConnTimeout: idleFor, MaxIdleConns: 64, MaxIdleConnsPerHost: 6, MaxResponseHeaderBytes: maxHeader}
	return p
}

// Lend allows one more address until undo is called.
func (p *Proxy) Lend(addr netip.AddrPort) (undo func()) {
	p.lent.Store(addr, nil)
	return func() { p.lent.Delete(addr) }
}

// Serve answers on listener, which it owns, until that fails or ctx ends, and then cuts every
// connection. Requests that are not for a proxy go to other, unless that is nil.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener, other http.Handler) error {
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.RWMutex // read-locked by each handler, since Close does not wait for them
	server := &http.Server{
		ReadHeaderTimeout: headerWithin, IdleTimeout: idleFor, MaxHeaderBytes: maxHeader,
		ErrorLog:    slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		BaseContext: func(net.Listener) context.Context { return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serving.RLock()
			defer serving.RUnlock()
			switch {
			case ctx.Err() != nil:
				panic(http.ErrAbortHandler)
			case r.Method == http.MethodConnect || r.URL.Scheme == "http":
				p.pass(ctx, w, r)
			case other != nil && !r.URL.IsAbs():
				other.ServeHTTP(w, r)
			default:
				http.Error(w, "This is a proxy. It takes CONNECT, and requests for http URLs.", http.StatusBadRequest)
			}
		}),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(netutil.LimitListener(listener, MaxConnections))
	cancel()
	serving.Lock()
	defer serving.Unlock()
	p.transport.CloseIdleConnections()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// pass serves one request. A tunnel lasts until ctx ends, since the request's own context ends when the client half closes.
func (p *Proxy) pass(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	host := r.URL.Hostname()
	port, ok := reach.ParsePort(cmp.Or(r.URL.Port(), "80"))
	addr, err := netip.ParseAddr(host)
	literal := err == nil && addr.Zone() == ""
	if literal {
		host = addr.Unmap().String()
	} else if ok {
		host, ok = reach.CleanName(ascii(host))
	}
	if !ok {
		p.count(Others, false)
		http.Error(w, "The proxy cannot read that host and port.", http.StatusBadRequest)
		return
	}
	target := net.JoinHostPort(host, strconv.Itoa(int(port)))
	failed := func(w http.ResponseWriter, _ *http.Request, err error) {
		why, refused := errors.AsType[refusal](err)
		if p.count(target, !refused); !refused {
			http.Error(w, fmt.Sprintf("%s is allowed, but the box's proxy cannot reach it: %v", target, err), http.StatusBadGateway)
			return
		}
		w.Header().Set(RefusalHeader, target)
		http.Error(w, why.Error(), http.StatusForbidden)
	}
	if !p.list.HasName(host, port) && (!literal || !p.hasAddr(netip.AddrPortFrom(addr.Unmap(), port))) {
		failed(w, r, refusal(fmt.Sprintf("This box may not reach %s. Its owner can start one with --allow %[1]s", target)))
		return
	}
	if r.Method != http.MethodConnect {
		(&httputil.ReverseProxy{
			Rewrite:   func(out *httputil.ProxyRequest) { out.Out.URL.Host, out.Out.URL.RawQuery = target, r.URL.RawQuery },
			Transport: p.transport, FlushInterval: -1, ErrorHandler: failed, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
			ModifyResponse: func(answer *http.Response) error {
				// A server that keeps the connection closes the request's body as it answers, and a transport
				// that is still reading that body then cuts the answer off.
				if p.count(target, true); r.ContentLength != 0 {
					answer.Header.Set("Connection", "close")
				}
				return nil
			},
		}).ServeHTTP(w, r)
		return
	}
	far, err := p.dial(ctx, "tcp", target)
	if err != nil {
		failed(w, r, err)
		return
	}
	p.count(target, true)
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = far.Close()
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // which needs no read
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	_, _ = far.Write(early) // Splice finds a connection that is broken
	reach.Splice(ctx, near, far)
}

// refusal is what the proxy's user is told.
type refusal string

func (r refusal) Error() string { return string(r) }

func (p *Proxy) hasAddr(to netip.AddrPort) bool {
	_, lent := p.lent.Load(to)
	return lent || p.list.HasAddr(to)
}

// dial is given only what the list names. It judges each address that this leads to.
func (p *Proxy) dial(ctx context.Context, network, target string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialWithin, Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil || p.hasAddr(to) {
			return err
		}
		if reach.Private(to.Addr()) {
			err = refusal(fmt.Sprintf("This box may not reach %s, which is at a private address or on the proxy's own machine. Its owner can start one that has that address too in --allow", target))
		}
		return err
	}}
	return dialer.DialContext(ctx, network, target)
}
