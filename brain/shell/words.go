package shell

import (
	"strings"
	"unicode"

	"limbic/protocol/wire"
)

// split cuts text into words as a POSIX shell does, but for two things: & ; | # $ are ordinary,
// as URIs need, and so is a backslash before anything but a quote or a space, as Windows paths need.
// It also says where the last word starts, which is the end of text if that follows a space.
func split(text string) (words []string, last int, err error) {
	var word strings.Builder
	var quote rune
	inWord, escaped := false, false
	for i, r := range text {
		if !inWord && !unicode.IsSpace(r) {
			inWord, last = true, i
		}
		escapable := map[rune]string{0: `"' `, '"': `"\`}[quote]
		switch {
		case escaped:
			escaped = false
			word.WriteRune(r)
		case r == '\\' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0:
			escaped = true
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if inWord {
		words = append(words, word.String())
	} else {
		last = len(text)
	}
	if quote != 0 {
		err = wire.Errorf(wire.BadRequest, "a %c is not closed", quote).Then(`close it, or write it as \%c`, quote)
	}
	return words, last, err
}

// quoted spells a word so that split gives it back.
func quoted(word string) string {
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'\`, r) }) {
		return word
	}
	return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(word) + `"`
}

// cutWord takes the first word off text, with no regard to quotes.
func cutWord(text string) (word, rest string) {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}
