// Package portal drives a GNOME or KDE desktop on Wayland.
package portal

import (
	"context"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// Driver is a remote desktop session.
type Driver struct{ desktop.Driver }

// Open starts a session.
func Open(_ context.Context, _ func(string) string, _ string) (*Driver, error) {
	return nil, wire.Errorf(wire.Unsupported, "this limb cannot drive GNOME or KDE on Wayland yet").Then("log in to an X11 session")
}
