package portal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/godbus/dbus/v5"

	"limbic/protocol/wire"
)

const nextSession = "start the limb inside the desktop session; an MCP client passes DBUS_SESSION_BUS_ADDRESS, " +
	"XDG_RUNTIME_DIR and WAYLAND_DISPLAY on only if they are in its env setting for this server"

type options = map[string]dbus.Variant

// option returns one of the options, or zero if it is missing or of another type.
func option[T any](from options, name string) (value T) {
	if v, ok := from[name]; ok {
		_ = dbus.Store([]any{v.Value()}, &value)
	}
	return value
}

// bus is a private connection to the session bus. The desktop ends a session when its connection closes.
type bus struct {
	conn *dbus.Conn
	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex
	handlers map[subject]func(body []any)
}

type subject struct {
	path dbus.ObjectPath
	name string
}

func busAddress(getenv func(string) string) string {
	if address, dir := getenv("DBUS_SESSION_BUS_ADDRESS"), getenv("XDG_RUNTIME_DIR"); address != "" || dir == "" {
		return address
	}
	return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(getenv("XDG_RUNTIME_DIR"), "bus"))
}

func newBus() *bus {
	b := &bus{handlers: map[subject]func([]any){}}
	b.life, b.end = context.WithCancel(context.Background())
	return b
}

func (b *bus) connect(address string) error {
	conn, err := dbus.Connect(address, dbus.WithContext(b.life), dbus.WithSignalHandler(b))
	if err != nil {
		return wire.Errorf(wire.NoDisplay, "cannot reach the session bus at %.120q: %v", address, err).Then(nextSession)
	}
	b.conn = conn
	context.AfterFunc(conn.Context(), b.end)
	return nil
}

// DeliverSignal runs on the connection's reader, so a signal has been handled before any later reply is seen.
func (b *bus) DeliverSignal(_, _ string, signal *dbus.Signal) {
	b.mu.Lock()
	handle := b.handlers[subject{signal.Path, signal.Name}]
	b.mu.Unlock()
	if handle != nil {
		handle(signal.Body)
	}
}

// on has handle, which must not block, called for a signal.
func (b *bus) on(ctx context.Context, path dbus.ObjectPath, iface, member string, handle func(body []any), filter ...dbus.MatchOption) error {
	b.mu.Lock()
	b.handlers[subject{path, iface + "." + member}] = handle
	b.mu.Unlock()
	return b.conn.AddMatchSignalContext(ctx,
		append(filter, dbus.WithMatchObjectPath(path), dbus.WithMatchInterface(iface), dbus.WithMatchMember(member))...)
}

// once subscribes to a signal, and returns a function that waits for it and stores its arguments.
func (b *bus) once(ctx context.Context, path dbus.ObjectPath, iface, member string) (func(into ...any) error, error) {
	bodies := make(chan []any, 1)
	await := func(into ...any) error {
		select {
		case body := <-bodies:
			return dbus.Store(body, into...)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return await, b.on(ctx, path, iface, member, func(body []any) {
		select {
		case bodies <- body:
		default:
		}
	})
}

func (b *bus) endOn(ctx context.Context, path dbus.ObjectPath, iface, member string) error {
	return b.on(ctx, path, iface, member, func([]any) { b.end() })
}

// endWithout ends the connection when one of the services quits, since a crash sends no other word.
func (b *bus) endWithout(ctx context.Context, services ...string) (err error) {
	quit := func(body []any) {
		var name, before, after string
		if dbus.Store(body, &name, &before, &after) == nil && before != "" && slices.Contains(services, name) {
			b.end()
		}
	}
	for _, name := range services {
		err = cmp.Or(err, b.on(ctx, "/org/freedesktop/DBus", "org.freedesktop.DBus", "NameOwnerChanged", quit, dbus.WithMatchArg(0, name)))
	}
	return err
}

func property(ctx context.Context, object dbus.BusObject, iface, name string, into any) error {
	return object.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, iface, name).Store(into)
}

// absent reports whether err says that nobody offers what was called, as opposed to being slow.
func absent(err error) bool {
	refusal, ok := errors.AsType[dbus.Error](err)
	const prefix = "org.freedesktop.DBus.Error."
	return ok && !slices.Contains([]string{prefix + "NoReply", prefix + "Timeout", prefix + "TimedOut"}, refusal.Name)
}

// unlocked returns an error if the screen is locked, or its locker does not say.
func (b *bus) unlocked(ctx context.Context) error {
	for _, locker := range []struct {
		service, iface string
		path           dbus.ObjectPath
	}{
		{"org.gnome.Shell.ScreenShield", "org.gnome.ScreenSaver", "/org/gnome/ScreenSaver"},
		{"org.gnome.ScreenSaver", "org.gnome.ScreenSaver", "/org/gnome/ScreenSaver"},
		{"org.freedesktop.ScreenSaver", "org.freedesktop.ScreenSaver", "/org/freedesktop/ScreenSaver"},
	} {
		var active bool
		err := b.conn.Object(locker.service, locker.path).CallWithContext(ctx, locker.iface+".GetActive", dbus.FlagNoAutoStart).Store(&active)
		if active {
			return wire.Errorf(wire.Locked, "the screen is locked").Then("let a person unlock it, then repeat")
		}
		if !absent(err) {
			return err
		}
	}
	return nil
}

// file takes over the descriptor that a call returned.
func file(call *dbus.Call) (*os.File, error) {
	var fd dbus.UnixFD
	if err := call.Store(&fd); err != nil {
		return nil, err
	}
	return adopt(int(fd)), nil
}
