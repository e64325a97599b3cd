//go:build linux

package wayland

import (
	"image"
	"slices"

	"limbic/drivers/desktop"
)

// toplevel is a window as foreign-toplevel describes it. Under sway it only gives word of changes.
type toplevel struct {
	desktop.Window
	handle object
}

func (d *Driver) listsToplevels() bool { return d.globals[ifaceToplevels].version > 0 }

func (d *Driver) followToplevels() {
	d.bind(ifaceToplevels, 1, func(e *event) {
		if e.opcode == onToplevel {
			d.addToplevel(e.object())
		}
	})
}

func (d *Driver) addToplevel(handle object) {
	const minimized, activated = 1, 2
	d.lastID++ // handles are used again
	t := &toplevel{desktop.Window{ID: d.lastID}, handle}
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
			t.Active, t.Hidden = false, false
			for states := (event{args: e.array()}); len(states.args) >= 4; {
				state := states.uint()
				t.Active, t.Hidden = t.Active || state == activated, t.Hidden || state == minimized
			}
			if t.Active {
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

func (d *Driver) toplevelScene() scene {
	s := scene{elsewhere: !d.listsToplevels()}
	for _, t := range d.toplevels {
		s.windows = append(s.windows, window{Window: t.Window})
	}
	return s
}
