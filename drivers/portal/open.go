package portal

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"limbic/protocol/wire"
)

const (
	consentLimit = 10 * time.Minute // a consent dialog stays open, and its answer is kept, with nobody asking
	startLimit   = time.Minute      // for what comes before that dialog, and for what comes after
)

// attempt is a session being started. It outlives the Open that began it, because a person is slower than a command.
type attempt struct {
	driver *Driver
	expiry *time.Timer
	done   chan struct{}
	err    error
}

type attemptKey struct{ address, stateDir string }

var (
	attemptsMu sync.Mutex
	attempts   = map[attemptKey]*attempt{}
)

// Open starts a session on the desktop that getenv describes, and keeps what spares a
// person the next consent dialog in stateDir. If ctx ends while that dialog is
// open, it stays open, and the next Open waits for the same one.
func Open(ctx context.Context, getenv func(string) string, stateDir string) (*Driver, error) {
	key := attemptKey{busAddress(getenv), stateDir}
	if key.address == "" {
		return nil, wire.Errorf(wire.NoDisplay, "there is no session bus: DBUS_SESSION_BUS_ADDRESS is not set").Then(nextSession)
	}
	for ctx.Err() == nil {
		a, fresh := join(key, getenv)
		select {
		case <-a.done:
		case <-ctx.Done():
			if a.driver.asking.Load() {
				return nil, wire.Errorf(wire.Timeout, "the desktop is asking for consent to share its screen, keyboard and pointer, and nobody has answered").
					Then("have a person at that machine allow it in the dialog, then repeat")
			}
			return nil, wire.AsError(ctx.Err())
		}
		switch {
		case !a.claim(key):
		case a.err != nil:
			return nil, a.err
		case a.driver.Alive() || fresh:
			return a.driver, nil
		}
	}
	return nil, wire.AsError(ctx.Err())
}

func join(key attemptKey, getenv func(string) string) (a *attempt, fresh bool) {
	attemptsMu.Lock()
	defer attemptsMu.Unlock()
	if a = attempts[key]; a != nil {
		a.expiry.Reset(consentLimit)
		return a, false
	}
	d := &Driver{getenv: getenv, bus: newBus()}
	d.screen.driver, d.screen.idleLimit, d.board.driver = d, idleLimit, d
	context.AfterFunc(d.bus.life, func() { _ = d.Close() })
	a = &attempt{driver: d, done: make(chan struct{})}
	a.expiry = time.AfterFunc(consentLimit, func() {
		if a.claim(key) {
			_ = d.Close()
		}
	})
	attempts[key] = a
	go func() {
		defer close(a.done)
		d.stall = time.AfterFunc(startLimit, d.bus.end)
		defer d.stall.Stop()
		if err := d.start(d.bus.life, key); err != nil {
			a.err = startError(err, d.Alive())
			_ = d.Close()
		}
	}()
	return a, true
}

// claim reports whether the caller is the one to take the attempt's outcome.
func (a *attempt) claim(key attemptKey) bool {
	attemptsMu.Lock()
	defer attemptsMu.Unlock()
	if attempts[key] != a {
		return false
	}
	delete(attempts, key)
	a.expiry.Stop()
	return true
}

func startError(err error, alive bool) error {
	if _, ok := errors.AsType[*wire.Error](err); ok {
		return err
	}
	if !alive {
		err = errors.New("it ended the session, or did not answer")
	}
	return wire.Errorf(wire.NoDisplay, "the desktop would not share its screen: %.200v", err).
		Then("check that PipeWire and xdg-desktop-portal run in that session, then repeat")
}

func (d *Driver) start(ctx context.Context, key attemptKey) error {
	if err := d.bus.connect(key.address); err != nil {
		return err
	}
	// Nobody is asked for consent to something that cannot work.
	if err := cmp.Or(d.bus.unlocked(ctx), checkGStreamer(ctx, d.getenv)); err != nil {
		return err
	}
	offered, err := portalOffered(ctx, d.bus)
	if err != nil {
		return err
	}
	// Under a portal this session is never started, and only tells of Caps Lock.
	d.locks, err = createMutter(ctx, d.bus)
	switch {
	case offered:
		err = d.startPortal(ctx, key.stateDir)
	case errors.Is(err, errNoMutter):
		err = wire.Errorf(wire.NoDisplay, "this desktop has no portal that offers remote control").
			Then("install xdg-desktop-portal with xdg-desktop-portal-gnome or xdg-desktop-portal-kde, then log in again")
	case err == nil:
		err = d.startMutter(ctx, d.locks)
	}
	if err != nil {
		return err
	}
	// Mutter makes its devices at their first use, and where the seat had none, applications
	// miss what comes before they have noticed. These two events do nothing else.
	if err := cmp.Or(d.session.key(ctx, key0, true), d.session.key(ctx, key0, false), d.session.shift(ctx, 0, 0)); err != nil {
		return err
	}
	return d.screen.wake(ctx)
}
