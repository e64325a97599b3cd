package x11

import (
	"slices"

	"github.com/jezek/xgb/xproto"

	"limbic/drivers/keysym"
)

const symLastModifier = 0xffee

func runeSymbol(r rune) xproto.Keysym { return xproto.Keysym(keysym.OfRune(r)) }

// keySymbol is keysym.OfKey in the X library's type.
func keySymbol(name string) (xproto.Keysym, bool) {
	symbol, character := keysym.OfKey(name)
	return xproto.Keysym(symbol), character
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
	shift, level3 := m.modifier(keysym.Shift, group), m.modifier(keysym.AltGr, group)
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
