//go:build linux

package wayland

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Keys go by their Linux codes, which are XKB's less xkbOffset.
const (
	xkbOffset = 8

	keyShift, keyControl, keyAlt, keyMeta = 42, 29, 56, 125
	keyLevel3, keyLevel5                  = 84, 195
	keyTab, keyEnter, keySpace            = 15, 28, 57
	keyExtra                              = 86  // beside the left Shift; it bears a chord's character that is not ASCII
	keyUnused                             = 247 // GTK 3 ignores a keymap's highest key
)

// masks has the bit that each modifier key sets.
var masks = map[uint32]uint32{keyShift: 1, keyControl: 1 << 2, keyAlt: 1 << 3, keyLevel5: 1 << 5, keyMeta: 1 << 6, keyLevel3: 1 << 7}

type namedKey struct {
	code   uint32
	symbol string
}

// namedKeys has wire.KeyNames.
var namedKeys = func() map[string]namedKey {
	keys := map[string]namedKey{
		"Enter": {keyEnter, "Return"}, "Tab": {keyTab, "Tab, ISO_Left_Tab"}, "Escape": {1, "Escape"}, "Backspace": {14, "BackSpace"},
		"Delete": {111, "Delete"}, "Insert": {110, "Insert"}, "Home": {102, "Home"}, "End": {107, "End"},
		"PageUp": {104, "Prior"}, "PageDown": {109, "Next"},
		"ArrowUp": {103, "Up"}, "ArrowDown": {108, "Down"}, "ArrowLeft": {105, "Left"}, "ArrowRight": {106, "Right"},
		"CapsLock": {58, "Caps_Lock"}, "NumLock": {69, "Num_Lock"}, "ScrollLock": {70, "Scroll_Lock"},
		"PrintScreen": {99, "Print"}, "Pause": {119, "Pause"}, "ContextMenu": {127, "Menu"},
		"Shift": {keyShift, "Shift_L"}, "Control": {keyControl, "Control_L"}, "Alt": {keyAlt, "Alt_L"}, "Meta": {keyMeta, "Super_L"},
	}
	for i, code := range []uint32{59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 87, 88, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194} {
		name := fmt.Sprint("F", i+1)
		keys[name] = namedKey{code, name}
	}
	return keys
}()

// The character keys of a US keyboard, row by row. Applications go by a key's
// code as well as its symbol, and Chromium drops a character on any other key.
const (
	plain   = "1234567890-=" + "qwertyuiop[]" + "asdfghjkl;'`" + `\zxcvbnm,./`
	shifted = "!@#$%^&*()_+" + "QWERTYUIOP{}" + `ASDFGHJKL:"~` + "|ZXCVBNM<>?"

	rowLength = 12
	levels    = 8 // on each of those keys: two for ASCII, the others for extras
	maxExtras = (levels - 2) * len(plain)
)

func characterKey(index int) uint32 {
	return []uint32{2, 16, 30, 43}[index/rowLength] + uint32(index%rowLength)
}

// keymap is a US layout with room for other characters.
type keymap struct {
	extras []rune
	chord  rune // on keyExtra
}

// stroke is the modifiers to hold, and then the key.
type stroke []uint32

// stroke returns nil for a character that the keymap lacks.
func (m keymap) stroke(r rune) stroke {
	switch r {
	case '\n':
		return stroke{keyEnter}
	case '\t':
		return stroke{keyTab}
	case ' ':
		return stroke{keySpace}
	}
	slot := strings.IndexRune(plain+shifted, r)
	if slot < 0 {
		if slot = slices.Index(m.extras, r); slot < 0 {
			return nil
		}
		slot += 2 * len(plain)
	}
	var s stroke
	for bit, modifier := range []uint32{keyShift, keyLevel3, keyLevel5} {
		if slot/len(plain)>>bit&1 != 0 {
			s = append(s, modifier)
		}
	}
	return append(s, characterKey(slot%len(plain)))
}

// with returns the keymap with as many as fit of the next characters that it lacks.
func (m keymap) with(text []rune) keymap {
	had := len(m.extras)
	m.extras = slices.Clone(m.extras)
	for _, r := range text {
		if len(m.extras) == maxExtras {
			break
		}
		if r > unicode.MaxASCII && !slices.Contains(m.extras, r) {
			m.extras = append(m.extras, r)
		}
	}
	slices.Sort(m.extras[had:]) // every application gets the keymap, so it must not spell the text
	return m
}

func symbol(r rune) string {
	if r > unicode.MaxLatin1 {
		r += 0x1000000
	}
	return fmt.Sprintf("%#x", r)
}

// keymapText has the standard types, actions and lights although nothing here
// uses them: Xwayland crashes on a keymap that is without, and takes its applications along.
const keymapText = `xkb_keymap {
xkb_keycodes "limbic" { minimum = 8; maximum = 255;
indicator 1 = "Caps Lock"; indicator 2 = "Num Lock"; indicator 3 = "Scroll Lock";
%s};
xkb_types "limbic" { include "complete"
type "LIMBIC" { modifiers = Shift+Mod5+Mod3; map[Shift] = 2; map[Mod5] = 3; map[Shift+Mod5] = 4;
  map[Mod3] = 5; map[Shift+Mod3] = 6; map[Mod5+Mod3] = 7; map[Shift+Mod5+Mod3] = 8;
  level_name[1] = "1"; level_name[2] = "2"; level_name[3] = "3"; level_name[4] = "4";
  level_name[5] = "5"; level_name[6] = "6"; level_name[7] = "7"; level_name[8] = "8"; };
};
xkb_compat "limbic" { include "complete" };
xkb_symbols "limbic" { name[1] = "Limbic";
%smodifier_map Shift { Shift_L }; modifier_map Control { Control_L }; modifier_map Mod1 { Alt_L };
modifier_map Mod3 { ISO_Level5_Shift }; modifier_map Mod4 { Super_L }; modifier_map Mod5 { ISO_Level3_Shift };
};
};
`

// String returns the keymap in XKB's text format.
func (m keymap) String() string {
	keys := map[uint32]string{keySpace: "space", keyLevel3: "ISO_Level3_Shift", keyLevel5: "ISO_Level5_Shift", keyUnused: "VoidSymbol"}
	for _, key := range namedKeys {
		keys[key.code] = key.symbol
	}
	if m.chord != 0 {
		keys[keyExtra] = symbol(m.chord) + ", " + symbol(unicode.ToUpper(m.chord))
	}
	for slot, r := range append([]rune(plain+shifted), m.extras...) {
		code := characterKey(slot % len(plain))
		keys[code] = strings.TrimPrefix(keys[code]+", "+symbol(r), ", ")
	}
	var codes, symbols []byte
	for _, code := range slices.Sorted(maps.Keys(keys)) {
		kind := []string{"ONE_LEVEL", "TWO_LEVEL", "LIMBIC"}[min(strings.Count(keys[code], ","), 2)]
		codes = fmt.Appendf(codes, "<K%d> = %d;\n", code, code+xkbOffset)
		symbols = fmt.Appendf(symbols, "key <K%d> { type = %q, symbols[1] = [ %s ] };\n", code, kind, keys[code])
	}
	return fmt.Sprintf(keymapText, codes, symbols)
}
