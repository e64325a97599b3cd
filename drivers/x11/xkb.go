package x11

import (
	"encoding/binary"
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
	xkbSetMap         = 9
)

// The server makes these keyboards first, so their ids never vary.
const coreDevice, xtestDevice = 3, 5

// Parts of a keymap.
const typesPart, symbolsPart, modifiersPart = 1, 2, 4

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
	device byte
	types  []keyType
	keys   []key
}

func (d *Driver) keymap() (*keymap, error) {
	reply, err := d.xkb(xkbGetMap, 28, true, typesPart|symbolsPart|modifiersPart).Reply()
	if err != nil {
		return nil, err
	}
	return parseKeymap(reply)
}

// selectXTEST makes the core keyboard take on XTEST's layout, which may differ
// from the real keyboard's. It follows the device last used, and releasing a key
// that is up is a use that no application sees.
func (d *Driver) selectXTEST() { d.fake(xproto.KeyRelease, byte(d.setup.MinKeycode)) }

// setKeys replaces the symbols of consecutive keys. Real keyboards keep their own keymaps.
func (d *Driver) setKeys(keys []key) error {
	body, total := make([]byte, 32), 0
	for _, k := range keys {
		body = append(append(body, k.types[:]...), k.groupInfo, byte(k.width))
		body = binary.LittleEndian.AppendUint16(body, uint16(len(k.symbols)))
		for _, symbol := range k.symbols {
			body = binary.LittleEndian.AppendUint32(body, uint32(symbol))
		}
		total += len(k.symbols)
	}
	body[2] = symbolsPart
	body[6], body[7] = byte(d.setup.MinKeycode), byte(d.setup.MaxKeycode)
	body[10], body[11] = byte(keys[0].code), byte(len(keys))
	xgb.Put16(body[12:], uint16(total))

	xproto.GrabServer(d.conn)
	d.selectXTEST()
	body[0] = xtestDevice
	first := d.request("XKEYBOARD", xkbSetMap, body, false)
	body[0] = coreDevice
	second := d.request("XKEYBOARD", xkbSetMap, body, false)
	xproto.UngrabServer(d.conn)
	return errors.Join(second.Check(), first.Check())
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
	m := &keymap{device: head[1]}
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
