//go:build !linux

package atspi

import (
	"context"

	"github.com/godbus/dbus/v5"
)

func dialKept(ctx context.Context, address string) (*dbus.Conn, []any, error) {
	conn, err := dial(ctx, address, false)
	return conn, nil, err
}
