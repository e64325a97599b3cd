package rfb

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/md5"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"limbic/protocol/wire"
)

// peer is the server's end of a connection. It fails the test for any byte that it does not expect.
type peer struct {
	reader
	t    *testing.T
	conn net.Conn
}

func newPeer(t *testing.T, conn net.Conn) *peer { return &peer{reader{from: conn}, t, conn} }

func (p *peer) send(fields ...any) { _, _ = p.conn.Write(pack(fields...)) }

func (p *peer) expect(fields ...any) {
	if want := pack(fields...); !bytes.Equal(p.take(len(want)), want) {
		p.t.Errorf("the client sent %q (%v), want %q", p.scratch[:len(want)], p.err, want)
	}
}

func (p *peer) expectNothing() {
	if rest, _ := io.ReadAll(p.conn); len(rest) > 0 {
		p.t.Errorf("the client went on with %q", rest)
	}
}

func (p *peer) greet(version string, types ...byte) {
	p.send([]byte("RFB " + version + "\n"))
	p.expect([]byte("RFB 003.008\n"))
	p.send(byte(len(types)), types)
}

func (p *peer) offer(subtypes ...uint32) {
	p.expect(byte(secVeNCrypt))
	p.send([]byte{0, 2})
	p.expect([]byte{0, 2})
	p.send(byte(0), byte(len(subtypes)), subtypes)
}

// admit ends the handshake, and shows a screen of one pixel.
func (p *peer) admit() {
	p.send(uint32(0))
	p.expect(true)
	p.send([]uint16{1, 1}, pixelFormat, uint32(0), update(rect(0, 0, 1, 1, encRaw, uint32(0))))
	_, _ = io.Copy(io.Discard, p.conn)
}

// scripted serves one connection with each script, in order.
func scripted(t *testing.T, scripts ...func(*peer)) Config {
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	listener := listen(t)
	serving.Go(func() {
		for _, script := range scripts {
			conn, err := listener.Accept()
			if err != nil {
				t.Error("the client did not come back")
				return
			}
			script(newPeer(t, conn))
			_ = conn.Close()
		}
	})
	return Config{listener.Addr().String(), "ann", "sécret and long", t.TempDir()}
}

func TestApple(t *testing.T) {
	const length = 64
	prime, err := rand.Prime(rand.Reader, 8*length)
	must(t, err)
	secret := big.NewInt(0x1234567890abcdef)
	power := func(base *big.Int) []byte {
		return new(big.Int).Exp(base, secret, prime).FillBytes(make([]byte, length))
	}
	begin := func(p *peer, public []byte) {
		p.greet("003.889", 33, 36, secApple, secVNC, 35)
		p.expect(byte(secApple))
		p.send(uint16(5), uint16(length), prime.Bytes(), public)
	}
	config := scripted(t, func(p *peer) {
		begin(p, big.NewInt(1).FillBytes(make([]byte, length)))
		p.expectNothing()
	}, func(p *peer) {
		begin(p, power(big.NewInt(5)))
		account := bytes.Clone(p.take(128))
		key := md5.Sum(power(new(big.Int).SetBytes(p.take(length))))
		cipher, _ := aes.NewCipher(key[:])
		for i := 0; i < len(account); i += aes.BlockSize {
			cipher.Decrypt(account[i:], account[i:])
		}
		if !bytes.HasPrefix(account, []byte("ann\x00")) || !bytes.HasPrefix(account[64:], []byte("sécret and long\x00")) {
			t.Errorf("the account is %q", account)
		}
		p.admit()
	})
	_ = refused(t, config, "hide nothing")
	connected(t, config)
}

func TestNoDowngradeOncePinned(t *testing.T) {
	certFile, keyFile := filepath.Join(t.TempDir(), "crt"), filepath.Join(t.TempDir(), "key")
	certify(t, certFile, keyFile)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	must(t, err)
	config := scripted(t, func(p *peer) {
		p.greet("003.008", secVNC, secVeNCrypt)
		p.offer(secPlain, secX509Plain)
		p.expect(uint32(secX509Plain))
		p.send(true)
		p = newPeer(t, tls.Server(p.conn, &tls.Config{Certificates: []tls.Certificate{certificate}}))
		p.expect(uint32(3), uint32(16), []byte("annsécret and long"))
		p.admit()
	}, func(p *peer) {
		p.greet("003.008", secNone, secVNC, secApple)
		p.expectNothing()
	}, func(p *peer) {
		p.greet("003.008", secVNC, secVeNCrypt)
		p.offer(secPlain, secVNC, secNone)
		p.expectNothing()
	})
	must(t, connected(t, config).Close())
	for range 2 {
		_ = refused(t, config, "offers none now", "delete "+config.StateDir)
	}
}

func TestVeNCryptThatLeadsNowhereIsPassedOver(t *testing.T) {
	connected(t, scripted(t, func(p *peer) {
		p.greet("003.008", secVeNCrypt, secNone)
		p.offer(secTLSNone)
		p.expectNothing()
	}, func(p *peer) {
		p.greet("003.008", secVeNCrypt, secNone)
		p.expect(byte(secNone))
		p.admit()
	}))
}

