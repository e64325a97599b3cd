// Package rfb drives a far desktop.
package rfb

import (
	"context"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// Config names a server and how to log in to it.
type Config struct{ Addr, User, Password, StateDir string }

// Driver is a connection to a server.
type Driver struct{ desktop.Driver }

// CheckAddr reports what is wrong with an address.
func CheckAddr(string) error { return nil }

// Open connects and logs in.
func Open(context.Context, Config) (*Driver, error) {
	return nil, wire.Errorf(wire.Unsupported, "this build has no rfb client")
}
