//go:build linux

package wayland

import (
	"context"
	"errors"
	"image"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

// Driver is a connection to a compositor.
type Driver struct {
	*conn
	sway    sway // empty under another compositor
	workers sync.WaitGroup

	registry object
	globals  map[string]global
	shm      object
	layout   object
	copier   object
	seat     object

	outputs []*output
	used    time.Time // when the last call began or ended
	changed func(image.Rectangle)

	input
	clipboard
	toplevels []*toplevel // the most recently active first
	lastID    uint64
}

type global struct{ name, version uint32 }

var _ interface {
	desktop.Driver
	desktop.Manager
	desktop.Clipboard
	desktop.Attended
} = (*Driver)(nil)

// needs lists what a compositor must offer.
var needs = []struct {
	iface   string
	version uint32
}{{ifaceScreencopy, 2}, {ifacePointers, 1}, {ifaceKeyboards, 1}, {ifaceLayout, 1}, {ifaceShm, 1}, {ifaceSeat, 1}}

// Open connects to the compositor that WAYLAND_DISPLAY, XDG_RUNTIME_DIR and SWAYSOCK lead to.
// The error's code is unsupported if it lacks the wlroots protocols, and otherwise no_display.
func Open(ctx context.Context, getenv func(string) string) (*Driver, error) {
	const next = "start the limb inside the desktop session; an MCP client passes WAYLAND_DISPLAY and XDG_RUNTIME_DIR on only if they are in its env setting for this server"
	path, folder := getenv("WAYLAND_DISPLAY"), getenv("XDG_RUNTIME_DIR")
	switch {
	case path == "":
		return nil, wire.Errorf(wire.NoDisplay, "there is no desktop: WAYLAND_DISPLAY is not set").Then(next)
	case filepath.IsAbs(path):
	case folder == "":
		return nil, wire.Errorf(wire.NoDisplay, "cannot find Wayland display %.80q: XDG_RUNTIME_DIR is not set", path).Then(next)
	default:
		path = filepath.Join(folder, path)
	}
	sock, err := dial(ctx, path)
	if err == nil {
		d := newDriver(sock)
		d.sway = findSway(ctx, sock, getenv("SWAYSOCK"), folder)
		d.workers.Go(func() {
			d.pump()
			d.mu.Lock()
			defer d.mu.Unlock()
			d.report(image.Rectangle{})
		})
		if _, err = call(ctx, d, func() (any, error) { return nil, d.prepare(ctx) }); err == nil {
			return d, nil
		}
		_ = d.Close()
	}
	if wire.Is(err, wire.Unsupported) {
		return nil, err
	}
	cause := err.Error()
	if known, ok := errors.AsType[*wire.Error](err); ok {
		cause = known.Message
	}
	return nil, wire.Errorf(wire.NoDisplay, "cannot open Wayland display %.120q: %s", path, cause).Then(next)
}

func dial(ctx context.Context, path string) (*net.UnixConn, error) {
	sock, err := new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err // without the path
	}
	return sock, err
}

func newDriver(sock *net.UnixConn) *Driver {
	d := &Driver{conn: newConn(sock), globals: map[string]global{}}
	d.registry = d.create(func(e *event) {
		switch name := e.uint(); e.opcode {
		case onGlobal:
			iface, g := e.string(), global{name, e.uint()}
			if iface == ifaceOutput {
				d.addOutput(g)
			} else if _, known := d.globals[iface]; !known {
				d.globals[iface] = g
			}
		case onGlobalRemove:
			d.removeOutput(name)
		}
	})
	d.send(display, displayGetRegistry, d.registry)
	return d
}

func (d *Driver) prepare(ctx context.Context) error {
	if err := d.sync(ctx); err != nil {
		return err
	}
	var missing []string
	for _, need := range needs {
		if d.globals[need.iface].version < need.version {
			missing = append(missing, need.iface)
		}
	}
	if missing != nil {
		return wire.Errorf(wire.Unsupported, "the compositor does not offer %s", strings.Join(missing, ", ")).
			Then("use a wlroots compositor such as sway, and run the limb outside any sandbox")
	}
	d.shm, d.layout, d.copier = d.bind(ifaceShm, 1, nil), d.bind(ifaceLayout, 1, nil), d.bind(ifaceScreencopy, 2, nil)
	for _, o := range d.outputs {
		d.bindOutput(o)
	}
	d.followToplevels()
	if err := d.plugIn(ctx); err != nil {
		return err
	}
	d.followClipboard()
	// A new watch reports the whole screen, which is no change.
	return d.catchUp(ctx, d.outputs)
}

// bind returns zero if the compositor lacks the interface.
func (d *Driver) bind(iface string, version uint32, handler func(*event)) object {
	g, ok := d.globals[iface]
	if !ok {
		return 0
	}
	id := d.create(handler)
	d.send(d.registry, registryBind, g.name, iface, min(version, g.version), id)
	return id
}

// call runs work with the lock held and the watch up to date.
func call[T any](ctx context.Context, d *Driver, work func() (T, error)) (result T, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failure != nil {
		return result, d.failure
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if err := d.wake(ctx); err != nil {
		return result, err
	}
	result, err = work()
	d.flush()
	d.used = time.Now()
	return result, err
}

// Via names the method of input.
func (d *Driver) Via() string { return "wlroots" }

// Alive reports whether the connection still stands.
func (d *Driver) Alive() bool {
	select {
	case <-d.done:
		return false
	default:
		return true
	}
}

// Close lets go of any key or button, and ends the connection.
func (d *Driver) Close() error {
	d.mu.Lock()
	if d.held != 0 || len(d.down) > 0 {
		// The compositor drops unread requests when a client hangs up.
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		_ = d.deliver(ctx, func() { d.hold(0); d.holdKeys(nil) })
	}
	d.fail(net.ErrClosed)
	for _, o := range d.outputs {
		d.unwatch(o)
	}
	for pipe := range d.pastes {
		_ = pipe.Close()
	}
	d.mu.Unlock()
	d.workers.Wait()
	return nil
}
