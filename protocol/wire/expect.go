package wire

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Expect is a condition on the screen, written [!]KIND~WANT.
type Expect struct {
	Not  bool
	Kind string // text, url, title, value or element
	Want string
}

// ParseExpect reads one condition.
func ParseExpect(s string) (Expect, error) {
	rest, not := strings.CutPrefix(strings.TrimSpace(s), "!")
	kind, want, _ := strings.Cut(rest, "~")
	e := Expect{Not: not, Kind: strings.ToLower(strings.TrimSpace(kind)), Want: strings.TrimSpace(want)}
	if e.Want == "" || !utf8.ValidString(s) || !slices.Contains([]string{"text", "url", "title", "value", "element"}, e.Kind) {
		return Expect{}, Errorf(BadRequest, "cannot read an expect"). // it is not quoted, since it may hold a password
										Then("write text~X, url~X, title~X, value~X or element~ROLE NAME; a leading ! negates")
	}
	return e, nil
}

func (e Expect) String() string {
	if e.Not {
		return "!" + e.Kind + "~" + e.Want
	}
	return e.Kind + "~" + e.Want
}
