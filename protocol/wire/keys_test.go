package wire

import (
	"slices"
	"testing"
	"unicode/utf8"
)

func TestParseChord(t *testing.T) {
	for text, want := range map[string]Chord{
		"Enter": {0, "Enter"}, "Return": {0, "Enter"}, "KP_Enter": {0, "Enter"}, "Page_Down": {0, "PageDown"}, "f12": {0, "F12"},
		"A": {0, "A"}, "é": {0, "é"}, "+": {0, "+"}, "_": {0, "_"}, " ": {0, " "}, "space": {0, " "}, "shift": {0, "Shift"},
		"ctrl+L":           {Ctrl, "l"},
		"ctrl + l":         {Ctrl, "l"},
		"ctrl+ ":           {Ctrl, " "},
		"ctrl++":           {Ctrl, "+"},
		"Control_L+c":      {Ctrl, "c"},
		"Super_L":          {0, "Meta"},
		"Control+Shift+Up": {Ctrl | Shift, "ArrowUp"},
		"cmd+option+esc":   {Meta | Alt, "Escape"},
		"ctrl+alt":         {Ctrl, "Alt"},
		"":                 {}, "ctrl+": {}, "a+b": {}, "hello": {}, "F25": {}, "ctrl+a ctrl+c": {}, "\x00": {}, "\xff": {},
	} {
		if got, err := ParseChord(text); got != want || Is(err, BadRequest) != (want == Chord{}) {
			t.Errorf("%q gave %+v, %v; want %+v", text, got, err, want)
		}
	}
	for alias, key := range keyAliases {
		if got, _ := ParseChord(alias); got.Key != key || len(key) > 1 && !slices.Contains(KeyNames, key) {
			t.Errorf("%s gave %q", alias, got.Key)
		}
	}
}

func FuzzParseChord(f *testing.F) {
	f.Add("ctrl+shift++")
	f.Add("alt+İ")
	f.Fuzz(func(t *testing.T, text string) {
		chord, err := ParseChord(text)
		if err != nil {
			return
		}
		written := chord.Key
		for name, modifier := range modifierKeys {
			if chord.Hold&modifier != 0 {
				written = name + "+" + written
			}
		}
		known := utf8.RuneCountInString(chord.Key) == 1 || slices.Contains(KeyNames, chord.Key)
		if again, err := ParseChord(written); err != nil || again != chord || !known || !utf8.ValidString(text) {
			t.Fatalf("%q is %+v, and written out it is %+v, %v", text, chord, again, err)
		}
	})
}
