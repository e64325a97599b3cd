// Package wayland drives a wlroots compositor, such as sway.
package wayland

import (
	"context"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// Driver is a connection to a compositor.
type Driver struct{ desktop.Driver }

// Open connects to the compositor that WAYLAND_DISPLAY names.
func Open(_ context.Context, _ func(string) string) (*Driver, error) {
	return nil, wire.Errorf(wire.Unsupported, "this limb cannot drive a wlroots compositor yet")
}
