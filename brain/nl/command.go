// Package nl turns one English or Polish sentence into one command, with no model.
//
// Every word must be accounted for by a phrase of the catalogue, and a sentence that
// is merely like one is refused: doing what was not asked is the worst fault.
// Running the command is left to the caller.
package nl

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Options says what a sentence leaves unsaid.
type Options struct {
	Surface string   // "browser" unless it is "desktop"; the sentence's own word for it wins
	Limbs   []string // names that may follow "on", besides those that plainly name a machine
}

// Command is an action and its arguments, which the catalogue accepts.
type Command struct {
	URI  string // with a limb if the sentence names one, and with no query
	Args map[string]any
}

var readable = strings.NewReplacer("+", "%20", "%3A", ":", "%2F", "/")

// String gives the whole URI, percent-encoded.
func (c Command) String() string {
	text, joint := c.URI, "?"
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		text += joint + name + "=" + readable.Replace(url.QueryEscape(fmt.Sprint(c.Args[name])))
		joint = "&"
	}
	return text
}
