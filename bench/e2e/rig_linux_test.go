package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"limbic/bench/rig"
	"limbic/drivers/drivertest"
	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/protocol/wire"
)

const (
	limbName = "far"
	pingURI  = "runtime://far/link/ping"
	anyPort  = "127.0.0.1:0"
	patience = 30 * time.Second
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a rig.Machine whose failures are the test's.
type machine struct {
	rig.Machine
	t *testing.T
}

func newMachine(t *testing.T, prefix ...string) machine {
	// Not t.TempDir: a killed browser may still be writing when the test ends. TestMain removes it.
	home, err := os.MkdirTemp("", "home")
	must(t, err)
	return machine{rig.Machine{Bin: os.Getenv(binVariable), Home: home, Prefix: prefix}, t}
}

// keep stops a server with the test, which fails unless it ends cleanly.
func (m machine) keep(s *rig.Server, err error) *rig.Server {
	m.t.Helper()
	must(m.t, err)
	m.t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			m.t.Errorf("after SIGTERM: %v", err)
		}
		if m.t.Failed() {
			m.t.Logf("the log of process %d:\n%s", s.Process.Pid, s.Log.String())
		}
	})
	return s
}

func (m machine) serve(program string, args ...string) *rig.Server {
	m.t.Helper()
	return m.keep(m.Serve(m.t.Context(), program, append([]string{"serve"}, args...)...))
}

func (m machine) join(ticket identity.Ticket) *rig.Server {
	m.t.Helper()
	return m.keep(m.Join(m.t.Context(), ticket))
}

func (m machine) invite(name string, args ...string) identity.Ticket {
	m.t.Helper()
	ticket, err := m.Invite(m.t.Context(), name, args...)
	must(m.t, err)
	return ticket
}

func (m machine) run(program, verb string, args ...string) string {
	m.t.Helper()
	out, err := m.Run(m.t.Context(), program, verb, args...)
	must(m.t, err)
	return out
}

// refuses runs a program that must exit with 1 and say each of words.
func (m machine) refuses(args []string, words ...string) {
	m.t.Helper()
	out, err := m.Run(m.t.Context(), args[0], args[1], args[2:]...)
	exit, ok := errors.AsType[*rig.ExitError](err)
	if !ok || exit.Status != 1 {
		m.t.Fatalf("%s %s printed %q and gave %v, want exit status 1", args[0], args[1], out, err)
	}
	contains(m.t, out+exit.Stderr, words...)
}

func (m machine) route() link.Route {
	m.t.Helper()
	route, err := m.Route(m.t.Context(), limbName)
	must(m.t, err)
	return route
}

// awaitRoute waits until the limb is on route, or for "" offline.
func (m machine) awaitRoute(route link.Route) {
	m.t.Helper()
	drivertest.Until(m.t, fmt.Sprintf("the limb's route to be %q", route), func() bool { return m.route() == route })
}

// do runs a command that must succeed.
func (m machine) do(uri string, args ...string) wire.Result {
	m.t.Helper()
	r, status, err := m.Result(m.t.Context(), uri, args...)
	if err != nil || status != 0 || !r.OK() {
		m.t.Fatalf("%s: %s (%v), exit status %d, %v", uri, r.Status, r.Error, status, err)
	}
	return r
}

// fails runs a command that must fail with code and a next step, having delivered nothing.
func (m machine) fails(code wire.Code, uri string, args ...string) *wire.Error {
	m.t.Helper()
	r, status, err := m.Result(m.t.Context(), uri, args...)
	must(m.t, err)
	if status != 1 || r.Status != wire.Failed || r.Delivered != wire.No {
		m.t.Fatalf("%s: %s (%v), delivered %s, exit status %d; want failed, no, 1", uri, r.Status, r.Error, r.Delivered, status)
	}
	explains(m.t, r.Error, code)
	return r.Error
}

func explains(t *testing.T, e *wire.Error, code wire.Code) {
	t.Helper()
	if e == nil || e.Code != code || e.Message == "" || e.Next == "" {
		t.Fatalf("got the error %#v, want %s with a cause and a next step", e, code)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in %.600q", word, text)
		}
	}
}

// trio is a limb that is linked to a brain through a relay, all on loopback.
type trio struct {
	relay, brain, limb                   machine
	relayServer, brainServer, limbServer *rig.Server
	ticket                               identity.Ticket
}

// invited returns a trio whose limb has not joined yet.
func invited(t *testing.T) *trio {
	s := &trio{relay: newMachine(t), brain: newMachine(t), limb: newMachine(t)}
	s.relayServer = s.relay.serve("relay", "--listen", anyPort)
	s.startBrain()
	s.ticket = s.brain.invite(limbName)
	return s
}

func linked(t *testing.T, limbEnv ...string) *trio {
	s := invited(t)
	s.limb.Env = limbEnv
	s.limbServer = s.limb.join(s.ticket)
	return s
}

func (s *trio) startBrain() { s.brainServer = s.brain.serve("brain", "--relay", s.relayServer.Ready) }

func (s *trio) relayAddr() string { return strings.TrimPrefix(s.ticket.Routes[0], "ws://") }
