package portal

import (
	"cmp"
	"context"
	"crypto/rand"
	"image"
	"os"
	"strings"

	"github.com/godbus/dbus/v5"

	"limbic/protocol/wire"
)

const (
	portalService   = "org.freedesktop.portal.Desktop"
	portalPath      = "/org/freedesktop/portal/desktop"
	portalRemote    = "org.freedesktop.portal.RemoteDesktop"
	portalCast      = "org.freedesktop.portal.ScreenCast"
	portalClipboard = "org.freedesktop.portal.Clipboard"

	keyboardAndPointer = uint32(1 | 2)
	sourceMonitor      = uint32(1)
	cursorHidden       = uint32(1)
	untilRevoked       = uint32(2) // a persist_mode
)

// xdg is a session of the XDG desktop portal.
type xdg struct {
	bus    *bus
	portal dbus.BusObject
	handle dbus.ObjectPath
	mutter bool // is the compositor
}

// portalOffered is false only when that is certain, so that a slow portal's consent is never passed by.
func portalOffered(ctx context.Context, b *bus) (bool, error) {
	var devices uint32
	err := property(ctx, b.conn.Object(portalService, portalPath), portalRemote, "AvailableDeviceTypes", &devices)
	if absent(err) {
		return false, nil
	}
	return devices&keyboardAndPointer == keyboardAndPointer, err
}

func (d *Driver) startPortal(ctx context.Context, stateDir string) error {
	x := &xdg{bus: d.bus, portal: d.bus.conn.Object(portalService, portalPath), mutter: d.locks != nil}
	d.session = x
	if err := d.bus.endWithout(ctx, portalService, mutterRemote, "org.kde.KWin"); err != nil {
		return err
	}
	created, err := x.request(ctx, portalRemote+".CreateSession", options{"session_handle_token": dbus.MakeVariant(handleToken())})
	if err != nil {
		return err
	}
	x.handle = dbus.ObjectPath(option[string](created, "session_handle"))
	if err := x.selectDevices(ctx, stateDir); err != nil {
		return err
	}
	sources := options{"types": dbus.MakeVariant(sourceMonitor), "multiple": dbus.MakeVariant(true)}
	if x.number(ctx, portalCast, "AvailableCursorModes")&cursorHidden != 0 {
		sources["cursor_mode"] = dbus.MakeVariant(cursorHidden)
	}
	if _, err := x.request(ctx, portalCast+".SelectSources", sources, x.handle); err != nil {
		return err
	}
	if x.number(ctx, portalClipboard, "version") > 0 {
		if err := cmp.Or(d.board.listen(ctx, portalPath, portalClipboard, "_"), x.selection(ctx, "RequestClipboard", options{}).Err); err != nil {
			return err
		}
	}

	d.stall.Stop()
	d.asking.Store(true)
	started, err := x.request(ctx, portalRemote+".Start", options{}, x.handle, "")
	d.asking.Store(false)
	d.stall.Reset(startLimit)
	if err != nil {
		return err
	}
	d.board.enabled = option[bool](started, "clipboard_enabled")
	d.screen.monitors = portalMonitors(started)
	if option[uint32](started, "devices")&keyboardAndPointer != keyboardAndPointer || len(d.screen.monitors) == 0 {
		// Its token is not kept: it would bring back the same half consent for ever.
		return wire.Errorf(wire.NoGrant, "the person at the desktop did not share all of a screen, the keyboard and the pointer").
			Then("repeat, and have them choose a screen and allow remote interaction in the dialog")
	}
	if err := saveToken(stateDir, option[string](started, "restore_token")); err != nil {
		return err
	}
	return d.bus.endOn(ctx, x.handle, "org.freedesktop.portal.Session", "Closed")
}

