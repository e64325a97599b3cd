package drivertest

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"limbic/drivers/desk"
)

// Path returns the full name of a file that lies beside this package's source.
func Path(name string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), name)
}

// Desk starts a whole desktop, with its own session and accessibility buses. The script in
// package desk lists the kinds, their settings and the variables that Getenv gives.
func Desk(t testing.TB, kind string, settings ...string) *Desktop {
	t.Helper()
	d := &Desktop{home: t.TempDir()}
	// The test's own context ends before the clean-ups that still need the desktop.
	env, stop, err := desk.Start(context.Background(), kind, d.home, settings...)
	must(t, err)
	t.Cleanup(stop)
	d.env = env
	d.Display, d.XAuthority = d.Getenv("DISPLAY"), d.Getenv("XAUTHORITY")
	return d
}

// Getenv returns one of the variables of Env.
func (d *Desktop) Getenv(name string) string {
	for _, variable := range d.Env() {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
