package atspi

import (
	"context"
	"errors"
	"image"

	"github.com/godbus/dbus/v5"

	"limbic/protocol/wire"
)

const maxAncestors = 64

func middleOf(e *element) image.Point { return e.box.Min.Add(e.box.Max).Div(2) }

// reveal scrolls an element into view. The toolkits that cannot do that themselves have scroll bars that count in pixels.
// Turning the wheel would not do: over a list or a number it changes the value.
func (e *element) reveal(ctx context.Context) (wire.Delivered, error) {
	const anywhere = uint32(6)
	if delivered, err := e.send(ctx, e.object, "Component.ScrollTo", anywhere); !errors.Is(err, errors.ErrUnsupported) {
		return delivered, err
	}
	w, delivered := &walk{batch: newBatch(ctx)}, wire.No
	for pane, n := e, 0; n < maxAncestors && delivered == wire.No && !e.box.Empty(); n++ {
		var parent []any
		get(w.batch, e.peer, pane.object, "Accessible", "Parent", &parent, nil)
		if w.wait() != nil || objectOf(parent).null() {
			break
		}
		pane = &element{object: objectOf(parent), peer: e.peer}
		w.facts(pane)
		w.extents(pane)
		if w.wait() != nil || pane.role != roleScrollPane || middleOf(e).In(pane.box) {
			continue
		}
		for _, bar := range w.scrollBars(pane) {
			gap := middleOf(e).Sub(middleOf(pane))
			by, room := gap.X, pane.box.Dx()
			if bar.has(stateVertical) || bar.box.Dy() > bar.box.Dx() {
				by, room = gap.Y, pane.box.Dy()
			}
			if max(by, -by) < room/2 {
				continue
			}
			if moved, err := e.send(ctx, bar.object, setProperty, prefix+"Value", "CurrentValue", dbus.MakeVariant(max(0, bar.number+float64(by)))); err == nil {
				delivered = moved
			}
		}
	}
	if delivered == wire.No {
		return delivered, errors.Join(errors.ErrUnsupported, silence(ctx, e.peer.name, w.err))
	}
	return delivered, nil
}

// scrollBars returns a pane's bars with their values. In GTK 4 the value is a child's.
func (w *walk) scrollBars(pane *element) (bars []*element) {
	_ = w.descend(pane, func(e *element) bool { return e.role == roleScrollBar || e.parent.role == roleScrollBar }) // kept in the batch
	for _, bar := range pane.shown() {
		for _, part := range append(bar.shown(), bar) {
			if part.faces&hasValue != 0 {
				get(w.batch, part.peer, part.object, "Value", "CurrentValue", &part.number, nil)
				bars = append(bars, part)
			}
		}
	}
	_ = w.wait()
	return bars
}
