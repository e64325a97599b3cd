package e2e

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"limbic/bench/rig"
	"limbic/drivers/drivertest"
	"limbic/limb/host"
	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/protocol/wire"
)

// impostor is a dishonest relay, in two parts. One changes which brain a limb
// asks the relay for, and the other answers there with a key of its own.
type impostor struct {
	key      *identity.Key
	proxy    *rig.Proxy
	listener *link.Listener
	brain    identity.PublicKey
	routes   []string // to the real brain
}

func newImpostor(t *testing.T, s *trio, route link.Route) *impostor {
	m := &impostor{key: identity.NewKey(), brain: s.ticket.Brain, routes: s.ticket.Routes}
	var err error
	m.listener, err = link.Listen(t.Context(), link.ListenConfig{Key: m.key, Relay: s.relayServer.Ready})
	must(t, err)
	t.Cleanup(func() { _ = m.listener.Close() })
	m.proxy, err = rig.Divert(&s.ticket, route)
	must(t, err)
	t.Cleanup(func() { _ = m.proxy.Close() })
	return m
}

func (m *impostor) substitute() {
	own := m.key.Public()
	m.proxy.Rewrite(func(data []byte) []byte {
		data = bytes.ReplaceAll(data, m.brain[:], own[:])                             // in a datagram
		return bytes.ReplaceAll(data, []byte(m.brain.String()), []byte(own.String())) // in a WebSocket's path
	})
}

// greetBrain speaks to the real brain under the impostor's key.
func (m *impostor) greetBrain(t *testing.T, g wire.Greeting) (w wire.Welcome) {
	l, err := link.Dial(t.Context(), m.key, m.brain, m.routes)
	must(t, err)
	defer func() { _ = l.Close("") }()
	s, err := l.Open(t.Context())
	must(t, err)
	must(t, errors.Join(wire.WriteFrame(s, g), wire.ReadFrame(s, &w)))
	return w
}

func (m *impostor) refusedByBrain(t *testing.T, secret identity.Secret) {
	t.Helper()
	for _, g := range []wire.Greeting{
		{Enrol: &wire.Enrol{Protocol: wire.Speaks, Secret: secret[:]}},
		{Hello: &wire.Hello{Protocol: wire.Speaks, Ledger: "l", Run: "r", Serial: 1}},
	} {
		if w := m.greetBrain(t, g); w.Error == nil || w.Name != "" {
			t.Errorf("the brain welcomed the impostor: %+v", w)
		}
	}
}

func TestRelayCannotSubstituteItsKey(t *testing.T) {
	for _, route := range []link.Route{link.RelayQUIC, link.RelayWS} {
		t.Run(string(route), func(t *testing.T) {
			s := invited(t)
			m := newImpostor(t, s, route)
			m.substitute()
			s.limb.refuses([]string{"limb", "join", s.ticket.String()}, string(route), "the wrong key answered", "distrust this route")
			m.refusedByBrain(t, identity.NewSecret()) // it never saw the ticket's

			m.proxy.Rewrite(nil)
			limb := s.limb.join(s.ticket)
			s.brain.awaitRoute(route)
			s.brain.do(pingURI)
			ledger := func() []byte {
				ids, err := os.ReadFile(s.limb.State(host.RunFolder, "ledger", "ledger.ids"))
				must(t, err)
				return ids
			}
			before := ledger()

			m.substitute()
			drivertest.Until(t, "the limb to refuse the key", func() bool { return strings.Contains(limb.Log.String(), "the wrong key answered") })
			m.refusedByBrain(t, s.ticket.Secret) // spent, so worthless even if it leaks
			s.brain.awaitRoute("")
			contains(t, s.brain.fails(wire.Offline, pingURI).Message, limbName)
			if !bytes.Equal(ledger(), before) {
				t.Error("the limb ran a command")
			}

			// A limb that did trust the key gets through, so the impostor works. Its link must be the first.
			trusting := identity.NewKey()
			l, err := link.Dial(t.Context(), trusting, m.key.Public(), s.ticket.Routes)
			must(t, err)
			defer func() { _ = l.Close("") }()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			first, err := m.listener.Accept(ctx)
			must(t, err)
			if first.Peer() != trusting.Public() {
				t.Error("the limb finished a handshake with the impostor")
			}

			m.proxy.Rewrite(nil)
			s.brain.awaitRoute(route)
			s.brain.do(pingURI)
			if bytes.Equal(ledger(), before) {
				t.Error("a command leaves no mark in the ledger, so its absence showed nothing")
			}
		})
	}
}

func TestBrainRefusesAnotherRelayAtTheSameAddress(t *testing.T) {
	s := invited(t)
	must(t, s.relayServer.Stop())
	newMachine(t).serve("relay", "--listen", s.relayAddr())
	newMachine(t).refuses([]string{"brain", "serve", "--relay", s.relayServer.Ready}, "the wrong key answered")
	drivertest.Until(t, "the running brain to refuse the key", func() bool { return strings.Contains(s.brainServer.Log.String(), "the wrong key answered") })
}
