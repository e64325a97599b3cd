package portal

import (
	"cmp"
	"context"
	"errors"
	"image"
	"os"

	"github.com/godbus/dbus/v5"
)

const (
	mutterRemote  = "org.gnome.Mutter.RemoteDesktop"
	mutterSession = mutterRemote + ".Session"
	mutterCast    = "org.gnome.Mutter.ScreenCast"
	mutterDisplay = "org.gnome.Mutter.DisplayConfig"
	displayPath   = "/org/gnome/Mutter/DisplayConfig"
)

var errNoMutter = errors.New("the compositor is not Mutter")

// mutter is a session of GNOME's compositor itself.
type mutter struct{ object dbus.BusObject }

func createMutter(ctx context.Context, b *bus) (dbus.BusObject, error) {
	var running bool
	if err := b.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, mutterRemote).Store(&running); !running {
		return nil, cmp.Or(err, errNoMutter)
	}
	return create(ctx, b.conn, b.conn.Object(mutterRemote, "/org/gnome/Mutter/RemoteDesktop"), mutterRemote+".CreateSession")
}

// create calls a method that returns a new object of the same service.
func create(ctx context.Context, conn *dbus.Conn, parent dbus.BusObject, method string, args ...any) (dbus.BusObject, error) {
	var path dbus.ObjectPath
	if err := parent.CallWithContext(ctx, method, 0, args...).Store(&path); err != nil {
		return nil, err
	}
	return conn.Object(parent.Destination(), path), nil
}

func (d *Driver) startMutter(ctx context.Context, object dbus.BusObject) error {
	b := d.bus
	d.session = mutter{object}
	var id string
	if err := cmp.Or(
		b.endWithout(ctx, mutterRemote),
		b.endOn(ctx, object.Path(), mutterSession, "Closed"),
		b.endOn(ctx, displayPath, mutterDisplay, "MonitorsChanged"),
		property(ctx, object, mutterSession, "SessionId", &id),
	); err != nil {
		return err
	}
	cast, err := create(ctx, b.conn, b.conn.Object(mutterCast, "/org/gnome/Mutter/ScreenCast"), mutterCast+".CreateSession",
		options{"remote-desktop-session-id": dbus.MakeVariant(id)})
	if err != nil {
		return err
	}
	connectors, err := connectors(ctx, b)
	if err != nil {
		return err
	}
	var nodes []func(...any) error
	for _, connector := range connectors {
		const hidden = uint32(0)
		stream, err := create(ctx, b.conn, cast, mutterCast+".Session.RecordMonitor", connector, options{"cursor-mode": dbus.MakeVariant(hidden)})
		if err != nil {
			return err
		}
		var parameters options
		await, err := b.once(ctx, stream.Path(), mutterCast+".Stream", "PipeWireStreamAdded")
		if err := cmp.Or(err, property(ctx, stream, mutterCast+".Stream", "Parameters", &parameters)); err != nil {
			return err
		}
		nodes = append(nodes, await)
		d.screen.monitors = append(d.screen.monitors, &monitor{stream: string(stream.Path()), logical: logicalBox(parameters)})
	}
	if err := object.CallWithContext(ctx, mutterSession+".Start", 0).Err; err != nil {
		return err
	}
	for i, await := range nodes {
		if err := await(&d.screen.monitors[i].node); err != nil {
			return err
		}
	}
	if err := d.board.listen(ctx, object.Path(), mutterSession, "-"); err != nil {
		return err
	}
	d.board.enabled = d.session.selection(ctx, "EnableClipboard", options{}).Err == nil
	return nil
}

// connectors names one monitor for each part of the screen; others may mirror it.
func connectors(ctx context.Context, b *bus) (names []string, err error) {
	var (
		serial   uint32
		physical [][]any
		logical  []struct {
			X, Y       int32
			Scale      float64
			Transform  uint32
			Primary    bool
			Monitors   []struct{ Connector, Vendor, Product, Serial string }
			Properties options
		}
		properties options
	)
	err = b.conn.Object(mutterDisplay, displayPath).CallWithContext(ctx, mutterDisplay+".GetCurrentState", 0).Store(&serial, &physical, &logical, &properties)
	for _, part := range logical {
		if len(part.Monitors) > 0 {
			names = append(names, part.Monitors[0].Connector)
		}
	}
	if err == nil && len(names) == 0 {
		err = errors.New("it has no monitor")
	}
	return names, err
}

func (m mutter) via() string { return "mutter" }

func (m mutter) notify(ctx context.Context, what string, args ...any) error {
	return m.object.CallWithContext(ctx, mutterSession+".Notify"+what, 0, args...).Err
}

func (m mutter) key(ctx context.Context, k key, down bool) error {
	return m.notify(ctx, k.method, k.number, down)
}

func (m mutter) button(ctx context.Context, code int32, down bool) error {
	return m.notify(ctx, "PointerButton", code, down)
}

func (m mutter) place(ctx context.Context, on *monitor, at image.Point) (image.Point, error) {
	return image.Point{}, m.notify(ctx, "PointerMotionAbsolute", on.stream, float64(at.X), float64(at.Y))
}

func (m mutter) shift(ctx context.Context, dx, dy float64) error {
	return m.notify(ctx, "PointerMotionRelative", dx, dy)
}

func (m mutter) remote(context.Context) (*os.File, error) { return nil, nil }

func (m mutter) selection(ctx context.Context, method string, args ...any) *dbus.Call {
	return m.object.CallWithContext(ctx, mutterSession+"."+method, 0, args...)
}
