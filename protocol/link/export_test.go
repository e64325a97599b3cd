package link

import (
	"context"
	"slices"

	"limbic/protocol/identity"
)

// NextPause is exported for its test.
var NextPause = nextPause

// DialOnly is Dial without the race, which on a busy machine any route can win.
func DialOnly(ctx context.Context, route Route, key *identity.Key, brain identity.PublicKey, routes []string) (Link, error) {
	d, err := newDialer(key, brain, routes, endToEnd)
	if err != nil {
		return nil, err
	}
	d.endpoints = slices.DeleteFunc(d.endpoints, func(e endpoint) bool { return e.route != route })
	return d.race(ctx)
}
