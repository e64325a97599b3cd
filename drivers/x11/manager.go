package x11

import (
	"context"
	"slices"

	"github.com/jezek/xgb/xproto"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// frameDepth is how far inside its frame an application's window is looked for.
const frameDepth = 3

// manager is what is known of the window manager.
type manager struct {
	running bool
	window  xproto.Window // one of its own, if it follows the EWMH conventions
}

// askManager sends the requests, and returns a function that waits for the answer.
func (d *Driver) askManager() func() (manager, error) {
	check, attributes := d.ask(d.root, d.atoms.manager), xproto.GetWindowAttributes(d.conn, d.root)
	return func() (manager, error) {
		root, err := attributes.Reply()
		// The properties of a window manager outlive it.
		if err != nil || root.AllEventMasks&xproto.EventMaskSubstructureRedirect == 0 {
			return manager{}, err
		}
		return manager{running: true, window: xproto.Window(check.word(0))}, nil
	}
}

// toplevels returns the windows that may be applications', from back to front.
func (d *Driver) toplevels() (windows []xproto.Window, wm manager, err error) {
	var stacking property
	var answer func() (manager, error)
	d.together(func() { stacking, answer = d.ask(d.root, d.atoms.stacking), d.askManager() })
	if wm, err = answer(); err != nil {
		return nil, wm, err
	}
	if wm.window != 0 {
		for _, id := range stacking.words() {
			windows = append(windows, xproto.Window(id))
		}
		if len(windows) > 0 {
			return windows, wm, nil
		}
	}
	windows, err = d.within(d.root, wm, frameDepth)
	return windows, wm, err
}

// within finds the windows under a parent that the window manager has marked, or all if there is none.
func (d *Driver) within(parent xproto.Window, wm manager, depth int) (windows []xproto.Window, err error) {
	tree, err := xproto.QueryTree(d.conn, parent).Reply()
	if err != nil {
		return nil, unlessGone(err)
	}
	for _, child := range tree.Children {
		if !wm.running || d.ask(child, d.atoms.state).exists() {
			windows = append(windows, child)
		} else if depth > 1 {
			inside, err := d.within(child, wm, depth-1)
			if err != nil {
				return nil, err
			}
			windows = append(windows, inside...)
		}
	}
	return windows, nil
}

func (d *Driver) windows() ([]desktop.Window, manager, error) {
	to, err := d.receiver()
	if err != nil {
		return nil, manager{}, err
	}
	ids, wm, err := d.toplevels()
	if err != nil {
		return nil, wm, err
	}
	all, err := d.describe(to, ids...)
	var windows []desktop.Window
	for _, w := range slices.Backward(all) {
		switch {
		case w.furniture, w.Hidden && !wm.running: // toolkits keep windows that they never show
		case w.Active:
			windows = slices.Insert(windows, 0, w.Window)
		default:
			windows = append(windows, w.Window)
		}
	}
	return windows, wm, err
}

// Windows lists the applications' windows, without menus, panels and the backdrop.
func (d *Driver) Windows(ctx context.Context) ([]desktop.Window, error) {
	return call(ctx, d, func() ([]desktop.Window, error) {
		windows, _, err := d.windows()
		return windows, err
	})
}

// manage does work on one of the windows that Windows lists.
func (d *Driver) manage(ctx context.Context, id uint64, work func(xproto.Window, manager) error) error {
	_, err := call(ctx, d, func() (none struct{}, _ error) {
		windows, wm, err := d.windows()
		if err != nil {
			return none, err
		}
		if !slices.ContainsFunc(windows, func(w desktop.Window) bool { return w.ID == id }) {
			return none, wire.Errorf(wire.NotFound, "that window has closed").Then("list the windows again")
		}
		return none, work(xproto.Window(id), wm)
	})
	return err
}

// Raise shows a window in front, going to its workspace if need be, and returns once it has the focus.
func (d *Driver) Raise(ctx context.Context, id uint64) error {
	const fromPager = 2 // which stands for the user, and so may take the focus
	return d.manage(ctx, id, func(window xproto.Window, wm manager) error {
		if wm.window != 0 {
			if workspace := d.ask(window, d.atoms.workspace).word(everyWorkspace); workspace != everyWorkspace &&
				workspace != d.ask(d.root, d.atoms.shownWorkspace).word(workspace) {
				d.send(d.root, d.root, d.atoms.shownWorkspace, workspace)
			}
			d.send(d.root, window, d.atoms.active, fromPager)
		} else {
			xproto.MapWindow(d.conn, window)
			xproto.ConfigureWindow(d.conn, window, xproto.ConfigWindowStackMode, []uint32{xproto.StackModeAbove})
		}
		focused, err := until(ctx, raiseLimit, func() (bool, error) {
			if wm.window == 0 {
				xproto.SetInputFocus(d.conn, xproto.InputFocusPointerRoot, window, xproto.TimeCurrentTime)
			}
			to, err := d.receiver()
			return to == receiver{window: window}, err
		})
		if err == nil && !focused {
			return wire.Errorf(wire.Mismatch, "that window did not take the keyboard focus").
				Then("take a screenshot: a dialog, a menu or a screen lock may be keeping it")
		}
		return err
	})
}

// Dismiss asks a window to close. One that cannot be asked is left alone, since ending its program could lose work.
func (d *Driver) Dismiss(ctx context.Context, id uint64) error {
	return d.manage(ctx, id, func(window xproto.Window, _ manager) error {
		if !d.ask(window, d.atoms.protocols).lists(d.atoms.dismiss) {
			return wire.Errorf(wire.Unsupported, "that window takes no request to close").Then("use the application's own way to quit")
		}
		d.send(window, window, d.atoms.protocols, uint32(d.atoms.dismiss))
		return d.sync()
	})
}

// send sends a message about a window: to that window, or by way of the root to the window manager.
func (d *Driver) send(to, about xproto.Window, kind xproto.Atom, words ...uint32) {
	var mask uint32
	if to == d.root {
		mask = xproto.EventMaskSubstructureRedirect | xproto.EventMaskSubstructureNotify
	}
	data := make([]uint32, 5)
	copy(data, words)
	event := xproto.ClientMessageEvent{Format: 32, Window: about, Type: kind, Data: xproto.ClientMessageDataUnionData32New(data)}
	xproto.SendEvent(d.conn, false, to, mask, string(event.Bytes()))
}
