package wire

import (
	"testing"
	"unicode/utf8"
)

func TestParseExpect(t *testing.T) {
	for text, want := range map[string]Expect{
		"text~Saved":              {false, "text", "Saved"},
		" ! URL ~ /~ann/!a ":      {true, "url", "/~ann/!a"},
		"element~button Pay  now": {false, "element", "button Pay  now"},
		"title~日本":                {false, "title", "日本"},
		"!value~0":                {true, "value", "0"},
		"":                        {}, "Saved": {}, "text~ ": {}, "text=Saved": {}, "~a": {}, "!!text~a": {}, "colour~red": {}, "text~\xff": {},
	} {
		if got, err := ParseExpect(text); got != want || Is(err, BadRequest) != (want == Expect{}) {
			t.Errorf("%q gave %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func FuzzParseExpect(f *testing.F) {
	f.Add("! element ~button ~Save")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := ParseExpect(text)
		if err != nil {
			return
		}
		if again, err := ParseExpect(e.String()); err != nil || again != e || e.Want == "" || !utf8.ValidString(e.Want) {
			t.Fatalf("%q is %#v, and written out it is %#v, %v", text, e, again, err)
		}
	})
}
