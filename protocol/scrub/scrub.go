// Package scrub strikes known secrets from text and from results, however a page has
// spelled them. A limb does it with the secrets that it has typed, and a brain again
// with its whole vault.
//
// It stops accidents, such as a page that logs what was typed. A page that means to
// disguise a secret can: keeping secrets from such pages is the job of their binding.
package scrub

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"sort"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"limbic/protocol/wire"
)

// Lengths, in bytes.
const (
	MinSecret = 4 // anything shorter would be struck out of ordinary words
	// A shorter word or number is struck only where it stands alone. Nor is less of a secret's
	// start struck before an ellipsis, since that would confirm guesses a character at a time.
	distinct = 8
	minCard  = 12
)

// Set is some secrets. It never changes, and a nil Set has none.
type Set struct {
	forms  []string // sorted, so those that share a start lie together
	starts [1 << 12]uint64
}

// New makes a set.
func New(secrets ...string) *Set {
	s := &Set{}
	for _, secret := range secrets {
		s.forms = append(s.forms, formsOf(secret)...)
	}
	s.forms = slices.DeleteFunc(s.forms, func(form string) bool { return len(form) < MinSecret })
	if len(s.forms) == 0 {
		return nil
	}
	slices.Sort(s.forms)
	s.forms = slices.Compact(s.forms)
	for _, form := range s.forms {
		word, bit := slot(form)
		s.starts[word] |= bit
	}
	return s
}

// slot places the first MinSecret bytes of text in Set.starts.
func slot(text string) (word uint32, bit uint64) {
	hash := (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * 2654435761 >> 14
	return hash >> 6, 1 << (hash & 63)
}

// formsOf lists the spellings that are not made a character at a time.
func formsOf(secret string) []string {
	if len(secret) < MinSecret {
		return nil
	}
	forms, visible := []string{secret}, without(secret, unseen)
	for _, text := range []string{secret, without(secret, unreadable), visible, norm.NFC.String(visible), norm.NFD.String(visible)} {
		line := strings.Join(strings.Fields(text), " ")
		forms = append(forms, line, strings.ToUpper(line), strings.ToLower(line))
	}
	if digits := strings.Join(strings.Fields(strings.ReplaceAll(visible, "-", "")), ""); len(digits) >= minCard && strings.Trim(digits, "0123456789") == "" {
		var groups []string
		for group := range slices.Chunk([]byte(digits), 4) {
			groups = append(groups, string(group))
		}
		forms = append(forms, digits, strings.Join(groups, " "), strings.Join(groups, "-"))
	}
	inHex := hex.EncodeToString([]byte(secret))
	forms = append(forms, inHex, strings.ToUpper(inHex))
	// A script's btoa takes one byte for each character.
	var latin []byte
	for _, r := range secret {
		latin = append(latin, byte(r))
	}
	for _, data := range []string{secret, string(latin)} {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			forms = append(forms, encoding.EncodeToString([]byte(data)))
			// Inside a longer text it may start at any of three places, and shares its ends with its neighbours.
			for shift := range 3 {
				whole := encoding.EncodeToString(append(make([]byte, shift), data...))
				if own := whole[(shift*8+5)/6 : (shift+len(data))*8/6]; len(own) >= distinct {
					forms = append(forms, own)
				}
			}
		}
	}
	return forms
}

// unseen is what a field or a site may drop from a value.
func unseen(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) }

// unreadable is what a look leaves out of a page's text: UNREADABLE in drivers/cdp/page/names.js.
func unreadable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Co) && (r < '\t' || r > '\r') || r == '\u200b' || r == '\u00ad' || r == '\ufeff'
}

func without(text string, dropped func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(text, dropped), "")
}

// Strike returns text with a mask in the place of each secret.
func (s *Set) Strike(text string) string {
	if s == nil {
		return text
	}
	var out strings.Builder
	done := 0
	for at := 0; at+MinSecret <= len(text); at++ {
		next := text[at : at+MinSecret]
		if word, bit := slot(next); s.starts[word]&bit == 0 && !escapes[next[0]] && !escapes[next[1]] && !escapes[next[2]] && !escapes[next[3]] {
			continue
		}
		m := match{text: text, start: at, steps: maxSteps}
		if m.follow(s.forms, 0, at); m.end > done {
			if at >= done { // otherwise it overlaps the last, whose mask serves for both
				out.WriteString(text[done:at])
				out.WriteString(wire.Mask)
			}
			done = m.end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// maxSteps bounds the other readings that are tried from one place, in text that is all escapes.
const maxSteps = 1 << 14

// match looks for the longest secret that begins at one place in a text.
type match struct {
	text       string
	start, end int
	steps      int
}

// follow goes on from text[at:] with the forms whose first depth bytes have been found.
func (m *match) follow(forms []string, depth, at int) {
	for ; len(forms) > 0; depth, at = depth+1, at+1 {
		rest := m.text[at:]
		if len(forms[0]) == depth && !m.inWord(forms[0], at) || depth >= distinct && strings.HasPrefix(rest, "…") {
			m.end = max(m.end, at)
		}
		if rest == "" {
			return
		}
		if escapes[rest[0]] {
			for meant, size := range readings(rest) {
				if m.steps--; m.steps > 0 && (meant != "" || depth > 0) {
					m.follow(narrow(forms, depth, meant), depth+len(meant), at+size)
				}
			}
		}
		forms = narrow(forms, depth, rest[:1])
	}
}

// narrow keeps the forms that have next at depth.
func narrow(forms []string, depth int, next string) []string {
	forms = forms[sort.Search(len(forms), func(i int) bool { return forms[i][depth:] >= next }):]
	return forms[:sort.Search(len(forms), func(i int) bool { return !strings.HasPrefix(forms[i][depth:], next) })]
}

// inWord reports whether a short word or number is only a part of a longer one.
func (m *match) inWord(form string, end int) bool {
	if len(form) >= distinct || strings.Trim(form, "0123456789") != "" && strings.ContainsFunc(form, func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }) {
		return false
	}
	before := m.text[:m.start]
	escaped := strings.HasSuffix(before[:max(0, len(before)-1)], `\`) || strings.HasSuffix(before[:max(0, len(before)-2)], "%")
	return before != "" && isAlphanumeric(before[len(before)-1]) && !escaped || end < len(m.text) && isAlphanumeric(m.text[end])
}

func isAlphanumeric(b byte) bool { return b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' }
