package x11

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"

	"limbic/drivers/desktop"
	"limbic/drivers/keysym"
	"limbic/protocol/wire"
)

const (
	maxRun       = 128                    // strokes sent between looks at the focus and the context
	releaseLimit = 2 * time.Second        // for letting go of keys, whether or not the caller has left
	heldLimit    = 500 * time.Millisecond // for a person to let go of a modifier
)

// keyboard is the keyboard for the length of one Type or Press. Characters that
// its layout lacks are put on spare keycodes, which restore empties again.
type keyboard struct {
	*Driver
	keys    *keymap
	state   keyState
	numLock byte // its mask, if it is on
	layout  map[xproto.Keysym]stroke
	shift   xproto.Keycode
	spare   []xproto.Keycode

	lent     []xproto.Keysym // what is on them now
	borrowed int             // how many of spare have been changed
	unlocked byte            // the locked and latched modifiers that were turned off
}

func (d *Driver) keyboard(ctx context.Context) (*keyboard, error) {
	d.selectXTEST()
	k := &keyboard{Driver: d}
	recovered := false
	free, err := until(ctx, heldLimit, func() (_ bool, err error) {
		if k.state, err = d.keyState(); err == nil && k.state.held != 0 && !recovered {
			recovered, err = true, d.recover() // the hand on the key may be a dead driver's
		}
		return k.state.held == 0, err
	})
	if err != nil {
		return nil, err
	}
	if !free {
		return nil, wire.Errorf(wire.Busy, "a modifier key is being held down on that desktop").Then("repeat once it is released")
	}
	if k.keys, err = d.keymap(); err != nil {
		return nil, err
	}
	k.numLock = k.state.locked & k.keys.modifier(keysym.NumLock, k.state.group).modifiers
	k.layout = k.keys.strokes(k.state.group, k.numLock)
	k.shift = k.keys.modifier(keysym.Shift, k.state.group).code
	if k.keys.device == coreDevice {
		k.spare = k.keys.spare()
	}
	return k, nil
}

// unlock turns off Caps Lock and its like. Num Lock changes no key that is used.
func (k *keyboard) unlock() {
	if k.unlocked = (k.state.locked | k.state.latched) &^ k.numLock; k.unlocked != 0 {
		k.lockModifiers(k.unlocked, 0, 0)
	}
}

func (k *keyboard) restore() {
	_ = k.borrow(nil)
	k.owed.borrowed = nil
	if k.unlocked != 0 {
		k.lockModifiers(k.unlocked, k.state.locked, k.state.latched)
	}
	_ = k.sync() // a lost connection is for the next call to report: the keys have gone in
}

// twoLevel is the type, in every keymap, whose second level is Shift's.
const twoLevel = 1

func (k key) looksBorrowed() bool {
	return k.types[0] == twoLevel && k.groupInfo == 1 && k.width == 2 && k.modifiers == 0
}

// borrow puts symbols on the spare keycodes, two on each, and empties the others
// that were borrowed. It is one change of the keymap, with the keys in between
// rewritten as they are: a window manager may spend 50 ms on each change.
func (k *keyboard) borrow(symbols []xproto.Keysym) error {
	if len(symbols) > 0 && len(symbols) <= len(k.lent) && slices.Equal(symbols, k.lent[:len(symbols)]) {
		return nil
	}
	k.lent = symbols
	if k.borrowed = max(k.borrowed, (len(symbols)+1)/2); k.borrowed == 0 {
		return nil
	}
	k.owed.borrowed = k.spare[:k.borrowed]
	k.publish()
	base := int(k.keys.keys[0].code)
	first := int(k.spare[0])
	keys := slices.Clone(k.keys.keys[first-base : int(k.spare[k.borrowed-1])-base+1])
	for i := 0; i < len(symbols); i += 2 {
		code, pair := k.spare[i/2], []xproto.Keysym{symbols[i], symbols[min(i+1, len(symbols)-1)]}
		keys[int(code)-first] = key{code: code, types: [4]byte{twoLevel}, groupInfo: 1, width: 2, symbols: pair}
	}
	return k.setKeys(keys)
}

// plan takes the next run from the start of text: its strokes, and the symbols
// to borrow for them. Enter and Tab can close a window or move the focus, so
// each is a run of its own, and what came before is confirmed first.
func (k *keyboard) plan(text []rune) (strokes []stroke, missing []xproto.Keysym) {
	// The lines of a text mostly need the same few symbols, which then stay where they are.
	needed := false
	if len(k.lent) < 2*len(k.spare) {
		missing = slices.Clone(k.lent)
	}
	for _, r := range text[:min(len(text), maxRun)] {
		if movesFocus(r) && len(strokes) > 0 {
			break
		}
		symbol := runeSymbol(r)
		next := k.layout[symbol]
		if next == nil {
			slot := slices.Index(missing, symbol)
			if slot < 0 {
				if slot = len(missing); slot == 2*len(k.spare) {
					break
				}
				missing = append(missing, symbol)
			}
			next, needed = stroke{k.shift, k.spare[slot/2]}[1-slot%2:], true
		}
		if strokes = append(strokes, next); movesFocus(r) {
			break
		}
	}
	if !needed {
		return strokes, nil
	}
	return strokes, missing
}

