package rfb

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/coder/websocket"

	"limbic/drivers/pins"
	"limbic/protocol/wire"
)

const (
	firstPort   = 5900 // that of display 0
	maxDisplays = 100  // a number from here on is a port
)

type address struct {
	host, port string
	socket     *url.URL // of a WebSocket, or nil
}

// String leaves out a URL's path and query, which may hold a token.
func (a address) String() string { return net.JoinHostPort(a.host, a.port) }

// CheckAddr reports what is wrong with an address. It may be host, host:port, host:display
// for a number under 100, host::port, or a ws:// or wss:// URL.
func CheckAddr(addr string) error {
	_, err := parseAddr(addr)
	return err
}

// parseAddr never quotes the address, in case a password is in it.
func parseAddr(addr string) (address, error) {
	if regexp.MustCompile(`(?i)@|[?&#](vnc)?(password|passwd|pass|pwd)=`).MatchString(addr) {
		return address{}, wire.Errorf(wire.BadRequest, "a VNC address must not hold a password or a user").
			Then("give only the host, and put them in LIMBIC_VNC_PASSWORD and LIMBIC_VNC_USER")
	}
	bad := wire.Errorf(wire.BadRequest, "that is not the address of a VNC server").
		Then("give host, host:5901, host:1 for a display, or a ws:// or wss:// URL")
	var a address
	if u, err := url.Parse(addr); err == nil && (u.Scheme == "ws" || u.Scheme == "wss") && u.Hostname() != "" {
		a = address{u.Hostname(), cmp.Or(u.Port(), map[string]string{"ws": "80", "wss": "443"}[u.Scheme]), u}
	} else if ip, err := netip.ParseAddr(addr); err == nil {
		a = address{host: ip.String(), port: strconv.Itoa(firstPort)}
	} else {
		parts := regexp.MustCompile(`^(?:vnc://)?(?:\[([\w:.%]+)\]|(\w[\w.-]*))?(?:(::?)(\d{1,5}))?/?$`).FindStringSubmatch(addr)
		if parts == nil || parts[1]+parts[2]+parts[4] == "" {
			return a, bad
		}
		port, _ := strconv.Atoi(parts[4])
		if port < maxDisplays && parts[3] != "::" {
			port += firstPort
		}
		a = address{host: cmp.Or(parts[1], parts[2], "localhost"), port: strconv.Itoa(port)}
	}
	port, err := strconv.ParseUint(a.port, 10, 16)
	if err != nil || port == 0 {
		return a, bad
	}
	a.host = strings.ToLower(a.host)
	return a, nil
}

// pin is that of the VNC server itself. Behind one WebSocket port, the path and query choose among many.
func (a address) pin(stateDir string) (*pins.Pin, error) {
	service := "vnc " + a.port
	if a.socket != nil {
		service += a.socket.RequestURI()
	}
	return pins.Load(stateDir, a.host, service)
}

// link is a stream to a server.
type link struct {
	net.Conn
	tcp     net.Conn // beneath every layer; closing it ends them all without a wait
	private bool     // encrypted, or within this machine
	release func()   // frees what the layers hold, once tcp is closed
}

func (l *link) Close() error {
	_ = l.tcp.Close()
	l.release()
	return nil
}

func (a address) dial(ctx context.Context, stateDir string) (*link, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", a.String())
	if err != nil {
		return nil, err
	}
	l := &link{Conn: tcp, tcp: tcp, private: tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback(), release: func() {}}
	if a.socket != nil {
		if err := a.upgrade(ctx, l, stateDir); err != nil {
			_ = l.Close()
			return nil, err
		}
	}
	return l, nil
}

// upgrade opens the WebSocket on the link's own connection, so that no proxy or redirect leads elsewhere.
func (a address) upgrade(ctx context.Context, l *link, stateDir string) error {
	if a.socket.Scheme == "wss" {
		pin, err := pins.Load(stateDir, a.host, "wss "+a.port)
		if err != nil {
			return err
		}
		secured, err := pin.Secure(ctx, l.Conn)
		if err != nil {
			return err
		}
		l.Conn, l.private = secured, true
	}
	beneath := l.Conn
	reuse := func(context.Context, string, string) (net.Conn, error) { return beneath, nil }
	socket, response, err := websocket.Dial(ctx, a.socket.String(), &websocket.DialOptions{
		Subprotocols: []string{"binary"},
		HTTPClient: &http.Client{
			Transport:     &http.Transport{DialContext: reuse, DialTLSContext: reuse},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	if err != nil {
		answer := "no answer"
		if response != nil {
			answer = "the status " + strconv.Itoa(response.StatusCode)
		}
		return wire.Errorf(wire.NoDisplay, "the request for a WebSocket got %s", answer).
			Then("give the URL of the socket and not of the page; noVNC's usually ends in /websockify")
	}
	l.Conn = websocket.NetConn(context.Background(), socket, websocket.MessageBinary)
	l.release = func() { _ = socket.CloseNow() }
	return nil
}
