//go:build linux

package portal

import (
	"context"
	"image"
	"image/color"
	"testing"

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

func withPortal(t *testing.T, r rig, scale int) gnome {
	g, conn := gnome{r, r.open(t, "mutter"), scale}, r.bus(t)
	for _, part := range [][2]string{
		{"xdg-desktop-portal-gnome", "org.freedesktop.impl.portal.desktop.gnome"}, {"xdg-desktop-portal", portalService},
	} {
		drivertest.Start(t, r.Command("/usr/libexec/"+part[0]))
		drivertest.Until(t, part[0], func() bool {
			return conn.BusObject().Call("org.freedesktop.DBus.GetNameOwner", 0, part[1]).Err == nil
		})
	}
	drivertest.Until(t, "the portal to offer remote control", func() bool {
		offered, _ := portalOffered(t.Context(), &bus{conn: conn})
		return offered
	})
	return g
}

// accent is the colour of the dialog's Share button, and of a switch that is on.
var accent = color.RGBA{53, 132, 228, 255}

// ask has Open give up while the dialog is showing, and returns the middle of the Share button.
func (g gnome) ask(t *testing.T) image.Point {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error, 1)
	go func() {
		_, err := Open(ctx, g.Getenv, g.dir+"/state")
		failed <- err
	}()
	var share image.Rectangle
	drivertest.Until(t, "the dialog", func() bool {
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
	if again := g.ask(t); again != share {
		t.Fatalf("the Share button went from %v to %v", share, again)
	}
	click(t, g.person, share.Add(image.Pt(-26, 200).Mul(g.scale)))
	delivered(t)(g.person.Point(t.Context(), desktop.Pointer{At: image.Pt(9, 9)}))
	drivertest.Until(t, "the switch for remote interaction", func() bool { return find(t, g.person, accent).Dy() > 150*g.scale })
	g.answer(t, share)
	must(t, g.person.Close())
	return g.open(t, "portal")
}

func TestRealPortal(t *testing.T) {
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
	d.screen.rest() // the next frames need a second connection to PipeWire
	if d.board.enabled {
		drivertest.Conform(t, g.Desktop, d)
		return
	}
	refused(t, d.WriteClipboard(t.Context(), "text"), wire.Unsupported, "clipboard")
	drivertest.Conform(t, g.Desktop, struct{ desktop.Driver }{d})
}

func TestRealPortalScaled(t *testing.T) {
	r := newRig(t, logicalLayout, "DESK_SIZE=1600x1200")
	r.configure(t, placing{"Meta-0", "1600x1200", 0, 0, 2})
	d := withPortal(t, r, 2).allow(t)
	aims(t, d, r.probe(t, d, image.Pt(1600, 1200)), image.Rect(0, 0, 1600, 1200))
	dies(t, d, func() { r.killMutter(t) })
}
