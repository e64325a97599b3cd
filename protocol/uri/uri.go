// Package uri splits a command URI, scheme://segment/...?name=value, into its parts.
//
// It differs from net/url where people and models who type commands need it to:
// "+" is a plus sign, "#" is an ordinary character, and raw spaces and non-ASCII
// text are accepted. What the segments mean is for package catalog to decide.
package uri

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"limbic/protocol/wire"
)

// URI is a command, decoded but not yet looked up.
type URI struct {
	Scheme   string
	Segments []string
	Args     []Arg // in order; a name may repeat
}

// Arg is one name=value pair. A name alone has the value "true".
type Arg struct{ Name, Value string }

// Parse splits s.
func Parse(s string) (URI, error) {
	if len(s) > wire.MaxText {
		return URI{}, wire.Errorf(wire.TooLarge, "the URI has %d bytes, and the limit is %d", len(s), wire.MaxText).Then("send less at a time")
	}
	head, query, _ := strings.Cut(strings.TrimLeft(s, " \t\r\n"), "?")
	scheme, path, found := strings.Cut(strings.TrimSpace(head), "://")
	if !found || scheme == "" || !utf8.ValidString(scheme) {
		head, _, _ = strings.Cut(head, "=") // a value may be a password
		return URI{}, wire.Errorf(wire.BadRequest, "%.60q is not a command URI", head).
			Then("write it like browser://page/navigate?url=https://example.com; brain catalog lists them all")
	}
	var err error
	decode := func(part, what string) string {
		text, bad := url.PathUnescape(part)
		if bad != nil || !utf8.ValidString(text) {
			err = wire.Errorf(wire.BadRequest, "%s is not percent-encoded UTF-8", what).Then("write a percent sign as %%25")
		}
		return text
	}
	u := URI{Scheme: strings.ToLower(scheme)}
	for segment := range strings.SplitSeq(path, "/") {
		if segment != "" {
			u.Segments = append(u.Segments, decode(segment, "the path"))
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, value, hasValue := strings.Cut(pair, "=")
		if !hasValue {
			value = "true"
		}
		name = decode(name, "an argument's name")
		u.Args = append(u.Args, Arg{name, decode(value, "an argument's value")})
	}
	if err != nil {
		return URI{}, err
	}
	return u, nil
}
