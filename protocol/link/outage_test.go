package link_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"limbic/protocol/identity"
	"limbic/protocol/link"
)

// eachNetworkRoute runs all routes at once: they mostly wait, and t.Parallel
// would allow only one for each core.
func eachNetworkRoute(t *testing.T, run func(*testing.T, *rig)) {
	var wg sync.WaitGroup
	for _, route := range allRoutes[1:] {
		wg.Go(func() { t.Run(string(route), func(t *testing.T) { run(t, newRig(t, route)) }) })
	}
	wg.Wait()
}

// keep runs an echoing limb, and returns each link that it gets.
func (r *rig) keep(idle func() bool) <-chan link.Link {
	links, done := make(chan link.Link, 64), make(chan error, 1)
	config := link.KeepConfig{Key: r.limbKey, Brain: r.brainKey.Public(), Routes: r.routes, Idle: idle}
	go func() {
		done <- link.Keep(r.t.Context(), config, func(_ context.Context, l link.Link) error {
			links <- l
			echo(l)
			return nil
		})
	}()
	r.t.Cleanup(func() {
		if err := await(r.t, "Keep to return", done); !errors.Is(err, context.Canceled) {
			r.t.Errorf("Keep returned %v", err)
		}
	})
	return links
}

// awaitLimb returns the first link at the brain on which the limb answers.
func (r *rig) awaitLimb() link.Link {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	for {
		l := must(r.brain.Accept(ctx))
		if got, _ := call(ctx, l, []byte("there?")); string(got) == "there?" {
			return l
		}
	}
}

func TestSilentPeerIsLostAndIdlePeerIsNot(t *testing.T) {
	t.Parallel()
	eachNetworkRoute(t, func(t *testing.T, r *rig) {
		idle, idleBrain := newRig(t, r.route).connect()
		limb, brain := r.connect()
		s, _ := streamPair(t, brain, limb)
		r.tap.dropAll(true)
		_, err := io.ReadAll(s)
		wantErr(t, "a read", err, link.ErrLost)
		for _, l := range []link.Link{limb, brain} {
			await(t, "Done", l.Done())
			wantErr(t, "Err", l.Err(), link.ErrLost)
		}
		go echo(idle)
		checkEcho(t, idleBrain, []byte("still here"))
	})
}

func TestLimbReturnsAfterRestarts(t *testing.T) {
	t.Parallel()
	eachNetworkRoute(t, func(t *testing.T, r *rig) {
		links := r.keep(nil)
		r.awaitLimb()
		first := await(t, "the first link", links)
		_ = r.brain.Close()
		await(t, "Done", first.Done())
		if got, ok := errors.AsType[*link.ClosedError](first.Err()); !ok || got.Reason != "shutting down" {
			t.Errorf("the limb was told %v", first.Err())
		}
		r.startBrain()
		r.awaitLimb()
		if r.relay != nil {
			_ = r.relay.Close()
			r.startRelay()
			r.awaitLimb()
		}
	})
}

// A crash says no goodbye, so the news must come from whatever took its place.
func TestCrashIsNoticedWithoutATimeout(t *testing.T) {
	t.Parallel()
	for route, want := range map[link.Route]string{link.QUIC: "has restarted", link.RelayQUIC: "no longer carries"} {
		r := newRig(t, route)
		limb, _ := r.connect()
		if route == link.QUIC {
			r.startBrain() // the wiretap now leads to the new one
		} else {
			r.startRelay()
		}
		await(t, "Done", limb.Done())
		if err := limb.Err(); !errors.Is(err, link.ErrLost) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", route, err, want)
		}
		if route == link.RelayQUIC {
			r.keep(nil)
			r.awaitLimb()
		}
	}
}

func TestIdleLimbMovesToABetterRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t, link.RelayWS)
	links := r.keep(func() bool { return true })
	first := await(t, "the first link", links)
	r.tap.dropUDP.Store(false)
	second := await(t, "the second link", links)
	if first.Route() != link.RelayWS || second.Route() != link.RelayQUIC || first.Err() == nil {
		t.Errorf("went from %s (%v) to %s", first.Route(), first.Err(), second.Route())
	}
}

func TestCallbackStopsKeep(t *testing.T) {
	r := newRig(t, link.QUIC)
	revoked := errors.New("revoked")
	var accepted []link.Link
	config := link.KeepConfig{Key: r.limbKey, Brain: r.brainKey.Public(), Routes: r.routes}
	err := link.Keep(t.Context(), config, func(context.Context, link.Link) error {
		// The brain may never see a link that closes straight after its handshake.
		if accepted = append(accepted, r.accept()); len(accepted) < 3 {
			return errors.New("passing trouble")
		}
		return link.Stop(revoked)
	})
	if err != revoked || len(accepted) != 3 {
		t.Errorf("Keep returned %v after %d calls", err, len(accepted))
	}
	for _, l := range accepted {
		await(t, "each link's end", l.Done())
	}
}

func TestPausesStayShortInAShortOutage(t *testing.T) {
	for _, c := range []struct{ pause, outage, want time.Duration }{
		{50 * time.Millisecond, 0, 100 * time.Millisecond},
		{time.Second, 30 * time.Second, time.Second},
		{10 * time.Second, time.Hour, 15 * time.Second},
	} {
		if got := link.NextPause(c.pause, time.Second, c.outage); got != c.want {
			t.Errorf("after %v, %v into an outage: got %v, want %v", c.pause, c.outage, got, c.want)
		}
	}
}

func TestBrainStartsWhileRelayIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, link.RelayQUIC)
	_, _ = r.brain.Close(), r.relay.Close()
	r.brainKey = identity.NewKey()
	r.startBrain()
	r.keep(nil)
	r.startRelay()
	r.awaitLimb()
}
