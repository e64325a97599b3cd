//go:debug x509usefallbackroots=1

package link_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/protocol/link/relaywire"
)

func wantText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want it to say %q", err, part)
		}
	}
}

func TestDialTakesTheBestRouteThatWorks(t *testing.T) {
	r, direct, relayed := newRig(t, link.RelayQUIC), newWiretap(t), newWiretap(t)
	relayed.target.Store(new(r.relay.Addr()))
	_ = r.brain.Close()
	brain := listen(t, link.ListenConfig{Key: r.brainKey, Addr: anyPort, Relay: r.relay.Link()})
	routes := brain.Routes()
	direct.target.Store(new(netip.MustParseAddrPort(strings.TrimPrefix(routes[0], "quic://"))))
	routes = []string{"future://x", "ws://" + relayed.addr, "quic://" + direct.addr}
	for _, want := range allRoutes[1:] {
		direct.dropUDP.Store(want != link.QUIC)
		relayed.dropUDP.Store(want == link.RelayWS)
		var got link.Route
		for try := 0; got != want && try < 3; try++ { // a stalled machine can waste a head start
			l := must(link.Dial(t.Context(), r.limbKey, r.brainKey.Public(), routes))
			got = l.Route()
			_ = l.Close("")
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDialSaysWhatFailedOnEachRoute(t *testing.T) {
	t.Parallel()
	r, silent := newRig(t, link.RelayQUIC), newWiretap(t)
	silent.dropUDP.Store(true)
	_, err := link.Dial(t.Context(), r.limbKey, identity.NewKey().Public(), append(r.routes, "quic://"+silent.addr))
	wantText(t, err,
		"quic "+silent.addr+": no answer; check that the brain is running",
		"relay-quic "+r.tap.addr+": the brain is not connected",
		"relay-ws "+r.tap.addr+": the brain is not connected")
	_, err = link.Dial(t.Context(), r.limbKey, r.brainKey.Public(), nil)
	wantText(t, err, "--listen", "--relay")
}

func TestListenRefusesABadRelayLink(t *testing.T) {
	eachNetworkRoute(t, func(t *testing.T, r *rig) {
		if r.relay == nil {
			_, err := link.Listen(t.Context(), link.ListenConfig{Key: r.brainKey, Addr: r.tap.addr})
			wantText(t, err, "--listen")
			return
		}
		// The brain's own key does not help without the token, and the brain keeps its place.
		wrong := must(identity.ParseRelayLink(r.relay.Link()))
		wrong.Token = identity.NewSecret()
		_, err := link.Listen(t.Context(), link.ListenConfig{Key: r.brainKey, Relay: wrong.String()})
		wantErr(t, "a wrong token", err, relaywire.WrongToken)
		r.connect()
	})
	r := newRig(t, link.RelayQUIC)
	wrong := must(identity.ParseRelayLink(r.relay.Link()))
	wrong.Relay = identity.NewKey().Public()
	_, err := link.Listen(t.Context(), link.ListenConfig{Key: r.brainKey, Relay: wrong.String()})
	wantErr(t, "a wrong key", err, identity.ErrWrongKey)
}

func TestTheWireHoldsNoPlaintextAndFitsTheMTU(t *testing.T) {
	eachNetworkRoute(t, func(t *testing.T, r *rig) {
		marker := []byte("plaintext-marker")
		limb, brain := r.connect()
		go echo(limb)
		request := bytes.Repeat(marker, 1<<14)
		checkEcho(t, brain, request)
		_ = brain.Close(string(marker))
		await(t, "Done", limb.Done())
		capture := r.tap.capture()
		if len(capture) < 2*len(request) {
			t.Fatalf("captured only %d bytes", len(capture))
		}
		secrets := [][]byte{marker}
		if r.relay != nil {
			token := must(identity.ParseRelayLink(r.relay.Link())).Token
			secrets = append(secrets, token[:])
		}
		for _, secret := range secrets {
			if bytes.Contains(capture, secret) {
				t.Errorf("the capture holds %q", secret)
			}
		}
		if headers := int64(40 + 8); r.tap.largest.Load()+headers > 1280 {
			t.Errorf("a datagram had %d bytes", r.tap.largest.Load())
		}
	})
}

// The relay stays honest here, and the test does what a dishonest one could:
// lead the limb to a listener with another key, and dial the brain with it.
func TestASubstitutedKeyFoolsNeitherEnd(t *testing.T) {
	eachNetworkRoute(t, func(t *testing.T, r *rig) {
		genuine := identity.NewKey().Public()
		_, err := link.DialMisled(t.Context(), r.route, r.limbKey, genuine, r.brainKey.Public(), r.routes)
		wantErr(t, "Dial", err, identity.ErrWrongKey)

		r.limbKey = r.relayKey
		if _, brain := r.connect(); brain.Peer() != r.relayKey.Public() {
			t.Errorf("the brain sees %s, want the relay's own key", brain.Peer())
		}
	})
}

var trustTestServers sync.Once

func TestWebSocketBehindAReverseProxy(t *testing.T) {
	r := newRig(t, link.RelayWS)
	front := httptest.NewTLSServer(http.StripPrefix("/relay", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.tap.addr})))
	defer front.Close()
	trustTestServers.Do(func() {
		roots := x509.NewCertPool()
		roots.AddCert(front.Certificate())
		x509.SetFallbackRoots(roots)
	})
	base := "wss://" + front.Listener.Addr().String()
	relay := must(identity.ParseRelayLink(r.relay.Link()))
	relay.URLs = []string{base + "/relay"}
	_ = r.brain.Close()
	r.brain = listen(t, link.ListenConfig{Key: r.brainKey, Relay: relay.String()})
	r.routes = r.brain.Routes()
	limb, brain := r.connect()
	go echo(limb)
	checkEcho(t, brain, []byte("through the proxy"))

	for route, want := range map[string]string{base: "HTTP 404", strings.Replace(base, "127.0.0.1", "localhost", 1): "a certificate that this machine trusts"} {
		_, err := link.DialOnly(t.Context(), link.RelayWS, r.limbKey, r.brainKey.Public(), []string{route})
		wantText(t, err, want)
	}
}

func TestWebSocketThroughAForwardProxy(t *testing.T) {
	r := newRig(t, link.RelayWS)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodConnect || req.Host != "relay.test:80" || req.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		relay := must(net.Dial("tcp", r.tap.addr))
		client, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(relay, client); _ = relay.Close() }()
		_, _ = io.Copy(client, relay)
		_ = client.Close()
	}))
	defer proxy.Close()
	address := must(url.Parse(proxy.URL))
	link.UseProxy(t, "relay.test:80", address)
	r.routes = []string{"ws://relay.test"}
	_, err := link.DialOnly(t.Context(), link.RelayWS, r.limbKey, r.brainKey.Public(), r.routes)
	wantText(t, err, "HTTPS_PROXY", "407")

	address.User = url.UserPassword("u", "p")
	limb, brain := r.connect()
	go echo(limb)
	checkEcho(t, brain, []byte("through the tunnel"))
}

func TestDialable(t *testing.T) {
	for listen, want := range map[string]string{"127.0.0.1:0": "127.0.0.1:9", "[::1]:9": "[::1]:9", "brain.test:9": "brain.test:9"} {
		if got := link.Dialable(listen, 9); len(got) != 1 || got[0] != want {
			t.Errorf("%s gives %q", listen, got)
		}
	}
	for _, listen := range []string{":0", "0.0.0.0:9", "[::]:9"} {
		got := link.Dialable(listen, 9)
		if len(got) == 0 {
			t.Errorf("%s gives nothing", listen)
		}
		for _, addr := range got {
			if a := netip.MustParseAddrPort(addr); a.Addr().IsUnspecified() || a.Addr().IsLinkLocalUnicast() || a.Port() != 9 {
				t.Errorf("%s gives %s", listen, a)
			}
		}
	}
}

func TestListenerWithNoRoutes(t *testing.T) {
	l := listen(t, link.ListenConfig{Key: identity.NewKey()})
	_ = l.Close()
	_, err := l.Accept(context.Background())
	wantErr(t, "Accept", err, net.ErrClosed)
	if len(l.Routes()) != 0 {
		t.Errorf("routes %q", l.Routes())
	}
}
