// Package screens chooses the drivers for a desktop: the machine's own, by its
// variables, or a far one. Sharing a desktop among sessions is left to package session.
package screens

import (
	"context"
	"runtime"

	"limbic/drivers/desktop"
	"limbic/drivers/portal"
	"limbic/drivers/wayland"
	"limbic/drivers/x11"
	"limbic/protocol/wire"
)

// Kind names the desktop that the variables lead to: "wayland", "x11", or empty for none.
// A Wayland session has a DISPLAY too, which shows only some of its windows.
func Kind(getenv func(string) string) string {
	switch {
	case getenv("WAYLAND_DISPLAY") != "":
		return "wayland"
	case getenv("DISPLAY") != "":
		return "x11"
	}
	return ""
}

// Open connects to the machine's own desktop. A portal's consent is kept in stateDir.
func Open(ctx context.Context, getenv func(string) string, stateDir string) (*desktop.Desktop, error) {
	driver, err := direct(ctx, getenv)
	if wire.Is(err, wire.Unsupported) {
		driver, err = portal.Open(ctx, getenv, stateDir)
	}
	if err != nil {
		return nil, err
	}
	return desktop.New(driver, access(getenv)), nil
}

// direct opens a driver that needs nobody's consent.
func direct(ctx context.Context, getenv func(string) string) (desktop.Driver, error) {
	if Kind(getenv) == "wayland" {
		return wayland.Open(ctx, getenv)
	}
	return x11.Open(getenv("DISPLAY"), getenv("XAUTHORITY"))
}

func access(getenv func(string) string) desktop.Access {
	if runtime.GOOS != "linux" {
		return nil
	}
	return nil
}

// Survey reports what Open would give, without asking a person for anything.
func Survey(ctx context.Context, getenv func(string) string) (desktop.Abilities, error) {
	driver, err := direct(ctx, getenv)
	if wire.Is(err, wire.Unsupported) {
		return desktop.Abilities{Input: "portal"}, nil
	} else if err != nil {
		return desktop.Abilities{}, err
	}
	desk := desktop.New(driver, access(getenv))
	defer func() { _ = desk.Close() }() // nothing was done
	return desk.Abilities(ctx), nil
}
