package x11

import (
	"cmp"
	"encoding/binary"
	"image"
	"math"
	"strings"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"limbic/drivers/desktop"
)

const (
	everyWorkspace = math.MaxUint32
	resources      = "X-Resource"
)

// described is a window, and whether it is a menu, a panel or the like.
type described struct {
	desktop.Window
	furniture bool
}

// describe describes windows in one round trip, and leaves out those that have closed.
func (d *Driver) describe(to receiver, windows ...xproto.Window) (all []described, err error) {
	var workspace property
	answers := make([]func(uint32) (described, error), len(windows))
	d.together(func() {
		workspace = d.ask(d.root, d.atoms.shownWorkspace)
		for i, window := range windows {
			answers[i] = d.askAbout(window)
		}
	})
	shown := workspace.word(everyWorkspace)
	for i, answer := range answers {
		if w, err := answer(shown); err == nil {
			w.Active = windows[i] == to.window
			all = append(all, w)
		} else if unlessGone(err) != nil {
			return nil, err
		}
	}
	return all, nil
}

// askAbout sends the requests about a window, and returns a function that waits for the answer.
func (d *Driver) askAbout(window xproto.Window) func(shownWorkspace uint32) (described, error) {
	a := &d.atoms
	name, oldName, class := d.ask(window, a.name), d.ask(window, xproto.AtomWmName), d.ask(window, xproto.AtomWmClass)
	kind, states, workspace, shadow := d.ask(window, a.kind), d.ask(window, a.states), d.ask(window, a.workspace), d.ask(window, a.shadow)
	pid := d.askPID(window)
	attributes, geometry := xproto.GetWindowAttributes(d.conn, window), xproto.GetGeometry(d.conn, xproto.Drawable(window))
	place := xproto.TranslateCoordinates(d.conn, window, d.root, 0, 0)
	return func(shownWorkspace uint32) (w described, err error) {
		corner, err := place.Reply()
		if err != nil {
			return w, err
		}
		size, err := geometry.Reply()
		if err != nil {
			return w, err
		}
		is, err := attributes.Reply()
		if err != nil {
			return w, err
		}
		w.ID, w.PID, w.Title = uint64(window), pid(), cmp.Or(name.text(), oldName.text())
		// WM_CLASS is the instance's name and then the application's.
		names := strings.Split(class.text()+"\x00", "\x00")
		w.App = cmp.Or(names[1], names[0])
		w.Box = box(corner.DstX, corner.DstY, size.Width, size.Height)
		if e := shadow.words(); len(e) == 4 { // left, right, top, bottom
			w.Box = w.Box.Intersect(image.Rectangle{w.Box.Min.Add(image.Pt(int(e[0]), int(e[2]))), w.Box.Max.Sub(image.Pt(int(e[1]), int(e[3])))})
		}
		on := workspace.word(everyWorkspace)
		elsewhere := on != shownWorkspace && on != everyWorkspace && shownWorkspace != everyWorkspace
		w.Hidden = is.MapState != xproto.MapStateViewable || states.lists(a.hidden) || elsewhere
		w.furniture = is.OverrideRedirect || is.Class == xproto.WindowClassInputOnly || kind.lists(a.dock, a.backdrop)
		return w, nil
	}
}

// askPID prefers the server's word to the window's, which menus often lack and a sandbox gets wrong.
func (d *Driver) askPID(window xproto.Window) func() int {
	const queryClientIDs, localPID, pidOffset = 4, 2, 44
	claimed := d.ask(window, d.atoms.pid)
	var known *xgb.Cookie
	if d.conn.Extensions[resources] != 0 {
		body, _ := binary.Append(nil, binary.LittleEndian, []uint32{1, uint32(window), localPID})
		known = d.request(resources, queryClientIDs, body, true)
	}
	return func() int {
		if known != nil {
			if reply, _ := known.Reply(); len(reply) >= pidOffset+4 {
				return int(xgb.Get32(reply[pidOffset:]))
			}
		}
		return int(claimed.word(0))
	}
}

// sameClient reports whether one connection made both windows.
func (d *Driver) sameClient(a, b xproto.Window) bool { return uint32(a^b)&^d.setup.ResourceIdMask == 0 }
