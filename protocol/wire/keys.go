package wire

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Modifiers is a set of held keys. The bits are those of the DevTools protocol.
type Modifiers int

// The modifiers.
const (
	Alt Modifiers = 1 << iota
	Ctrl
	Meta
	Shift
)

// Chord is one key, pressed while modifiers are held.
type Chord struct {
	Hold Modifiers
	Key  string // one character, or one of KeyNames
}

// KeyNames lists the keys that are not characters, by their UI Events names.
var KeyNames = func() []string {
	names := strings.Fields(`Enter Tab Escape Backspace Delete Insert Home End PageUp PageDown ArrowUp ArrowDown
		ArrowLeft ArrowRight CapsLock NumLock ScrollLock PrintScreen Pause ContextMenu Alt Control Meta Shift`)
	for n := 1; n <= 24; n++ {
		names = append(names, "F"+strconv.Itoa(n))
	}
	return names
}()

// keyAliases holds the spellings of xdotool and of people, folded as in keyName.
var keyAliases = map[string]string{
	"return": "Enter", "kpenter": "Enter", "esc": "Escape", "del": "Delete", "ins": "Insert",
	"pgup": "PageUp", "prior": "PageUp", "pgdn": "PageDown", "next": "PageDown",
	"up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
	"print": "PrintScreen", "menu": "ContextMenu", "ctrl": "Control", "option": "Alt",
	"cmd": "Meta", "command": "Meta", "super": "Meta", "win": "Meta",
	"controll": "Control", "controlr": "Control", "altl": "Alt", "altr": "Alt",
	"shiftl": "Shift", "shiftr": "Shift", "superl": "Meta", "superr": "Meta",
	"kpadd": "+", "kpsubtract": "-", "kpmultiply": "*", "kpdivide": "/", "kpdecimal": ".",
	"space": " ", "plus": "+", "minus": "-", "equal": "=", "comma": ",", "period": ".", "slash": "/",
}

var modifierKeys = map[string]Modifiers{"Alt": Alt, "Control": Ctrl, "Meta": Meta, "Shift": Shift}

func keyName(s string) string {
	s = cmp.Or(strings.Trim(s, " "), s)
	if r, size := utf8.DecodeRuneInString(s); size == len(s) && r != utf8.RuneError && unicode.IsPrint(r) {
		return s
	}
	folded := strings.NewReplacer("_", "", " ", "").Replace(strings.ToLower(s))
	for _, name := range KeyNames {
		if strings.EqualFold(name, folded) {
			return name
		}
	}
	if digit, keypad := strings.CutPrefix(folded, "kp"); keypad && len(digit) == 1 && unicode.IsDigit(rune(digit[0])) {
		return digit
	}
	return keyAliases[folded]
}

// ParseChord reads a chord such as "Enter", "ctrl+l" or "ctrl++".
func ParseChord(s string) (Chord, error) {
	var chord Chord
	rest := s
	for {
		held, after, more := strings.Cut(rest, "+")
		modifier := modifierKeys[keyName(held)]
		if !more || modifier == 0 {
			break
		}
		chord.Hold, rest = chord.Hold|modifier, after
	}
	if chord.Key = keyName(rest); chord.Key == "" {
		return Chord{}, Errorf(BadRequest, "%.40q is not a key", s).
			Then("name one key, such as Enter, Tab, Escape, ArrowDown, F5 or ctrl+l; use type for text")
	}
	// People write ctrl+L for the key that is marked L; they do not mean Shift.
	if chord.Hold != 0 && utf8.RuneCountInString(chord.Key) == 1 {
		chord.Key = strings.ToLower(chord.Key)
	}
	return chord, nil
}
