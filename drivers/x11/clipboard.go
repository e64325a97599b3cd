package x11

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"limbic/protocol/wire"
)

// clipboardLimit is how long an application may take to hand the clipboard over, or to take it.
const clipboardLimit = 10 * time.Second

// clipboard is a connection for one reading or one offer of the clipboard. The driver's own
// will not do: pastes are served at any time, and a hung owner is escaped by hanging up.
type clipboard struct {
	sock   *socket
	conn   *xgb.Conn
	window xproto.Window
	since  xproto.Timestamp

	selection, utf8, plain, anyText, targets, timestamp, incr, parcel xproto.Atom
}

// clipboardWindows varies the window's id, which the server would repeat, so that no reading gets an earlier one's late answer.
var clipboardWindows atomic.Uint32

// withClipboard connects, and does work that ends when ctx or the driver does. Unless work succeeds, it also hangs up.
func (d *Driver) withClipboard(ctx context.Context, work func(*clipboard) error) (*clipboard, error) {
	if !d.Alive() {
		return nil, errGone()
	}
	ctx, cancel := context.WithTimeout(ctx, clipboardLimit)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	c := &clipboard{}
	var err error
	if c.sock, c.conn, err = connect(ctx, d.where, d.xauthority); err == nil {
		stop := context.AfterFunc(ctx, func() { _ = c.sock.Close() })
		if err = c.prepare(d.root); err == nil {
			err = work(c)
		}
		if stop() && err == nil {
			return c, nil
		}
		c.hangUp()
	}
	switch {
	case !d.Alive() || ctx.Err() == nil && errors.Is(err, io.EOF):
		return nil, errGone()
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, wire.Errorf(wire.Timeout, "the clipboard was not handed over in time").
			Then("check that the application that copied last is not frozen, then repeat")
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, err
}

func (c *clipboard) prepare(root xproto.Window) error {
	if err := errors.Join(c.sock.SetDeadline(time.Time{}), intern(c.conn, map[*xproto.Atom]string{
		&c.selection: "CLIPBOARD", &c.utf8: "UTF8_STRING", &c.plain: "text/plain;charset=utf-8", &c.anyText: "TEXT",
		&c.targets: "TARGETS", &c.timestamp: "TIMESTAMP", &c.incr: "INCR", &c.parcel: "_LIMBIC_CLIPBOARD",
	})); err != nil {
		return err
	}
	setup := xproto.Setup(c.conn)
	c.window = xproto.Window(setup.ResourceIdBase | clipboardWindows.Add(1)&setup.ResourceIdMask)
	if err := xproto.CreateWindowChecked(c.conn, 0, c.window, root, 0, 0, 1, 1, 0, xproto.WindowClassInputOnly, 0,
		xproto.CwEventMask, []uint32{xproto.EventMaskPropertyChange}).Check(); err != nil {
		return err
	}
	// Changing a property is the way to learn the server's time.
	xproto.ChangeProperty(c.conn, xproto.PropModeReplace, c.window, c.timestamp, xproto.AtomInteger, 8, 0, nil)
	changed, err := await(c, func(xproto.PropertyNotifyEvent) bool { return true })
	c.since = changed.Time
	return err
}

// hangUp returns once xgb's reader has ended.
func (c *clipboard) hangUp() {
	_ = c.sock.Close()
	_, _ = await(c, func(xgb.Event) bool { return false })
}

// await drops events until one is wanted.
func await[E xgb.Event](c *clipboard, wanted func(E) bool) (none E, _ error) {
	for {
		event, failure := c.conn.WaitForEvent()
		if event == nil && failure == nil {
			return none, io.EOF
		}
		if e, ok := event.(E); ok && wanted(e) {
			return e, nil
		}
	}
}

// ReadClipboard returns the clipboard's text, which is empty if it holds something else.
func (d *Driver) ReadClipboard(ctx context.Context) (text string, err error) {
	c, err := d.withClipboard(ctx, func(c *clipboard) error {
		for _, target := range []xproto.Atom{c.utf8, c.plain, xproto.AtomString} {
			kind, value, err := c.fetch(target)
			if err != nil {
				return err
			}
			// Some owners answer every request with what they have, be it a picture.
			if kind == c.utf8 || kind == c.plain || kind == xproto.AtomString {
				if text = decode(kind, value); len(text) > wire.MaxText {
					return wire.Errorf(wire.TooLarge, "the clipboard holds more than %d bytes of text", wire.MaxText).Then("copy less at a time")
				}
				break
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	c.hangUp()
	return text, nil
}

// fetch asks the owner for a target. It keeps little more than wire.MaxText bytes, but takes
// every piece, since an owner that is left in mid-transfer may serve nobody else.
func (c *clipboard) fetch(target xproto.Atom) (kind xproto.Atom, value []byte, err error) {
	xproto.ConvertSelection(c.conn, c.window, c.selection, target, c.parcel, c.since)
	answer, err := await(c, func(xproto.SelectionNotifyEvent) bool { return true })
	if err != nil || answer.Property == xproto.AtomNone {
		return 0, nil, err
	}
	for pieces := false; ; {
		piece, err := xproto.GetProperty(c.conn, true, c.window, answer.Property, xproto.AtomAny, 0, wire.MaxText/4+1).Reply()
		if err != nil {
			return 0, nil, err
		}
		if piece.BytesAfter > 0 {
			xproto.DeleteProperty(c.conn, c.window, answer.Property)
		}
		switch {
		case piece.Type == c.incr:
			pieces = true
		case !pieces:
			return piece.Type, piece.Value, nil
		case piece.Type == xproto.AtomNone: // word of a piece that has been taken already
		case len(piece.Value) == 0:
			return kind, value, nil
		case len(value) <= wire.MaxText:
			kind, value = piece.Type, append(value, piece.Value...)
		}
		if _, err := await(c, func(e xproto.PropertyNotifyEvent) bool {
			return e.Atom == answer.Property && e.State == xproto.PropertyNewValue
		}); err != nil {
			return 0, nil, err
		}
	}
}