// converse runs a handshake with a server that says its piece whatever it hears, on a link that is not private.
func converse(t *testing.T, stateDir string, says []byte) (heard []byte, err error) {
	ours, theirs := net.Pipe()
	var talking sync.WaitGroup
	talking.Go(func() { heard, _ = io.ReadAll(theirs) })
	pin, err := address{host: "far"}.pin(stateDir)
	must(t, err)
	h := handshake{link: &link{Conn: monologue{ours, bytes.NewReader(says)}}, pin: pin, config: Config{User: "ann", Password: "secret"}}
	_, err = h.run(t.Context())
	must(t, ours.Close())
	talking.Wait()
	return heard, err
}

type monologue struct {
	net.Conn
	says io.Reader
}

func (m monologue) Read(b []byte) (int, error) { return m.says.Read(b) }

var plainOnly = pack([]byte("RFB 003.008\n"), []byte{1, secVeNCrypt, 0, 2, 0, 1}, uint32(secPlain))

func TestPlainPasswordStaysOffTheNetwork(t *testing.T) {
	if heard, err := converse(t, t.TempDir(), plainOnly); err == nil || !strings.Contains(err.Error(), "unencrypted") || bytes.Contains(heard, []byte("secret")) {
		t.Errorf("the server heard %q: %v", heard, err)
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add(plainOnly)
	f.Add(pack([]byte("RFB 003.003\n"), uint32(secVNC), [16]byte{}, uint32(0), []uint16{9, 9}, pixelFormat, uint32(1), byte('x')))
	f.Add(pack([]byte("RFB 003.889\n"), []byte{1, secApple}, []uint16{2, 64}, bytes.Repeat([]byte{0xf1}, 64), bytes.Repeat([]byte{7}, 64), uint32(1), ^uint32(0)))
	stateDir := f.TempDir()
	f.Fuzz(func(t *testing.T, says []byte) {
		if heard, _ := converse(t, stateDir, says); bytes.Contains(heard, []byte("secret")) {
			t.Fatalf("the server heard %q", heard)
		}
	})
}

func TestSecureWebSocketIsPinned(t *testing.T) {
	var certificate atomic.Pointer[tls.Config]
	renew := func() {
		certFile, keyFile := filepath.Join(t.TempDir(), "crt"), filepath.Join(t.TempDir(), "key")
		certify(t, certFile, keyFile)
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		must(t, err)
		certificate.Store(&tls.Config{Certificates: []tls.Certificate{pair}})
	}
	renew()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/websockify" {
			http.Redirect(w, r, "/websockify", http.StatusFound)
		} else if socket, err := websocket.Accept(w, r, nil); err == nil {
			p := newPeer(t, websocket.NetConn(r.Context(), socket, websocket.MessageBinary))
			p.greet("003.008", secNone)
			p.expect(byte(secNone))
			p.admit()
		}
	}))
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return certificate.Load(), nil }}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // it would tell of the client that walks out
	server.StartTLS()
	t.Cleanup(server.Close)
	config := Config{Addr: "wss://" + server.Listener.Addr().String() + "/", StateDir: t.TempDir()}
	_ = refused(t, config, "status 302")
	config.Addr += "websockify?token=a"
	connected(t, config)
	renew()
	_ = refused(t, config, "certificate has changed")
}

func TestServersThatAreOfNoUse(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	config := scripted(t,
		func(p *peer) { p.send([]byte("SSH-2.0-OpenSSH\r\n")) },
		func(p *peer) { p.greet("003.008"); p.send(uint32(8), []byte("too\x1bmany")) },
		func(p *peer) { p.greet("005.000", 5, 13) },
		func(p *peer) {
			p.greet("003.008", secNone)
			p.send(uint32(0), []uint16{65535, 65535}, pixelFormat, uint32(0))
			_, _ = io.Copy(io.Discard, p.conn)
		},
		func(p *peer) { leave(); p.expectNothing() })
	for _, words := range []string{"not a VNC server", `"toomany"`, "[5 13]", "65535x65535"} {
		_ = refused(t, config, words)
	}
	if _, err := Open(ctx, config); !wire.Is(err, wire.Cancelled) {
		t.Errorf("for a caller that has left: %v", err)
	}
	gone := listen(t)
	must(t, gone.Close())
	config.Addr = gone.Addr().String()
	_ = refused(t, config, "refused", "check that the server runs")
}

func TestAddresses(t *testing.T) {
	for addr, want := range map[string]string{
		"Host": "host:5900", "host:1": "host:5901", "host:5902": "host:5902", "host::22": "host:22", ":2": "localhost:5902",
		"vnc://10.0.0.2": "10.0.0.2:5900", "::1": "[::1]:5900", "[::1]:3": "[::1]:5903", "wss://host/x?token=y": "host:443", "ws://host:6080": "host:6080",
		"vnc://:secret@host": "LIMBIC_VNC_PASSWORD", "ws://host/?Password=secret": "LIMBIC_VNC_PASSWORD",
		"": "give host", "host:secret": "give host", "host:70000": "give host", "http://host/vnc.html": "give host", "ws://": "give host",
	} {
		got, err := parseAddr(addr)
		if failure, ok := errors.AsType[*wire.Error](err); ok && strings.Contains(failure.Next, want) && !strings.Contains(err.Error(), "secret") {
			continue
		}
		if err != nil || got.String() != want {
			t.Errorf("%q gave %v, %v; want %s", addr, got, err, want)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("vnc://[::1]::5900/")
	f.Add("wss://host:1/a?b")
	f.Fuzz(func(t *testing.T, addr string) {
		if got, err := parseAddr(addr); err == nil && (got.host == "" || got.port == "" || strings.Contains(addr, "@")) {
			t.Fatalf("%q gave %+v", addr, got)
		}
	})
}
