//go:build linux

package wayland

import (
	"context"
	"image"
	"slices"
	"time"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

const focusLimit = time.Second // for the compositor to act on a click or a request

type window struct {
	desktop.Window
	outline image.Rectangle // with its frame, in the compositor's units
}

// scene is the windows at one moment.
type scene struct {
	windows   []window // from front to back
	elsewhere bool     // keys may be going to something that is not listed, such as a launcher or a screen lock
	screen    screen   // nil if the windows have no boxes
}

func (d *Driver) scene(ctx context.Context) (scene, error) {
	s, err := d.screen(ctx)
	if err != nil {
		return scene{}, err
	}
	if d.sway == "" {
		return d.toplevelScene(), nil
	}
	var root node
	d.unlocked(func() { err = d.sway.ask(ctx, swayTree, "", &root) })
	found := root.scene(s)
	found.screen = s
	return found, err
}

func (s scene) find(matches func(window) bool) *desktop.Window {
	if i := slices.IndexFunc(s.windows, matches); i >= 0 {
		return &s.windows[i].Window
	}
	return nil
}

func (s scene) at(pixel image.Point) *desktop.Window {
	place, shown := s.screen.locate(pixel)
	return s.find(func(w window) bool {
		return shown && !w.Hidden && place.In(image.Rectangle{w.outline.Min.Mul(fine), w.outline.Max.Mul(fine)})
	})
}

func (d *Driver) focused(ctx context.Context) (*desktop.Window, error) {
	s, err := d.scene(ctx)
	if err != nil {
		return nil, err
	}
	if s.elsewhere {
		return &desktop.Window{}, nil
	}
	return s.find(func(w window) bool { return w.Active }), nil
}

// Focused returns the window that keys would reach, or nil. It is a zero Window
// while a launcher or a screen lock has the keyboard.
func (d *Driver) Focused(ctx context.Context) (*desktop.Window, error) {
	return call(ctx, d, func() (*desktop.Window, error) { return d.focused(ctx) })
}

// WindowAt returns the application's window at a point, or nil. It is a zero Window where that cannot be known.
func (d *Driver) WindowAt(ctx context.Context, at image.Point) (*desktop.Window, error) {
	return call(ctx, d, func() (*desktop.Window, error) {
		s, err := d.scene(ctx)
		if err != nil {
			return nil, err
		}
		if s.screen == nil || s.elsewhere {
			return &desktop.Window{}, nil
		}
		return s.at(at), nil
	})
}

// AwaitFocus waits for keys to go to the window at a point. Without boxes, any window's focus counts.
func (d *Driver) AwaitFocus(ctx context.Context, at image.Point) (bool, error) {
	return call(ctx, d, func() (bool, error) {
		return d.until(ctx, focusLimit, func() (bool, error) {
			if d.sway == "" {
				w, err := d.focused(ctx)
				return w != nil, err
			}
			s, err := d.scene(ctx)
			if err != nil {
				return false, err
			}
			w := s.at(at)
			return w != nil && w.Active, nil
		})
	})
}

// managed is scene for the methods that need every window.
func (d *Driver) managed(ctx context.Context) (scene, error) {
	if d.sway == "" && !d.listsToplevels() {
		return scene{}, wire.Errorf(wire.Unsupported, "the compositor does not list its windows").Then("take a screenshot, and use the pointer")
	}
	return d.scene(ctx)
}

// Windows lists the windows: the active one first, then from front to back, then the hidden ones.
func (d *Driver) Windows(ctx context.Context) ([]desktop.Window, error) {
	return call(ctx, d, func() ([]desktop.Window, error) {
		s, err := d.managed(ctx)
		if err != nil {
			return nil, err
		}
		var active, shown, hidden []desktop.Window
		for _, w := range s.windows {
			switch {
			case w.Active:
				active = append(active, w.Window)
			case w.Hidden:
				hidden = append(hidden, w.Window)
			default:
				shown = append(shown, w.Window)
			}
		}
		return slices.Concat(active, shown, hidden), nil
	})
}

// tell sends a window sway's verb, or else the foreign-toplevel request.
func (d *Driver) tell(ctx context.Context, id uint64, verb string, request func(*toplevel) error) error {
	s, err := d.managed(ctx)
	if err != nil {
		return err
	}
	if s.find(func(w window) bool { return w.ID == id }) == nil {
		return wire.Errorf(wire.NotFound, "that window is gone").Then("list the windows again")
	}
	if d.sway != "" {
		d.unlocked(func() { err = d.sway.command(ctx, id, verb) })
		return err
	}
	return request(d.toplevels[slices.IndexFunc(d.toplevels, func(t *toplevel) bool { return t.ID == id })])
}

// Raise shows a window in front, and returns once it has the keyboard's focus.
func (d *Driver) Raise(ctx context.Context, id uint64) error {
	focused, err := call(ctx, d, func() (bool, error) {
		if err := d.tell(ctx, id, "focus", func(t *toplevel) error { return d.activate(ctx, t) }); err != nil {
			return false, err
		}
		return d.until(ctx, focusLimit, func() (bool, error) {
			w, err := d.focused(ctx)
			return w != nil && w.ID == id, err
		})
	})
	if err == nil && !focused {
		return wire.Errorf(wire.Mismatch, "the compositor did not give that window the keyboard focus").Then("take a screenshot, and close what holds the focus")
	}
	return err
}

// Dismiss asks a window to close.
func (d *Driver) Dismiss(ctx context.Context, id uint64) error {
	_, err := call(ctx, d, func() (any, error) {
		return nil, d.tell(ctx, id, "kill", func(t *toplevel) error {
			d.send(t.handle, toplevelClose)
			return d.sync(ctx)
		})
	})
	return err
}
