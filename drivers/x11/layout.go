package x11

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jezek/xgb/xproto"
)

const (
	symTab          = 0xff09
	symReturn       = 0xff0d
	symNumLock      = 0xff7f
	symShift        = 0xffe1
	symLastModifier = 0xffee
	symLevel3       = 0xfe03 // AltGr
	symF1           = 0xffbe
	symUnicode      = 0x01000000 // plus a code point
)

// namedKeys has wire.KeyNames but for the function keys. Meta is the key that X calls Super.
var namedKeys = map[string]xproto.Keysym{
	"Enter": symReturn, "Tab": symTab, "Escape": 0xff1b, "Backspace": 0xff08, "Delete": 0xffff, "Insert": 0xff63,
	"Home": 0xff50, "End": 0xff57, "PageUp": 0xff55, "PageDown": 0xff56,
	"ArrowLeft": 0xff51, "ArrowUp": 0xff52, "ArrowRight": 0xff53, "ArrowDown": 0xff54,
	"CapsLock": 0xffe5, "NumLock": symNumLock, "ScrollLock": 0xff14, "PrintScreen": 0xff61, "Pause": 0xff13,
	"ContextMenu": 0xff67, "Shift": symShift, "Control": 0xffe3, "Alt": 0xffe9, "Meta": 0xffeb,
}

func runeSymbol(r rune) xproto.Keysym {
	switch {
	case r == '\n':
		return symReturn
	case r == '\t':
		return symTab
	case r <= 0xff:
		return xproto.Keysym(r)
	}
	return symUnicode + xproto.Keysym(r)
}

// keySymbol returns the symbol for a chord's key, or zero, and whether it is a character.
func keySymbol(name string) (symbol xproto.Keysym, character bool) {
	if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
		return runeSymbol(r), true
	}
	if digits, ok := strings.CutPrefix(name, "F"); ok {
		if n, err := strconv.Atoi(digits); err == nil && n >= 1 && n <= 24 {
			return symF1 + xproto.Keysym(n-1), false
		}
	}
	return namedKeys[name], false
}

// stroke is keys that go down in order and come up in reverse.
type stroke []xproto.Keycode

// modifier finds a key that is bound to a modifier and bears the symbol. Its code is zero if there is none.
func (m *keymap) modifier(symbol xproto.Keysym, group byte) key {
	for _, k := range m.keys {
		if k.modifiers != 0 && m.symbol(k, group, 0) == symbol {
			return k
		}
	}
	return key{}
}

// strokes returns the shortest way to each symbol of a group while the
// modifiers in locked are on. A dead key has a symbol of its own, so it is never
// taken for the character that it shows.
func (m *keymap) strokes(group, locked byte) map[xproto.Keysym]stroke {
	shift, level3 := m.modifier(symShift, group), m.modifier(symLevel3, group)
	found := map[xproto.Keysym]stroke{}
	for _, hold := range [][]key{{}, {shift}, {level3}, {level3, shift}} {
		var held stroke
		modifiers := locked
		for _, k := range hold {
			held, modifiers = append(held, k.code), modifiers|k.modifiers
		}
		if slices.Contains(held, 0) {
			continue
		}
		for _, k := range m.keys {
			symbol := m.symbol(k, group, modifiers)
			// A named key under a modifier is another shortcut, and a character on
			// one of the keys past the main block may be taken for a media key.
			if named := symbol>>8 == 0xff; named && len(held) > 0 || !named && k.code > lastTypingKey {
				continue
			}
			if symbol != 0 && found[symbol] == nil {
				found[symbol] = append(slices.Clip(held), k.code)
			}
		}
	}
	return found
}

// lastTypingKey is the highest keycode of a keyboard's character keys, the yen key's.
const lastTypingKey = 132

// spare lists the keycodes that mean nothing.
func (m *keymap) spare() []xproto.Keycode {
	const noKey = 8 // toolkits subtract 8 and take zero for no key
	var codes []xproto.Keycode
	for _, k := range m.keys {
		if k.code > noKey && k.modifiers == 0 && !slices.ContainsFunc(k.symbols, func(s xproto.Keysym) bool { return s != 0 }) {
			codes = append(codes, k.code)
		}
	}
	return codes
}
