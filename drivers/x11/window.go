package x11

import (
	"context"
	"errors"
	"image"
	"strings"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"limbic/drivers/desktop"
)

const (
	maxProperty = 1024        // bytes read of a title or a class
	focusLimit  = time.Second // for a window manager to act on a click
)

type atoms struct{ name, active, state, manager, protocols, ping, editres, fence xproto.Atom }

func (d *Driver) internAtoms() error {
	a := &d.atoms
	asked := map[*xproto.Atom]xproto.InternAtomCookie{}
	for atom, name := range map[*xproto.Atom]string{
		&a.name: "_NET_WM_NAME", &a.active: "_NET_ACTIVE_WINDOW", &a.state: "WM_STATE", &a.manager: "_NET_SUPPORTING_WM_CHECK",
		&a.protocols: "WM_PROTOCOLS", &a.ping: "_NET_WM_PING", &a.editres: "Editres", &a.fence: "_LIMBIC_FENCE",
	} {
		asked[atom] = xproto.InternAtom(d.conn, false, uint16(len(name)), name)
	}
	for atom, cookie := range asked {
		reply, err := cookie.Reply()
		if err != nil {
			return err
		}
		*atom = reply.Atom
	}
	return nil
}

// unlessGone drops the server's complaint about a window that closed while it was being asked about.
func unlessGone(err error) error {
	if _, ok := errors.AsType[xgb.Error](err); ok {
		return nil
	}
	return err
}

// property returns an empty reply if there is none. A lost connection shows in the next request.
func (d *Driver) property(window xproto.Window, name xproto.Atom) xproto.GetPropertyReply {
	reply, err := xproto.GetProperty(d.conn, false, window, name, xproto.AtomAny, 0, maxProperty/4).Reply()
	if err != nil {
		return xproto.GetPropertyReply{}
	}
	return *reply
}

func (d *Driver) has(window xproto.Window, name xproto.Atom) bool {
	return d.property(window, name).Type != xproto.AtomNone
}

func (d *Driver) text(window xproto.Window, name xproto.Atom) string {
	p := d.property(window, name)
	if p.Type == xproto.AtomString {
		latin1 := make([]rune, len(p.Value))
		for i, b := range p.Value {
			latin1[i] = rune(b)
		}
		return string(latin1)
	}
	return strings.ToValidUTF8(string(p.Value), "\uFFFD")
}

// application climbs from any window to the application's top-level one. It
// returns zero for the root and for a window manager's own windows.
func (d *Driver) application(window xproto.Window) (xproto.Window, error) {
	for window != d.root && window != 0 {
		if d.has(window, d.atoms.state) {
			return window, nil
		}
		tree, err := xproto.QueryTree(d.conn, window).Reply()
		if err != nil {
			return 0, unlessGone(err)
		}
		if tree.Parent != d.root {
			window = tree.Parent
			continue
		}
		root, err := xproto.GetWindowAttributes(d.conn, d.root).Reply()
		if err != nil {
			return 0, err
		}
		managed := root.AllEventMasks&xproto.EventMaskSubstructureRedirect != 0
		if !managed || d.has(window, xproto.AtomWmClass) && !d.has(window, d.atoms.manager) {
			return window, nil
		}
		break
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

func (d *Driver) describe(window xproto.Window) (*desktop.Window, error) {
	if window == 0 {
		return nil, nil
	}
	w := &desktop.Window{Title: d.text(window, d.atoms.name)}
	if w.Title == "" {
		w.Title = d.text(window, xproto.AtomWmName)
	}
	// WM_CLASS is the instance's name and then the application's.
	_, class, _ := strings.Cut(d.text(window, xproto.AtomWmClass), "\x00")
	w.App, _, _ = strings.Cut(class, "\x00")
	place := xproto.TranslateCoordinates(d.conn, window, d.root, 0, 0)
	size, err := xproto.GetGeometry(d.conn, xproto.Drawable(window)).Reply()
	if err != nil {
		return nil, unlessGone(err)
	}
	corner, err := place.Reply()
	if err != nil {
		return nil, unlessGone(err)
	}
	w.Box = box(corner.DstX, corner.DstY, size.Width, size.Height)
	return w, nil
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
		window, err := d.describe(to.window)
		if to.grabbed {
			if window == nil {
				window = &desktop.Window{}
			}
			window.App = ""
		}
		return window, err
	})
}

// WindowAt returns the application's window at a point, or nil.
func (d *Driver) WindowAt(ctx context.Context, at image.Point) (*desktop.Window, error) {
	return call(ctx, d, func() (*desktop.Window, error) {
		window, err := d.applicationAt(at)
		if err != nil {
			return nil, err
		}
		return d.describe(window)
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
