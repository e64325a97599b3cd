// Package keysym gives the X key symbols of characters and of wire.KeyNames, which
// X11, VNC and Wayland share. Finding a key that bears one is left to each driver.
package keysym

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// The symbols that drivers single out.
const (
	Shift    = 0xffe1
	CapsLock = 0xffe5
	NumLock  = 0xff7f
	AltGr    = 0xfe03
	Unicode  = 0x01000000 // plus a code point
)

// Key is a named key's symbol, with its spelling in a keymap.
type Key struct {
	Name   string
	Symbol uint32
}

// Named has each of wire.KeyNames. Meta is the key that X calls Super.
var Named = func() map[string]Key {
	keys := map[string]Key{
		"Enter": {"Return", 0xff0d}, "Tab": {"Tab", 0xff09}, "Escape": {"Escape", 0xff1b}, "Backspace": {"BackSpace", 0xff08},
		"Delete": {"Delete", 0xffff}, "Insert": {"Insert", 0xff63}, "Home": {"Home", 0xff50}, "End": {"End", 0xff57},
		"PageUp": {"Prior", 0xff55}, "PageDown": {"Next", 0xff56}, "ArrowLeft": {"Left", 0xff51}, "ArrowUp": {"Up", 0xff52},
		"ArrowRight": {"Right", 0xff53}, "ArrowDown": {"Down", 0xff54}, "CapsLock": {"Caps_Lock", CapsLock},
		"NumLock": {"Num_Lock", NumLock}, "ScrollLock": {"Scroll_Lock", 0xff14}, "PrintScreen": {"Print", 0xff61},
		"Pause": {"Pause", 0xff13}, "ContextMenu": {"Menu", 0xff67}, "Shift": {"Shift_L", Shift},
		"Control": {"Control_L", 0xffe3}, "Alt": {"Alt_L", 0xffe9}, "Meta": {"Super_L", 0xffeb},
	}
	for n := range 24 {
		name := "F" + strconv.Itoa(n+1)
		keys[name] = Key{name, 0xffbe + uint32(n)}
	}
	return keys
}()

// OfRune returns the symbol that types a character.
func OfRune(r rune) uint32 {
	switch {
	case r == '\n':
		return Named["Enter"].Symbol
	case r == '\t':
		return Named["Tab"].Symbol
	case r <= unicode.MaxLatin1:
		return uint32(r)
	}
	return Unicode + uint32(r)
}

// OfKey returns the symbol for a chord's key, or zero, and whether that is a character.
func OfKey(name string) (symbol uint32, character bool) {
	if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
		return OfRune(r), true
	}
	return Named[name].Symbol, false
}
