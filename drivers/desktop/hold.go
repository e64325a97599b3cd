package desktop

import (
	"context"
	"errors"
	"strings"
	"time"

	"limbic/protocol/wire"
)

const (
	// courtesy is how long a person must have left the keyboard and the pointer alone.
	courtesy = 600 * time.Millisecond
	// maxDown is how long a button stays down between commands.
	maxDown      = 30 * time.Second
	releaseLimit = time.Second // for letting go of a button after the caller has left
)

// hold is one session's use of the keyboard and the pointer: from its first input in a command until
// that ends, and for as long as it keeps a button down. Desktop.mu guards it.
type hold struct {
	by     *Screen
	ended  chan struct{}
	ousted bool                    // a person has taken over
	stop   context.CancelCauseFunc // of the input that is under way
	down   *time.Timer             // set while a button is down; it lets go
}

func errPerson() error {
	return wire.Errorf(wire.Busy, "a person is using that keyboard or mouse").Then("wait until they have finished, then look before you go on")
}

// yield gives way to a person.
func (d *Desktop) yield() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.person = time.Now(); d.hold.by == nil {
		return
	}
	if d.hold.ousted = true; d.hold.stop != nil {
		d.hold.stop(errPerson())
	}
	if d.hold.down != nil {
		d.hold.down.Reset(0)
	}
}

// take waits until no other session and no person is at the keyboard and the pointer.
func (s *Screen) take(ctx context.Context) error {
	d := s.desk
	for {
		d.mu.Lock()
		held, wait := d.hold, courtesy-time.Since(d.person)
		if held.by == nil && wait <= 0 {
			d.hold = hold{by: s, ended: make(chan struct{})}
		}
		d.mu.Unlock()
		refusal, calm := errPerson(), time.After(wait)
		switch {
		case held.by == s && held.ousted:
			return refusal
		case held.by == s:
			return nil
		case held.by == nil && wait <= 0:
			return nil
		case held.by != nil:
			refusal, calm = wire.Errorf(wire.Busy, "another session has that keyboard and mouse").Then("repeat when its command has ended"), nil
		}
		s.waited = true
		select {
		case <-calm:
		case <-held.ended:
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return refusal
			}
			return ctx.Err()
		}
	}
}

// input sends real input, under the hold. A person's input stops it.
func (s *Screen) input(ctx context.Context, send func(context.Context) (wire.Delivered, error)) (wire.Delivered, error) {
	if err := s.take(ctx); err != nil {
		return wire.No, err
	}
	d := s.desk
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	d.mu.Lock()
	d.hold.stop = stop
	d.mu.Unlock()
	s.via = d.driver.Via()
	delivered, err := drive(ctx, d, send)
	if cause := context.Cause(ctx); err != nil && wire.Is(cause, wire.Busy) {
		person := wire.AsError(cause)
		if _, progress, told := strings.Cut(wire.AsError(err).Message, ", after "); told { // how much of a text went in
			person.Message += ", after " + progress
		}
		err = person
	}
	if delivered == "" {
		delivered = wire.No
	}
	return delivered, err
}

// keepDown notes whether a button is down after a command, and sees to it that it does not stay so.
func (s *Screen) keepDown(down bool) {
	d := s.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hold.by != s {
		return
	}
	if d.hold.down != nil {
		d.hold.down.Stop()
	}
	if d.hold.down = nil; down {
		d.hold.down = time.AfterFunc(maxDown, s.letGo)
	}
}

// button is the one that the session keeps down.
func (s *Screen) button() Button {
	s.desk.mu.Lock()
	defer s.desk.mu.Unlock()
	if s.desk.hold.by == s && s.desk.hold.down != nil {
		return Left
	}
	return 0
}

func (s *Screen) letGo() {
	if s.button() == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseLimit)
	defer cancel()
	if at, err := s.Cursor(ctx); err == nil {
		_, _ = drive(ctx, s.desk, func(ctx context.Context) (wire.Delivered, error) { return s.desk.driver.Point(ctx, Pointer{At: at}) }) // nobody is left to tell
	}
	s.keepDown(false)
	if !s.working.Load() {
		s.give()
	}
}

// give ends the session's hold, unless it keeps a button down.
func (s *Screen) give() {
	d := s.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hold.by == s && d.hold.down == nil {
		close(d.hold.ended)
		d.hold = hold{}
	}
}
