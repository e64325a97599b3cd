package x11

import (
	"context"
	"image"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"

	"limbic/drivers/desktop"
)

// How long a window manager may take to move the focus.
const (
	focusLimit = time.Second     // after a click
	raiseLimit = 3 * time.Second // after a request, which may start an animation
)

// application climbs from any window to the application's top-level one, which
// may be a menu. It returns zero for the root and for a window manager's own windows.
func (d *Driver) application(window xproto.Window) (xproto.Window, error) {
	for window != d.root && window != 0 {
		var state property
		var family xproto.QueryTreeCookie
		d.together(func() { state, family = d.ask(window, d.atoms.state), xproto.QueryTree(d.conn, window) })
		tree, err := family.Reply()
		if err != nil {
			return 0, unlessGone(err)
		}
		if state.exists() {
			return window, nil
		}
		if tree.Parent != d.root {
			window = tree.Parent
			continue
		}
		class := d.ask(window, xproto.AtomWmClass)
		wm, err := d.askManager()()
		if err != nil || wm.window != 0 && d.sameClient(window, wm.window) || wm.running && wm.window == 0 && !class.exists() {
			return 0, err
		}
		return window, nil
	}
	return 0, nil
}

func (d *Driver) applicationAt(at image.Point) (xproto.Window, error) {
	for window := d.root; ; {
		inside, err := xproto.TranslateCoordinates(d.conn, d.root, window, int16(at.X), int16(at.Y)).Reply()
		if err != nil {
			return 0, unlessGone(err)
		}
		if inside.Child == 0 {
			return d.application(window)
		}
		window = inside.Child
	}
}

// receiver is where keys go.
type receiver struct {
	window xproto.Window // the focused application's, or zero
	// grabbed is set while a menu, a launcher or a screen lock takes the keys
	// instead. X does not tell whose it is.
	grabbed bool
}

func (d *Driver) receiver() (r receiver, err error) {
	// Grabbing for a hidden window always fails, and the reason tells whether another has the keyboard.
	probe := xproto.GrabKeyboard(d.conn, false, d.own, xproto.TimeCurrentTime, xproto.GrabModeAsync, xproto.GrabModeAsync)
	focus, err := xproto.GetInputFocus(d.conn).Reply()
	if err != nil {
		return r, err
	}
	grab, err := probe.Reply()
	if err != nil {
		return r, err
	}
	r.grabbed = grab.Status == xproto.GrabStatusAlreadyGrabbed
	if focus.Focus != xproto.InputFocusPointerRoot && focus.Focus != d.root {
		r.window, err = d.application(focus.Focus)
		return r, err
	}
	pointer, err := xproto.QueryPointer(d.conn, d.root).Reply()
	if err == nil && pointer.SameScreen {
		r.window, err = d.applicationAt(image.Pt(int(pointer.RootX), int(pointer.RootY)))
	}
	return r, err
}

// one describes a window, or returns nil if there is none.
func (d *Driver) one(to receiver, window xproto.Window) (*desktop.Window, error) {
	if window == 0 {
		return nil, nil
	}
	all, err := d.describe(to, window)
	if len(all) == 0 {
		return nil, err
	}
	w := &all[0].Window
	if w.App != "" || !all[0].furniture {
		return w, nil
	}
	// A menu without a class goes by that of its application's other windows.
	others, _, err := d.windows()
	if i := slices.IndexFunc(others, func(o desktop.Window) bool { return d.sameClient(xproto.Window(o.ID), window) }); i >= 0 {
		w.App = others[i].App
	}
	return w, err
}

// Size returns the screen's present size.
func (d *Driver) Size(ctx context.Context) (image.Point, error) {
	return call(ctx, d, func() (image.Point, error) {
		size, err := xproto.GetGeometry(d.conn, xproto.Drawable(d.root)).Reply()
		if err != nil {
			return image.Point{}, err
		}
		return image.Pt(int(size.Width), int(size.Height)), nil
	})
}

// Focused returns the window that keys would reach, or nil. While the keyboard
// is grabbed its App is empty, since the keys may go to another application.
func (d *Driver) Focused(ctx context.Context) (*desktop.Window, error) {
	return call(ctx, d, func() (*desktop.Window, error) {
		to, err := d.receiver()
		if err != nil {
			return nil, err
		}
		if to.window != 0 {
			if d.titled != 0 && d.titled != to.window {
				d.listen(d.titled, 0)
			}
			d.titled = to.window
			d.listen(to.window, xproto.EventMaskPropertyChange)
		}
		window, err := d.one(to, to.window)
		if to.grabbed {
			if window == nil {
				window = &desktop.Window{}
			}
			window.App = ""
		}
		return window, err
	})
}

// WindowAt returns the application's window or menu at a point, or nil.
func (d *Driver) WindowAt(ctx context.Context, at image.Point) (*desktop.Window, error) {
	return call(ctx, d, func() (*desktop.Window, error) {
		window, err := d.applicationAt(at)
		if err != nil {
			return nil, err
		}
		to, err := d.receiver()
		if err != nil {
			return nil, err
		}
		return d.one(to, window)
	})
}

// AwaitFocus waits for keys to go to the window at a point.
func (d *Driver) AwaitFocus(ctx context.Context, at image.Point) (bool, error) {
	return call(ctx, d, func() (bool, error) {
		return until(ctx, focusLimit, func() (bool, error) {
			window, err := d.applicationAt(at)
			if err != nil {
				return false, err
			}
			to, err := d.receiver()
			return window != 0 && to.window == window, err
		})
	})
}
