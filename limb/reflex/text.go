package reflex

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"limbic/drivers/surface"
)

const (
	defaultLimit = 2000 // tokens in an answer
	maxShown     = 300  // characters of one name or value, unless the caller asked for everything
	maxQuoted    = 80   // the same, in a message
	maxOptions   = 12   // of a native list, unless the caller asked for everything
)

func shorten(s string, most int) string {
	if len(s) > most && utf8.RuneCountInString(s) > most {
		return fmt.Sprintf("%.*s…", most, s)
	}
	return s
}

func quote(s string, most int) string { return strconv.Quote(shorten(s, most)) }

var stateWords = []struct {
	state surface.State
	word  string
}{
	{surface.Password, "password"}, {surface.Multiple, "multiple"}, {surface.Checked, "checked"}, {surface.Mixed, "mixed"}, {surface.Selected, "selected"},
	{surface.Pressed, "pressed"}, {surface.Expanded, "expanded"}, {surface.Collapsed, "collapsed"}, {surface.Disabled, "disabled"},
	{surface.ReadOnly, "readonly"}, {surface.Required, "required"}, {surface.Invalid, "invalid"}, {surface.Scrollable, "scrollable"},
	{surface.Focused, "focused"},
}

func isCell(n surface.Node) bool {
	return !n.State.Has(surface.Control|surface.Scrollable) && (n.Role == "cell" || n.Role == "gridcell" || n.Role == "columnheader" || n.Role == "rowheader")
}

func takesRef(n surface.Node) bool {
	return n.State.Has(surface.Control|surface.Scrollable) || strings.HasSuffix(n.Role, "dialog") || n.Role == "canvas" || n.Layer != ""
}

// style says how much of a node a line shows.
type style struct {
	whole   bool          // cut nothing
	options bool          // list a native list's options, or the form of a field's value
	hide    surface.State // states that are noise here
}

// line writes a node, such as: e12 checkbox "Gift wrap" checked. Plain text has only its quotes.
func line(ref string, node surface.Node, how style) string {
	most, options := maxShown, maxOptions
	if how.whole {
		most, options = len(node.Name)+len(node.Value)+len(node.Hint), len(node.Hint)
	}
	var words []string
	if ref != "" {
		words = append(words, ref)
	}
	if ref != "" || node.Role != "text" && !isCell(node) {
		words = append(words, node.Role)
	}
	if node.Name != "" || isCell(node) && ref == "" {
		words = append(words, quote(node.Name, most))
	}
	if node.Value != "" {
		words = append(words, "=", quote(node.Value, most))
	}
	switch {
	case node.State.Has(surface.NativeList):
		if list := strings.Split(node.Hint, "\n"); how.options && len(list) > options {
			words = append(words, "of", quote(strings.Join(list[:options], "|"), most), fmt.Sprintf("+%d", len(list)-options))
		} else if how.options {
			words = append(words, "of", quote(strings.Join(list, "|"), most))
		}
	case node.Hint != "" && node.Role != "heading" && node.Role != "listitem" && (node.Name == "" || node.Role != "link" && how.options):
		words = append(words, fmt.Sprintf("(%.80s)", node.Hint))
	}
	for _, s := range stateWords {
		if node.State.Has(s.state&^how.hide) && (s.state != surface.Disabled || node.State.Has(surface.Control)) {
			words = append(words, s.word)
		}
	}
	return strings.Join(words, " ")
}

// line writes node i of t, with its ref if it is something to act on.
func (s *Screen) line(t *tree, i int, how style) string {
	if takesRef(t.Nodes[i]) {
		return line(s.refOf(t, i), t.Nodes[i], how)
	}
	return line("", t.Nodes[i], how)
}

// tokens estimates what text costs a model. It errs high: words are split as
// tokenizers split rare ones, and each character outside ASCII counts whole.
func tokens(text string) int {
	count, run, last := 0, 0, 0
	for _, r := range text {
		const space, letter, digit, mark, other = 0, 7, 3, 2, 1 // how many of each go to a token
		kind := mark
		switch {
		case r == ' ':
			kind = space
		case r >= utf8.RuneSelf:
			kind = other
		case r >= '0' && r <= '9':
			kind = digit
		case r|0x20 >= 'a' && r|0x20 <= 'z':
			kind = letter
		}
		if run++; kind != last || run > kind {
			if run = 1; kind != space {
				count++
			}
		}
		last = kind
	}
	return max(count, len(text)/4)
}

// limit is the step's allowance of tokens; zero is none.
func (st *Step) limit() int {
	if st.Args.Limit != nil {
		return *st.Args.Limit
	}
	return defaultLimit
}

// cut shortens text to a number of tokens, at the end of a line if it can, and estimates what is left out.
func cut(text string, limit int) (kept string, rest int) {
	total := tokens(text)
	if limit == 0 || total <= limit {
		return text, 0
	}
	kept = text[:min(len(text), limit*4)]
	for cost := tokens(kept); cost > limit; cost = tokens(kept) {
		kept = kept[:len(kept)*limit/(cost+1)]
	}
	if end := strings.LastIndexByte(kept, '\n'); end > len(kept)/2 {
		kept = kept[:end]
	}
	kept = strings.ToValidUTF8(kept, "")
	return kept, total - tokens(kept)
}
