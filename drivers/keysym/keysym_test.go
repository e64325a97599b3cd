package keysym

import (
	"testing"

	"limbic/protocol/wire"
)

func TestEachNamedKeyHasItsOwnSymbol(t *testing.T) {
	taken := map[uint32]string{0: "no key"}
	for _, name := range wire.KeyNames {
		symbol, character := OfKey(name)
		if character || taken[symbol] != "" {
			t.Errorf("%s has the symbol %#x of %q; character: %v", name, symbol, taken[symbol], character)
		}
		taken[symbol] = name
	}
}

func TestOfKey(t *testing.T) {
	for name, want := range map[string]uint32{"F": 'F', "F24": 0xffd5, "F25": 0, "": 0, "\n": 0xff0d, "ÿ": 0xff, "世": 0x01004e16} {
		if got, _ := OfKey(name); got != want {
			t.Errorf("%q has %#x, want %#x", name, got, want)
		}
	}
}
