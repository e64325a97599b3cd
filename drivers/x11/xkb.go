package x11

import (
	"errors"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

// The few requests of the keyboard extension that typing needs; xgb has none of
// them. The core protocol cannot tell which modifiers reach which symbol.
const (
	xkbUseExtension   = 0
	xkbGetState       = 4
	xkbLatchLockState = 5
	xkbGetMap         = 8
)

func (d *Driver) useXKB() error {
	reply, err := d.request("XKEYBOARD", xkbUseExtension, []byte{1, 0, 0, 0}, true).Reply()
	if err == nil && reply[1] == 0 {
		return errors.New("its server does not speak version 1 of XKEYBOARD")
	}
	return err
}

// xkb sends a request about the core keyboard, padded to size bytes in all.
func (d *Driver) xkb(minor byte, size int, reply bool, fields ...byte) *xgb.Cookie {
	const coreKeyboard = 0x100
	body := make([]byte, size-4)
	xgb.Put16(body, coreKeyboard)
	copy(body[2:], fields)
	return d.request("XKEYBOARD", minor, body, reply)
}

// keyState is the keyboard's modifiers, as masks, and its group (the layout in use).
type keyState struct{ held, latched, locked, group, lockedGroup byte }

func (d *Driver) keyState() (keyState, error) {
	r, err := d.xkb(xkbGetState, 8, true).Reply()
	if err != nil {
		return keyState{}, err
	}
	return keyState{held: r[9], latched: r[10], locked: r[11], group: r[12], lockedGroup: r[13]}, nil
}

// lockModifiers sets, of the modifiers in mask, which are locked and which latched.
func (d *Driver) lockModifiers(mask, locked, latched byte) {
	d.xkb(xkbLatchLockState, 16, false, mask, locked&mask, 0, 0, mask, latched&mask)
}

func (d *Driver) lockGroup(group byte) { d.xkb(xkbLatchLockState, 16, false, 0, 0, 1, group) }

// keyType says which level of a key each set of modifiers selects.
type keyType struct {
	mask   byte
	levels map[byte]byte // level 0 where absent
}

type key struct {
	code      xproto.Keycode
	types     [4]byte // for each group
	groupInfo byte
	width     int
	symbols   []xproto.Keysym // width for each group
	modifiers byte            // those that it is bound to
}

type keymap struct {
	types []keyType
	keys  []key
}

func (d *Driver) keymap() (*keymap, error) {
	const types, symbols, modifierMap = 1, 2, 4
	reply, err := d.xkb(xkbGetMap, 28, true, types|symbols|modifierMap).Reply()
	if err != nil {
		return nil, err
	}
	return parseKeymap(reply)
}

func parseKeymap(reply []byte) (*keymap, error) {
	short := false
	take := func(n int) []byte {
		if short = short || n > len(reply); short {
			return make([]byte, n)
		}
		taken := reply[:n]
		reply = reply[n:]
		return taken
	}
	head := take(40)
	typeCount, firstKey, keyCount, boundCount := head[15], int(head[17]), int(head[20]), head[33]
	m := &keymap{}
	for range typeCount {
		h := take(8)
		t := keyType{mask: h[0], levels: map[byte]byte{}}
		for range h[5] {
			entry := take(8)
			if _, earlier := t.levels[entry[1]]; entry[0] != 0 && !earlier {
				t.levels[entry[1]] = entry[2]
			}
		}
		if preserves := h[6] != 0; preserves {
			take(4 * int(h[5]))
		}
		m.types = append(m.types, t)
	}
	for i := 0; i < keyCount && !short; i++ {
		h := take(8)
		k := key{code: xproto.Keycode(firstKey + i), types: [4]byte(h), groupInfo: h[4], width: int(h[5])}
		for range xgb.Get16(h[6:]) {
			k.symbols = append(k.symbols, xproto.Keysym(xgb.Get32(take(4))))
		}
		m.keys = append(m.keys, k)
	}
	for range boundCount {
		pair := take(2)
		if i := int(pair[0]) - firstKey; i >= 0 && i < len(m.keys) {
			m.keys[i].modifiers = pair[1]
		}
	}
	if short {
		return nil, errors.New("the X server's keymap is cut short")
	}
	return m, nil
}

// symbol returns what an application reads from a key, or zero.
func (m *keymap) symbol(k key, group, modifiers byte) xproto.Keysym {
	const clamp, redirect = 0x40, 0x80
	groups := min(k.groupInfo&0x0f, 4)
	switch {
	case groups == 0:
		return 0
	case group < groups:
	case k.groupInfo&clamp != 0:
		group = groups - 1
	case k.groupInfo&redirect != 0:
		if group = k.groupInfo >> 4 & 3; group >= groups {
			group = 0
		}
	default:
		group %= groups
	}
	if int(k.types[group]) >= len(m.types) {
		return 0
	}
	t := m.types[k.types[group]]
	level := int(t.levels[modifiers&t.mask])
	if i := int(group)*k.width + level; level < k.width && i < len(k.symbols) {
		return k.symbols[i]
	}
	return 0
}
