package portal

import (
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	symUnicode = 0x01000000 // plus a code point
	symEuro    = 0x20ac
)

// namedKeys has the keymap's names and symbols for wire.KeyNames, but for the function keys.
var namedKeys = map[string]struct {
	name   string
	symbol uint32
}{
	"Enter": {"Return", 0xff0d}, "Tab": {"Tab", 0xff09}, "Escape": {"Escape", 0xff1b}, "Backspace": {"BackSpace", 0xff08},
	"Delete": {"Delete", 0xffff}, "Insert": {"Insert", 0xff63}, "Home": {"Home", 0xff50}, "End": {"End", 0xff57},
	"PageUp": {"Prior", 0xff55}, "PageDown": {"Next", 0xff56}, "ArrowLeft": {"Left", 0xff51}, "ArrowUp": {"Up", 0xff52},
	"ArrowRight": {"Right", 0xff53}, "ArrowDown": {"Down", 0xff54}, "CapsLock": {"Caps_Lock", 0xffe5},
	"NumLock": {"Num_Lock", 0xff7f}, "ScrollLock": {"Scroll_Lock", 0xff14}, "PrintScreen": {"Print", 0xff61},
	"Pause": {"Pause", 0xff13}, "ContextMenu": {"Menu", 0xff67}, "Shift": {"Shift_L", 0xffe1},
	"Control": {"Control_L", 0xffe3}, "Alt": {"Alt_L", 0xffe9}, "Meta": {"Super_L", 0xffeb},
}

const symAltGr, symF1 = 0xfe03, 0xffbe

// symbolNames has the names of those symbols that this package can use. Later keymaps give numbers instead.
var symbolNames = sync.OnceValue(func() map[string]uint32 {
	symbols := map[string]uint32{"EuroSign": symEuro, "ISO_Level3_Shift": symAltGr, "guillemetleft": 0xab, "guillemetright": 0xbb, "ordmasculine": 0xba}
	for first, names := range map[uint32]string{
		0x20: `space exclam quotedbl numbersign dollar percent ampersand apostrophe parenleft parenright asterisk plus comma minus
			period slash`,
		0x3a: `colon semicolon less equal greater question at`,
		0x5b: `bracketleft backslash bracketright asciicircum underscore grave`,
		0x7b: `braceleft bar braceright asciitilde`,
		0xa0: `nobreakspace exclamdown cent sterling currency yen brokenbar section diaeresis copyright ordfeminine guillemotleft
			notsign hyphen registered macron degree plusminus twosuperior threesuperior acute mu paragraph periodcentered cedilla
			onesuperior masculine guillemotright onequarter onehalf threequarters questiondown Agrave Aacute Acircumflex Atilde
			Adiaeresis Aring AE Ccedilla Egrave Eacute Ecircumflex Ediaeresis Igrave Iacute Icircumflex Idiaeresis ETH Ntilde Ograve
			Oacute Ocircumflex Otilde Odiaeresis multiply Oslash Ugrave Uacute Ucircumflex Udiaeresis Yacute THORN ssharp agrave
			aacute acircumflex atilde adiaeresis aring ae ccedilla egrave eacute ecircumflex ediaeresis igrave iacute icircumflex
			idiaeresis eth ntilde ograve oacute ocircumflex otilde odiaeresis division oslash ugrave uacute ucircumflex udiaeresis
			yacute thorn ydiaeresis`,
	} {
		for i, name := range strings.Fields(names) {
			symbols[name] = first + uint32(i)
		}
	}
	for _, k := range namedKeys {
		symbols[k.name] = k.symbol
	}
	for n := range 24 {
		symbols["F"+strconv.Itoa(n+1)] = symF1 + uint32(n)
	}
	return symbols
})

// parseSymbol reads a symbol as a keymap spells it, and returns zero for one that is not known.
func parseSymbol(name string) uint32 {
	if len(name) == 1 {
		return uint32(name[0])
	}
	if digits, ok := strings.CutPrefix(name, "0x"); ok {
		if n, err := strconv.ParseUint(digits, 16, 32); err == nil {
			return uint32(n)
		}
	}
	if digits, ok := strings.CutPrefix(name, "U"); ok {
		if n, err := strconv.ParseUint(digits, 16, 21); err == nil && n > 0xff {
			return symUnicode + uint32(n)
		}
	}
	return symbolNames()[name]
}

// keySymbols returns the symbols that stand for a character, or for one of wire.KeyNames.
func keySymbols(name string) []uint32 {
	switch r, size := utf8.DecodeRuneInString(name); {
	case size < len(name) && name[0] == 'F':
		return []uint32{symbolNames()[name]}
	case size < len(name):
		return []uint32{namedKeys[name].symbol}
	case r == '\n':
		return keySymbols("Enter")
	case r == '\t':
		return keySymbols("Tab")
	case r == '€':
		return []uint32{symEuro, symUnicode + '€'}
	case r <= 0xff:
		return []uint32{uint32(r)}
	default:
		return []uint32{symUnicode + uint32(r)}
	}
}
