//go:build linux

package wayland

import (
	"context"
	"errors"
	"image"
	"slices"

	"limbic/drivers/desktop"
)

// toplevel is a window as foreign-toplevel describes it. Under sway it only gives word of changes.
type toplevel struct {
	desktop.Window
	handle object
	full   bool // it fills its output
}

func (d *Driver) listsToplevels() bool { return d.globals[ifaceToplevels].version > 0 }

func (d *Driver) followToplevels() {
	d.bind(ifaceToplevels, 2, func(e *event) {
		if e.opcode == onToplevel {
			d.addToplevel(e.object())
		}
	})
}

func (d *Driver) addToplevel(handle object) {
	const minimized, activated, fullscreen = 1, 2, 3
	d.lastID++ // handles are used again
	t := &toplevel{Window: desktop.Window{ID: d.lastID}, handle: handle}
	d.toplevels = append(d.toplevels, t)
	others := func() []*toplevel {
		return slices.DeleteFunc(d.toplevels, func(other *toplevel) bool { return other == t })
	}
	d.adopt(handle, func(e *event) {
		switch e.opcode {
		case onTitle:
			t.Title = e.string()
		case onAppID:
			t.App = e.string()
		case onState:
			var states []uint32
			for list := (event{args: e.array()}); len(list.args) >= 4; {
				states = append(states, list.uint())
			}
			t.Hidden, t.full = slices.Contains(states, minimized), slices.Contains(states, fullscreen)
			if t.Active = slices.Contains(states, activated); t.Active {
				d.toplevels = slices.Insert(others(), 0, t)
			}
		case onDone:
			d.report(image.Rectangle{})
		case onClosed:
			d.toplevels = others()
			d.discard(handle, toplevelDestroy)
			d.report(image.Rectangle{})
		}
	})
}

func (d *Driver) activate(ctx context.Context, t *toplevel) error {
	d.send(t.handle, toplevelRestore)
	d.send(t.handle, toplevelActivate, d.seat)
	// A compositor may announce the new state only after it has answered.
	if err := errors.Join(d.sync(ctx), d.sync(ctx)); err != nil || t.Active || !slices.Contains(d.toplevels, t) {
		return err
	}
	// Nothing is raised over a full-screen window.
	if front := d.toplevels[0]; front.Active && front.full {
		d.send(front.handle, toplevelShrink)
		d.send(t.handle, toplevelActivate, d.seat)
	}
	return nil
}

func (d *Driver) toplevelScene() scene {
	s := scene{elsewhere: !d.listsToplevels()}
	for _, t := range d.toplevels {
		s.windows = append(s.windows, window{Window: t.Window})
	}
	return s
}
