// Package system has the shortcuts that beat a screen: it runs commands, reads
// and writes files, changes the machine's settings and starts applications.
//
// That a call has its action's grants is for package host to check. Which folders
// are granted is for package catalog to say.
package system

import (
	"context"

	"limbic/protocol/catalog"
	"limbic/protocol/wire"
)

// Handles reports whether Do runs the action.
func Handles(action *catalog.Action) bool {
	return action.Scheme == "shell" || action.Scheme == "fs" || action.Scheme == "intent"
}

// Do runs a call.
func Do(_ context.Context, _ wire.Command, call catalog.Call, _ catalog.Grants) wire.Result {
	return wire.Failure(wire.Errorf(wire.Unsupported, "this limb cannot run %s", call.Action.URI()), wire.No)
}

// App is an application that has been started.
type App struct {
	Name, Program, Class, ID string
	PID                      int
	Exited                   <-chan error
}

// OpenApp starts an installed application.
func OpenApp(_ context.Context, _ func(string) string, name string) (App, error) {
	return App{}, wire.Errorf(wire.Unsupported, "this limb cannot start %q", name)
}
