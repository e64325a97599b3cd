package portal

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"limbic/drivers/keysym"
)

const maxGroups = 32

// key is a key as a session takes it: by symbol, or by the kernel's code.
type key struct {
	method string
	number uint32
}

func bySymbol(symbol uint32) key { return key{"KeyboardKeysym", symbol} }

// key0 is on no keyboard.
var key0 = bySymbol(0)

// place is where a compositor finds a symbol: the first key that has it, at its first level.
type place struct {
	code, level int
	plain       bool // Shift gives the key's second level, and AltGr its third
}

// layout is a keymap. A compositor tells only the focused application which of its groups
// is in use, and drops a symbol that this group lacks, so only what all groups have is safe.
type layout struct {
	digest [sha256.Size]byte
	groups []map[uint32]place
}

type keymapSyntax struct{ code, key, kind, levels *regexp.Regexp }

var syntax = sync.OnceValue(func() keymapSyntax {
	return keymapSyntax{
		code:   regexp.MustCompile(`^\s*(<\S+>)\s*=\s*(\d+)$`),
		key:    regexp.MustCompile(`(?s)(?:^|\s)key\s+(<\S+>)\s*\{(.*)`),
		kind:   regexp.MustCompile(`type(?:\[(?:[Gg]roup)?(\d+)\])?\s*=\s*"([^"]*)"`),
		levels: regexp.MustCompile(`(?:^\s*|symbols\[(?:[Gg]roup)?(\d+)\]\s*=\s*)\[([^\]]*)\]`),
	}
})

// parseLayout reads a keymap as libxkbcommon writes it. What it does not understand counts as absent.
func parseLayout(keymap string) *layout {
	codes, keys, count := map[string]int{}, map[int][]keyGroup{}, 0
	for statement := range strings.SplitSeq(keymap, ";") {
		if !strings.Contains(statement, "<") {
			continue
		}
		if m := syntax().code.FindStringSubmatch(statement); m != nil {
			codes[m[1]], _ = strconv.Atoi(m[2])
		} else if m := syntax().key.FindStringSubmatch(statement); m != nil && codes[m[1]] > 0 {
			if groups := parseKey(m[2]); len(groups) > 0 {
				keys[codes[m[1]]], count = groups, max(count, len(groups))
			}
		}
	}
	l, order := &layout{}, slices.Sorted(maps.Keys(keys))
	for g := range count {
		places := map[uint32]place{}
		for _, code := range order {
			group := keys[code][g%len(keys[code])] // a key with fewer groups wraps around
			for level, symbol := range group.symbols {
				if _, found := places[symbol]; !found && symbol != 0 {
					places[symbol] = place{code, level, group.plain}
				}
			}
		}
		l.groups = append(l.groups, places)
	}
	return l
}

type keyGroup struct {
	symbols []uint32 // by level
	plain   bool
}

func parseKey(body string) (groups []keyGroup) {
	for _, m := range syntax().levels.FindAllStringSubmatch(body, maxGroups) {
		group := keyGroup{plain: !strings.Contains(m[2], "{")} // braces put several symbols on a level
		for name := range strings.SplitSeq(m[2], ",") {
			group.symbols = append(group.symbols, parseSymbol(strings.TrimSpace(name)))
		}
		for _, kind := range syntax().kind.FindAllStringSubmatch(body, maxGroups) {
			if kind[1] == "" || kind[1] == cmp.Or(m[1], "1") {
				group.plain = group.plain && plainType(kind[2])
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func plainType(name string) bool {
	return name == "TWO_LEVEL" || name == "ALPHABETIC" || name == "THREE_LEVEL" ||
		(strings.HasPrefix(name, "FOUR_LEVEL") || strings.HasPrefix(name, "EIGHT_LEVEL")) && !strings.HasSuffix(name, "KEYPAD") && name != "FOUR_LEVEL_X"
}

// lastKey is the highest keycode that Mutter takes for a key.
const lastKey = 256

// reaches reports whether a group gives a symbol. Mutter adds Shift or
// AltGr but never both: for a fourth level it types the first one's character.
func reaches(group map[uint32]place, symbol uint32) bool {
	p, found := group[symbol]
	switch {
	case !found || p.code > lastKey || p.level > 2 || p.level > 0 && !p.plain:
		return false
	case p.level == 0:
		return true
	}
	modifier, found := group[[]uint32{keysym.Shift, keysym.AltGr}[p.level-1]]
	return found && modifier.level == 0
}

// find returns the key for a character or a named key, if it works whichever group is in use.
func (l *layout) find(name string) (key, bool) {
	for _, symbol := range keySymbols(name) {
		if len(l.groups) > 0 && !slices.ContainsFunc(l.groups, func(group map[uint32]place) bool { return !reaches(group, symbol) }) {
			return bySymbol(symbol), true
		}
	}
	return key{}, false
}

// shortcut is find for a key that goes with Control, Alt or Meta. Applications know
// ctrl+c in a Cyrillic group by the key that has c in the others, if those agree.
func (l *layout) shortcut(name string) (key, bool) {
	if k, ok := l.find(name); ok {
		return k, true
	}
	code := 0
	for _, group := range l.groups {
		if p, found := group[keySymbols(name)[0]]; found {
			if p.level > 0 || code != 0 && code != p.code {
				return key{}, false
			}
			code = p.code
		}
	}
	const offset = 8 // from the kernel's codes to a keymap's
	return key{"KeyboardKeycode", uint32(code - offset)}, code > offset && code <= lastKey
}
