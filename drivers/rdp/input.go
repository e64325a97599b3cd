package rdp

import (
	"cmp"
	"context"
	"image"
	"slices"
	"strings"
	"time"
	"unicode"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// focusLimit is how long a click may take to show, before keys follow it regardless.
const focusLimit = 150 * time.Millisecond

// input sends input to the display, and counts it as delivered only if FreeRDP was there throughout.
func (d *Driver) input(send func() (wire.Delivered, error)) (wire.Delivered, error) {
	if err := d.ended(); err != nil {
		return wire.No, err
	}
	delivered, err := send()
	if gone := d.ended(); gone != nil && delivered != wire.No {
		return wire.Maybe, gone
	}
	if err != nil {
		return delivered, wire.AsError(err)
	}
	return delivered, nil
}

// Point takes the pointer through the states.
func (d *Driver) Point(ctx context.Context, states ...desktop.Pointer) (wire.Delivered, error) {
	select {
	case <-d.redrawn:
	default:
	}
	return d.input(func() (wire.Delivered, error) { return d.display.Point(ctx, states...) })
}

// Wheel turns the wheel at a point.
func (d *Driver) Wheel(ctx context.Context, at, notches image.Point) (wire.Delivered, error) {
	return d.input(func() (wire.Delivered, error) { return d.display.Wheel(ctx, at, notches) })
}

// AwaitFocus reports true, since RDP tells nothing of the focus. It first lets the click show,
// because keys would overtake one that a window manager is still considering.
func (d *Driver) AwaitFocus(ctx context.Context, _ image.Point) (bool, error) {
	select {
	case <-d.redrawn:
	case <-time.After(focusLimit):
	case <-ctx.Done():
	}
	err := cmp.Or(d.ended(), ctx.Err())
	return err == nil, err
}

// onKeyboard refuses what a US keyboard has no key for, since RDP carries only the places of keys.
func onKeyboard(text string) error {
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return wire.Errorf(wire.Unsupported, "RDP carries only the keys of a US keyboard, and the text has other characters").
			Then("keep to ASCII, or run a limb on that machine itself")
	}
	return nil
}

// Press presses a chord, calls during unless it is nil, and releases the chord.
func (d *Driver) Press(ctx context.Context, chord wire.Chord, during func() error) (wire.Delivered, error) {
	if err := onKeyboard(chord.Key); err != nil {
		return wire.No, err
	}
	if slices.Index(wire.KeyNames, chord.Key) > slices.Index(wire.KeyNames, "F12") {
		return wire.No, wire.Errorf(wire.Unsupported, "RDP's keyboard ends at F12").Then("use the pointer")
	}
	if both := wire.Ctrl | wire.Alt; !d.version2 && chord.Hold&both == both && (chord.Key == "d" || chord.Key == "m") {
		return wire.No, wire.Errorf(wire.Unsupported, "FreeRDP 3 keeps ctrl+alt+%s for itself", chord.Key).Then("use the pointer")
	}
	// X has a key of its own for <, in a place where Windows has a backslash.
	if chord.Key == "<" {
		chord = wire.Chord{Hold: chord.Hold | wire.Shift, Key: ","}
	}
	delivered, err := d.input(func() (wire.Delivered, error) { return d.display.Press(ctx, chord, during) })
	if chord.Key == "CapsLock" && delivered != wire.No {
		d.capsLock = !d.capsLock
	}
	return delivered, err
}

// Type enters ASCII text, and refuses any other.
func (d *Driver) Type(ctx context.Context, text string) (wire.Delivered, error) {
	if err := onKeyboard(text); err != nil {
		return wire.No, err
	}
	// Package x11 turns Caps Lock off without a key, which the server would not hear of.
	if toggle := (wire.Chord{Key: "CapsLock"}); d.capsLock {
		if _, err := d.Press(ctx, toggle, nil); err != nil {
			return wire.No, err
		}
		defer func() {
			brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
			defer cancel()
			_, _ = d.Press(brief, toggle, nil) // a session that has ended is for the next call to report
		}()
	}
	for sent := 0; sent < len(text); {
		var delivered wire.Delivered
		var err error
		part, _, _ := strings.Cut(text[sent:], "<")
		if part == "" {
			part = "<"
			delivered, err = d.Press(ctx, wire.Chord{Key: part}, nil)
		} else {
			delivered, err = d.input(func() (wire.Delivered, error) { return d.display.Type(ctx, part) })
		}
		if err != nil && sent > 0 {
			cause := wire.AsError(err)
			return wire.Maybe, wire.Errorf(cause.Code, "%s, beyond the first %d characters", cause.Message, sent).
				Then("take a screenshot, then type only what is missing")
		} else if err != nil {
			return delivered, err
		}
		sent += len(part)
	}
	return wire.Yes, nil
}
