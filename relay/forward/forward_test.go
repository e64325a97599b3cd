package forward

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"limbic/protocol/identity"
	"limbic/protocol/link/relaywire"
)

var (
	brainKey  = identity.PublicKey{1}
	brainAddr = loopback(1)
	limbAddr  = loopback(2)
	noon      = time.Unix(1800000000, 0)
)

func loopback(port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
}

// tables is a relay with no sockets, and a brain that is registered but not bound.
func tables(q Quotas) (*Relay, *brain) {
	r, b := must(newRelay(q, nil)), &brain{secret: identity.Secret{9}}
	r.brains[brainKey] = b
	return r, b
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ask(r *Relay, kind relaywire.Kind, request relaywire.Request, from netip.AddrPort, now time.Time) relaywire.Frame {
	out, _ := r.handle(relaywire.Frame{Kind: kind, ID: 5, Body: request.Bytes()}.Append(nil), from, now)
	f, _ := relaywire.Parse(out)
	return f
}

func openChannel(r *Relay, from netip.AddrPort) relaywire.Frame {
	cookie := ask(r, relaywire.Open, relaywire.Request{Brain: brainKey}, from, noon).Body
	return ask(r, relaywire.Open, relaywire.Request{Cookie: relaywire.Tag(cookie), Brain: brainKey}, from, noon)
}

func refused(f relaywire.Frame, why relaywire.Refusal) bool {
	return f.Kind == relaywire.Refused && f.Body[0] == byte(why)
}

func TestOnlyTheRegisteredBrainCanBind(t *testing.T) {
	r, b := tables(Quotas{})
	request := relaywire.Request{Cookie: r.cookie(brainAddr, noon), Brain: brainKey}
	if f := ask(r, relaywire.Bind, request, brainAddr, noon); !refused(f, relaywire.WrongToken) {
		t.Errorf("with only what a ticket holds: %+v", f)
	}
	request.Proof = relaywire.NewTag(b.secret, request.Cookie[:])
	if f := ask(r, relaywire.Bind, request, limbAddr, noon); f.Kind != relaywire.Cookie {
		t.Errorf("replayed from elsewhere: %+v", f)
	}
	if f := ask(r, relaywire.Bind, request, brainAddr, noon.Add(2*cookieEpoch)); f.Kind != relaywire.Cookie {
		t.Errorf("replayed later: %+v", f)
	}
	if f := openChannel(r, limbAddr); !refused(f, relaywire.NoUDP) {
		t.Errorf("Open before a good Bind: %+v", f)
	}
	if f := ask(r, relaywire.Bind, request, brainAddr, noon.Add(cookieEpoch)); f.Kind != relaywire.Ready || b.addr != brainAddr {
		t.Errorf("a good Bind: %+v", f)
	}
}

func TestAChannelJoinsTwoAddressesWhileTheBrainSpeaks(t *testing.T) {
	r, b := tables(Quotas{})
	b.addr = brainAddr
	id := binary.BigEndian.Uint64(openChannel(r, limbAddr).Body)
	if again := binary.BigEndian.Uint64(openChannel(r, limbAddr).Body); again != id {
		t.Error("a repeated Open made another channel")
	}
	check := func(from netip.AddrPort, after time.Duration, kind relaywire.Kind, want netip.AddrPort) {
		t.Helper()
		r.expire(noon.Add(after))
		out, to := r.handle(relaywire.Frame{Kind: relaywire.Data, ID: id, Body: []byte{1}}.Append(nil), from, noon.Add(after))
		if f, _ := relaywire.Parse(out); f.Kind != kind || to != want {
			t.Errorf("from %s after %v: %+v to %s", from, after, f, to)
		}
	}
	check(loopback(3), 0, relaywire.Gone, loopback(3))
	check(brainAddr, channelTimeout, relaywire.Data, limbAddr)
	check(limbAddr, 2*channelTimeout, relaywire.Data, brainAddr)
	check(limbAddr, 2*channelTimeout+time.Second, relaywire.Gone, limbAddr)
	if len(r.channels)+len(r.byLimb)+b.channels != 0 {
		t.Error("the channel left something behind")
	}
}

func FuzzAStrangerGetsNoMoreThanItSent(f *testing.F) {
	for _, kind := range []relaywire.Kind{relaywire.Open, relaywire.Bind, relaywire.Data} {
		f.Add(relaywire.Frame{Kind: kind, Body: relaywire.Request{Brain: brainKey}.Bytes()}.Append(nil))
		f.Add(relaywire.Frame{Kind: kind, Body: []byte{0}}.Append(nil))
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		r, b := tables(Quotas{})
		b.addr = brainAddr
		if out, to := r.handle(datagram, limbAddr, noon); len(out) > len(datagram) || to != limbAddr || len(r.channels) > 0 || b.addr != brainAddr {
			t.Errorf("%x gave %x to %s", datagram, out, to)
		}
	})
}

func TestAStrangersQUICGetsOnlyARetry(t *testing.T) {
	r, err := Start(Config{Key: identity.NewKey(), Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	conn, err := net.Dial("udp", r.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	// An Initial of version 1: an 8-byte connection ID, no token, 1,182 bytes of payload.
	initial := make([]byte, relaywire.MaxPacket)
	copy(initial, []byte{0xc0, 0, 0, 0, 1, 8, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0x44, 0x9e})
	_, _ = conn.Write(initial)
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	reply := make([]byte, 2*len(initial))
	const retry = 0xf0
	if n, err := conn.Read(reply); err != nil || n > len(initial) || reply[0]&retry != retry {
		t.Errorf("got %x, %v", reply[:n], err)
	}
}

func TestPublic(t *testing.T) {
	for public, want := range map[string]string{
		"relay.test:7443": "ws://relay.test:7443", "[::1]:1": "ws://[::1]:1", "wss://relay.test/a": "wss://relay.test/a",
		"relay.test": "", ":7443": "", "0.0.0.0:7443": "", "relay.test:0": "", "relay.test:70000": "", "ftp://relay.test": "", "wss://u:p@relay.test": "",
	} {
		if got, err := publicURL(public); strings.Join(got, "") != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v", public, got, err)
		}
	}
}