func (x *xdg) selectDevices(ctx context.Context, stateDir string) error {
	devices := options{"types": dbus.MakeVariant(keyboardAndPointer)}
	if x.number(ctx, portalRemote, "version") >= 2 {
		devices["persist_mode"] = dbus.MakeVariant(untilRevoked)
		token, err := takeToken(stateDir)
		if err != nil {
			return err
		}
		if token != "" {
			devices["restore_token"] = dbus.MakeVariant(token)
			// A spent token is ignored, but a damaged one is an error.
			if _, err := x.request(ctx, portalRemote+".SelectDevices", devices, x.handle); !absent(err) {
				return err
			}
			delete(devices, "restore_token")
		}
	}
	_, err := x.request(ctx, portalRemote+".SelectDevices", devices, x.handle)
	return err
}

func portalMonitors(started options) (monitors []*monitor) {
	type stream struct {
		Node       uint32
		Properties options
	}
	for _, s := range option[[]stream](started, "streams") {
		monitors = append(monitors, &monitor{node: s.Node, logical: logicalBox(s.Properties)})
	}
	return monitors
}

// number returns a property, or zero if the portal is too old to have it.
func (x *xdg) number(ctx context.Context, iface, name string) (value uint32) {
	_ = property(ctx, x.portal, iface, name, &value)
	return value
}

func handleToken() string { return "limbic" + rand.Text() }

// request calls a method whose answer is a signal, from a path that is known beforehand so that it cannot be missed.
func (x *xdg) request(ctx context.Context, method string, with options, args ...any) (results options, err error) {
	token, sender := handleToken(), strings.NewReplacer(":", "", ".", "_").Replace(x.bus.conn.Names()[0])
	with["handle_token"] = dbus.MakeVariant(token)
	await, err := x.bus.once(ctx, dbus.ObjectPath(portalPath+"/request/"+sender+"/"+token), "org.freedesktop.portal.Request", "Response")
	if err != nil {
		return nil, err
	}
	if err := x.portal.CallWithContext(ctx, method, 0, append(args, with)...).Err; err != nil {
		return nil, err
	}
	var response uint32
	if err := await(&response, &results); err != nil || response == 0 {
		return results, err
	}
	if response == 1 {
		return nil, wire.Errorf(wire.NoGrant, "the person at the desktop refused to share it").Then("ask them first; a repeat shows the dialog again")
	}
	return nil, wire.Errorf(wire.NoDisplay, "the desktop's portal gave up at %s: its dialog was closed, or it failed", method[strings.LastIndex(method, ".")+1:]).
		Then("check that PipeWire runs in that session; a repeat shows the dialog again")
}

func (x *xdg) via() string { return "portal" }

func (x *xdg) notify(ctx context.Context, what string, args ...any) error {
	return x.portal.CallWithContext(ctx, portalRemote+".Notify"+what, 0, append([]any{x.handle, options{}}, args...)...).Err
}

func state(down bool) uint32 {
	if down {
		return 1
	}
	return 0
}

func (x *xdg) key(ctx context.Context, k key, down bool) error {
	return x.notify(ctx, k.method, int32(k.number), state(down))
}

func (x *xdg) button(ctx context.Context, code int32, down bool) error {
	return x.notify(ctx, "PointerButton", code, state(down))
}

func (x *xdg) place(ctx context.Context, m *monitor, at image.Point) (short image.Point, err error) {
	px, py := m.units(at)
	if x.mutter {
		// The portal admits only points within the logical size, but Mutter takes them for pixels.
		reach := image.Pt(min(at.X, m.logical.Dx()-1), min(at.Y, m.logical.Dy()-1))
		px, py, short = float64(reach.X), float64(reach.Y), at.Sub(reach)
	}
	return short, x.notify(ctx, "PointerMotionAbsolute", m.node, px, py)
}

func (x *xdg) shift(ctx context.Context, dx, dy float64) error {
	return x.notify(ctx, "PointerMotion", dx, dy)
}

func (x *xdg) remote(ctx context.Context) (*os.File, error) {
	return file(x.portal.CallWithContext(ctx, portalCast+".OpenPipeWireRemote", 0, x.handle, options{}))
}

func (x *xdg) selection(ctx context.Context, method string, args ...any) *dbus.Call {
	return x.portal.CallWithContext(ctx, portalClipboard+"."+method, 0, append([]any{x.handle}, args...)...)
}
