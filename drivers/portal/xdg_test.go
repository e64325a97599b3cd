//go:build linux

package portal

import (
	"context"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

// gnome is a desktop with the real portal, and a person who answers its dialog.
type gnome struct {
	rig
	person *Driver
	scale  int
}

// serve runs a part of the portal, until it has its name on the bus.
func (r rig) serve(t *testing.T, program, name string) {
	conn := r.bus(t)
	drivertest.Start(t, r.Command("/usr/libexec/"+program))
	drivertest.Until(t, program, func() bool { return conn.BusObject().Call("org.freedesktop.DBus.GetNameOwner", 0, name).Err == nil })
}

func withPortal(t *testing.T, r rig, scale int) gnome {
	g, conn := gnome{r, r.open(t, "mutter"), scale}, r.bus(t)
	r.serve(t, "xdg-desktop-portal-gnome", "org.freedesktop.impl.portal.desktop.gnome")
	r.serve(t, "xdg-desktop-portal", portalService)
	drivertest.Until(t, "the portal to offer remote control", func() bool {
		offered, _ := portalOffered(t.Context(), &bus{conn: conn})
		return offered
	})
	return g
}

// accent is the colour of the dialog's Share button, and of a switch that is on.
var accent = color.RGBA{53, 132, 228, 255}

// aside takes the pointer off whatever it would tint.
func (g gnome) aside(t *testing.T) {
	delivered(t)(g.person.Point(t.Context(), desktop.Pointer{At: image.Pt(9, 9)}))
}

// ask has Open give up while the dialog is showing, and returns the middle of the Share button.
func (g gnome) ask(t *testing.T) image.Point {
	t.Helper()
	g.aside(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error, 1)
	go func() {
		_, err := Open(ctx, g.Getenv, g.dir+"/state")
		failed <- err
	}()
	var share image.Rectangle
	drivertest.Until(t, "the dialog", func() bool {
		if len(failed) > 0 {
			t.Fatalf("Open did not wait: %v", <-failed)
		}
		share = find(t, g.person, accent)
		return share.Dy() >= 34*g.scale
	})
	cancel()
	refused(t, <-failed, wire.Timeout, "nobody has answered")
	return share.Min.Add(share.Max).Div(2)
}

// answer clicks a button, after which no dialog may be left.
func (g gnome) answer(t *testing.T, button image.Point) {
	t.Helper()
	click(t, g.person, button)
	drivertest.Until(t, "the dialog to close", func() bool {
		return find(t, g.person, accent).Empty() && find(t, g.person, color.RGBA{255, 255, 255, 255}).Empty()
	})
}

func (g gnome) allow(t *testing.T) *Driver {
	t.Helper()
	share := g.ask(t)
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := Open(brief, g.Getenv, g.dir+"/state")
	refused(t, err, wire.Timeout, "nobody has answered")
	click(t, g.person, share.Add(image.Pt(-26, 200).Mul(g.scale)))
	g.aside(t)
	drivertest.Until(t, "the switch for remote interaction", func() bool { return find(t, g.person, accent).Dy() > 150*g.scale })
	g.answer(t, share)
	must(t, g.person.Close())
	return g.open(t, "portal")
}

func TestRealPortal(t *testing.T) {
	t.Parallel()
	g := withPortal(t, newRig(t, ""), 1)
	share := g.ask(t)
	g.answer(t, image.Pt(usual.X-share.X, share.Y))
	_, err := g.try(t)
	refused(t, err, wire.NoGrant, "refused")

	g.answer(t, g.ask(t))
	_, err = g.try(t)
	refused(t, err, wire.NoGrant, "allow remote interaction")

	d := g.allow(t)
	t.Run("caps lock", func(t *testing.T) { capsLockChangesNothing(t, d, g.probe(t, d, usual)) })
	t.Run("a child that stalls", func(t *testing.T) { outlastsAStall(t, d) }) // each needs a new connection to PipeWire
	if d.board.enabled {
		drivertest.Conform(t, g.Desktop, d)
		return
	}
	refused(t, d.WriteClipboard(t.Context(), "text"), wire.Unsupported, "clipboard")
	drivertest.Conform(t, g.Desktop, struct{ desktop.Driver }{d})
}

// outlastsAStall has the next gst-launch hang without a frame.
func outlastsAStall(t *testing.T, d *Driver) {
	d.screen.rest()
	stall, getenv := filepath.Join(t.TempDir(), "gst-launch-1.0"), d.getenv
	syscall.ForkLock.RLock() // a fork that held the file open would keep it from running
	err := os.WriteFile(stall, []byte("#!/bin/sh\nrm \"$0\"\nexec tail -f /dev/null\n"), 0o700)
	syscall.ForkLock.RUnlock()
	must(t, err)
	d.getenv = func(name string) string {
		if name == "PATH" {
			return filepath.Dir(stall) + ":" + getenv(name)
		}
		return getenv(name)
	}
	must(t, d.wake(t.Context()))
	if _, err := os.Stat(stall); err == nil {
		t.Error("the child that stalls was not run")
	}
}

func TestRealPortalScaled(t *testing.T) {
	t.Parallel()
	r := newRig(t, logicalLayout, "DESK_SIZE=1600x1200")
	r.configure(t, placing{"Meta-0", "1600x1200", 0, 0, 2})
	d := withPortal(t, r, 2).allow(t)
	aims(t, d, r.probe(t, d, image.Pt(1600, 1200)), image.Rect(0, 0, 1600, 1200))
	dies(t, d, func() { r.killMutter(t) })
}

func TestPortalWithoutRemoteControl(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", "XDG_DESKTOP_PORTAL_DIR="+t.TempDir())
	r.serve(t, "xdg-desktop-portal", portalService)
	r.open(t, "mutter")
}
