//go:build !linux

package wayland

import (
	"context"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// Driver exists only on Linux.
type Driver struct{ desktop.Driver }

// Open fails on this system.
func Open(context.Context, func(string) string) (*Driver, error) {
	return nil, wire.Errorf(wire.NoDisplay, "a Wayland desktop can be driven only on Linux").Then("use an X server, or VNC")
}