func movesFocus(r rune) bool { return r == '\n' || r == '\t' }

func (k *keyboard) strike(s stroke) {
	k.down(s)
	k.up(s)
}

func (k *keyboard) down(s stroke) {
	for _, code := range s {
		k.fake(xproto.KeyPress, byte(code))
	}
}

func (k *keyboard) up(s stroke) {
	for _, code := range slices.Backward(s) {
		k.fake(xproto.KeyRelease, byte(code))
	}
}

// someone returns the receiver, or an error if keys would be lost.
func (d *Driver) someone() (receiver, error) {
	to, err := d.receiver()
	if err == nil && to == (receiver{}) {
		err = desktop.ErrNoFocus()
	}
	return to, err
}

// Type enters text. If it stops early, the error says how much went in.
func (d *Driver) Type(ctx context.Context, text string) (wire.Delivered, error) {
	runes, sent := []rune(text), 0
	delivered, err := d.input(ctx, func() (wire.Delivered, error) {
		to, err := d.someone()
		if err != nil {
			return wire.No, err
		}
		k, err := d.keyboard(ctx)
		if err != nil {
			return wire.No, err
		}
		if (len(k.spare) == 0 || k.shift == 0) && slices.ContainsFunc(runes, func(r rune) bool { return k.layout[runeSymbol(r)] == nil }) {
			return wire.No, errNoSpare()
		}
		// Getting the keyboard ready may have meant waiting for someone to let go of a modifier.
		if now, err := d.someone(); err != nil || now.window != to.window {
			return wire.No, cmp.Or(err, error(wire.Errorf(wire.Stale, "another window took the keyboard focus, so no key was sent").Then("look, then repeat")))
		}
		k.unlock()
		defer k.restore()
		for sent < len(runes) {
			if sent > 0 {
				if to, err = k.carryOn(ctx, to, runes[sent-1]); err != nil {
					return wire.Yes, err
				}
			}
			strokes, missing := k.plan(runes[sent:])
			sent += len(strokes)
			if err := k.run(ctx, to, strokes, missing); err != nil {
				return wire.Maybe, err
			}
		}
		return wire.Yes, nil
	})
	if err != nil && sent > 0 {
		cause := wire.AsError(err)
		err = wire.Errorf(cause.Code, "%s, after %d of %d characters were sent", cause.Message, sent, len(runes)).
			Then("take a screenshot, then type only what is missing")
	}
	return delivered, err
}

// carryOn returns the receiver for the next run, unless the typing must stop.
func (k *keyboard) carryOn(ctx context.Context, before receiver, last rune) (receiver, error) {
	// The server queues keys without limit. Waiting for the application keeps it from
	// typing on long after a stop, and lets an Enter take effect before the focus is checked.
	if !before.grabbed && k.pings(before.window) {
		if _, err := k.fence(ctx, before); err != nil {
			return before, err
		}
	}
	if err := ctx.Err(); err != nil {
		return before, err
	}
	to, err := k.someone()
	if err != nil || to.window == before.window {
		return to, err
	}
	// Enter or Tab explains another window of the same application, or any once the first has closed.
	if movesFocus(last) {
		left, err := k.describe(to, before.window)
		if err != nil || len(left) == 0 || left[0].Hidden || k.sameClient(to.window, before.window) {
			return to, err
		}
	}
	return to, wire.Errorf(wire.Mismatch, "another window took the keyboard focus")
}

// run sends strokes, and returns once the spare keycodes may be changed again.
func (k *keyboard) run(ctx context.Context, to receiver, strokes []stroke, missing []xproto.Keysym) error {
	if len(missing) > 0 {
		if err := k.borrow(missing); err != nil {
			return err
		}
	}
	for _, s := range strokes {
		k.strike(s)
	}
	if len(missing) == 0 {
		return k.sync()
	}
	// Only if the keys all went to one window does its answer cover them.
	after, err := k.receiver()
	if err != nil {
		return err
	}
	passed, err := k.fence(ctx, to)
	if err == nil && (passed != answered || after != to) {
		return errUnconfirmed()
	}
	return err
}

func errUnconfirmed() error {
	return wire.Errorf(wire.Unconfirmed, "the application did not confirm that it read keys which the keyboard's layout lacks").
		Then("take a screenshot before you repeat it")
}

func errNoSpare() error {
	return wire.Errorf(wire.Unsupported, "the keyboard's layout lacks a key that is needed, and has no spare keycode to put it on").
		Then("switch the desktop to a layout that has it")
}
