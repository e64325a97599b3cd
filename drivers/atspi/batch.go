package atspi

import (
	"context"
	"image"
	"math"
	"time"

	"github.com/godbus/dbus/v5"

	"limbic/protocol/wire"
)

const (
	// maxAhead is how many questions are sent before their answers are read.
	maxAhead = 1024
	// grace is how long a write to an application that has stopped reading may outlast its context.
	grace = 200 * time.Millisecond
)

// batch sends questions without waiting for the answers, since the round trips are most of what a tree costs.
// A question that the application refuses, as when its object has gone, leaves its answer unused.
type batch struct {
	ctx   context.Context
	asked []question
	err   error
}

type question struct {
	call *dbus.Call
	use  func(body []any)
}

func newBatch(ctx context.Context) *batch { return &batch{ctx: ctx} }

func (b *batch) ask(conn *dbus.Conn, o object, method string, use func([]any), args ...any) {
	if len(b.asked) >= maxAhead {
		_ = b.wait() // kept in b.err
	}
	if b.err == nil && o.Path.IsValid() {
		b.asked = append(b.asked, question{conn.Object(o.Bus, o.Path).Go(method, 0, nil, args...), use})
	}
}

// wait uses each answer in turn, also those of the questions that are asked meanwhile.
func (b *batch) wait() error {
	for len(b.asked) > 0 && b.err == nil {
		q := b.asked[0]
		b.asked = b.asked[1:]
		select {
		case <-q.call.Done:
		case <-b.ctx.Done():
			b.err = b.ctx.Err()
			continue
		}
		if _, refused := q.call.Err.(dbus.Error); q.call.Err != nil && !refused { //nolint:errorlint // godbus wraps nothing
			b.err = errGone()
		} else if !refused && q.use != nil && len(q.call.Body) > 0 {
			q.use(q.call.Body)
		}
	}
	return b.err
}

// call asks an object of an application, and stores the answer if it has the right type.
func call[T any](b *batch, p peer, o object, method string, into *T, args ...any) {
	b.ask(p.conn, o, prefix+method, func(body []any) { *into, _ = body[0].(T) }, args...)
}

// get is call for a property, named as in "Accessible", "Name". then, unless nil, runs once it is stored.
func get[T any](b *batch, p peer, o object, face, name string, into *T, then func()) {
	b.ask(p.conn, o, "org.freedesktop.DBus.Properties.Get", func(body []any) {
		if variant, ok := body[0].(dbus.Variant); ok {
			*into, _ = variant.Value().(T)
		}
		if then != nil {
			then()
		}
	}, prefix+face, name)
}

// field returns a member of a D-Bus structure, or zero if the application sent something else.
func field[T any](structure []any, i int) (value T) {
	if i < len(structure) {
		value, _ = structure[i].(T)
	}
	return value
}

func objectOf(reference []any) object {
	return object{field[string](reference, 0), field[dbus.ObjectPath](reference, 1)}
}

func (o object) null() bool { return o.Path == "" || o.Path == "/org/a11y/atspi/null" }

// boxOf is empty for the extents by which toolkits say that something is not drawn.
// For what is only scrolled away, GTK 3 gives a size and no place.
func boxOf(extents []any) (box image.Rectangle, unplaced bool) {
	const far = 1 << 28
	number := func(i int) int { return int(field[int32](extents, i)) }
	x, y, width, height := number(0), number(1), number(2), number(3)
	if width <= 0 || height <= 0 || max(x, -x, y, -y, width, height) > far {
		return box, x == math.MinInt32 && min(width, height) > 1
	}
	return image.Rect(x, y, x+width, y+height), false
}

// silence words the end of a wait for an application.
func silence(ctx context.Context, name string, err error) error {
	if err != nil && ctx.Err() == context.DeadlineExceeded {
		return wire.Errorf(wire.Timeout, "the application %.80q does not answer", name).
			Then("wait and repeat, work in another window, or take a screenshot")
	}
	return err
}
