package portal

import (
	"strconv"
	"strings"
	"sync"

	"limbic/drivers/keysym"
)

const symEuro = 0x20ac

// symbolNames has the names of those symbols that this package can use. Later keymaps give numbers instead.
var symbolNames = sync.OnceValue(func() map[string]uint32 {
	symbols := map[string]uint32{"EuroSign": symEuro, "ISO_Level3_Shift": keysym.AltGr, "guillemetleft": 0xab, "guillemetright": 0xbb, "ordmasculine": 0xba}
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
	for _, k := range keysym.Named {
		symbols[k.Name] = k.Symbol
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
			return keysym.Unicode + uint32(n)
		}
	}
	return symbolNames()[name]
}

// keySymbols returns the symbols that stand for a character, or for one of wire.KeyNames.
func keySymbols(name string) []uint32 {
	symbol, _ := keysym.OfKey(name)
	if name == "€" {
		return []uint32{symEuro, symbol}
	}
	return []uint32{symbol}
}
