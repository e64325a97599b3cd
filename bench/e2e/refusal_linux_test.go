package e2e

import (
	"context"
	"encoding/binary"
	"net/url"
	"strings"
	"testing"
	"time"

	"limbic/protocol/identity"
	"limbic/protocol/link"
	"limbic/protocol/wire"
)

func TestUnreachableButtonsAreNotClicked(t *testing.T) {
	s, pages := linked(t), serveSite(t, network{})
	const click = "browser://far/page/click"
	s.brain.do("browser://far/page/navigate", "url="+pages.url+"/buttons")
	contains(t, s.brain.fails(wire.Covered, click, "name=Under", "timeout=500ms").Message, "Cookies")
	contains(t, s.brain.fails(wire.Disabled, click, "name=Off", "timeout=500ms").Message, "Off")
	s.brain.do(click, "name=Report", "expect=text~received")
	pages.received(t, url.Values{"presses": {"pointerdown:report click:report "}})
}

// atOnce fails if refuse waits for a timeout, of which the shortest takes 3 s.
func atOnce(t *testing.T, refuse func()) {
	t.Helper()
	start := time.Now()
	refuse()
	if took := time.Since(start); took >= 3*time.Second {
		t.Errorf("the refusal took %v", took)
	}
}

func TestBadInputFailsAtOnce(t *testing.T) {
	s := linked(t, "PATH="+t.TempDir(), "LIMBIC_BROWSER=")
	check := func(name string, refuse func(t *testing.T, brain machine)) {
		t.Run(name, func(t *testing.T) { atOnce(t, func() { refuse(t, machine{s.brain.Machine, t}) }) })
	}
	for name, tt := range map[string]struct{ uri, hint string }{
		"unknown verb":     {"browser://far/page/clik", "click"},
		"unknown argument": {"browser://far/page/click?nmae=Save", "name"},
	} {
		check(name, func(t *testing.T, brain machine) {
			r, status, err := brain.Result(t.Context(), tt.uri)
			if err != nil || status != 2 || r.Delivered != wire.No {
				t.Fatalf("got %+v, exit status %d, %v", r, status, err)
			}
			explains(t, r.Error, wire.BadRequest)
			contains(t, r.Error.Next, tt.hint)
		})
	}
	check("spent ticket", func(t *testing.T, _ machine) {
		newMachine(t).refuses([]string{"limb", "join", s.ticket.String()}, "used", "brain invite")
	})
	check("expired ticket", func(t *testing.T, brain machine) {
		ticket := brain.invite("late", "--ttl", "1ms")
		<-time.After(time.Until(ticket.Expires.Add(time.Second))) // its text has whole seconds
		newMachine(t).refuses([]string{"limb", "join", ticket.String()}, "expired", "brain invite")
	})
	check("no browser", func(t *testing.T, brain machine) {
		contains(t, brain.fails(wire.NoBrowser, "browser://far/page/analyze").Next, "LIMBIC_BROWSER")
	})
	check("no display", func(t *testing.T, brain machine) {
		contains(t, brain.fails(wire.NoDisplay, "desktop://far/screen/key?key=a").Next, "DISPLAY")
	})
	check("oversized frame to the brain", func(t *testing.T, brain machine) {
		l, err := link.Dial(t.Context(), identity.NewKey(), s.ticket.Brain, s.ticket.Routes)
		must(t, err)
		defer func() { _ = l.Close("") }()
		refusesOversized(t, l)
		brain.do(pingURI)
	})
	t.Run("oversized call over MCP", func(t *testing.T) {
		a := connect(machine{s.brain.Machine, t})
		got := a.try("computer", object{"action": "type", "text": strings.Repeat("a", wire.MaxFrame)})
		contains(t, got.Content[0].Text, "[status: failed]", string(wire.TooLarge))
		a.call("uri_execute", object{"uri": pingURI})
	})
	check("offline limb", func(t *testing.T, brain machine) {
		must(t, s.limbServer.Stop())
		brain.awaitRoute("")
		contains(t, brain.fails(wire.Offline, pingURI).Next, "limb run")
	})
}

// refusesOversized sends only a frame's length, so the answer cannot have waited for the rest.
func refusesOversized(t *testing.T, l link.Link) {
	t.Helper()
	s, err := l.Open(t.Context())
	must(t, err)
	defer func() { _ = s.Close() }()
	must(t, s.SetDeadline(time.Now().Add(patience)))
	_, err = s.Write(binary.BigEndian.AppendUint32(nil, wire.MaxFrame+1))
	must(t, err)
	var reply wire.Reply
	must(t, wire.ReadFrame(s, &reply))
	explains(t, reply.Error, wire.TooLarge)
}

// A real brain sends no such frame, so the test takes its place.
func TestLimbRefusesAnOversizedFrame(t *testing.T) {
	key := identity.NewKey()
	listener, err := link.Listen(t.Context(), link.ListenConfig{Key: key, Addr: anyPort})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	online := make(chan link.Link, 1)
	go func() {
		defer close(online)
		for {
			l, err := listener.Accept(ctx)
			if err != nil {
				return
			}
			var g wire.Greeting
			s, err := l.Accept(ctx)
			if err == nil && wire.ReadFrame(s, &g) == nil && wire.WriteFrame(s, wire.Welcome{Protocol: 1, Name: limbName}) == nil && g.Hello != nil {
				online <- l
				return
			}
		}
	}()
	newMachine(t).join(identity.Ticket{Brain: key.Public(), Routes: listener.Routes(), Name: limbName, Expires: time.Now().Add(time.Hour)})
	l := <-online
	if l == nil {
		t.Fatal("the limb sent no hello")
	}
	for range 2 { // the link survives the first
		atOnce(t, func() { refusesOversized(t, l) })
	}
}
