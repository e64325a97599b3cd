package atspi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"limbic/drivers/desktop"
	"limbic/protocol/wire"
)

const (
	// promptly is how long a list of all applications waits for a slow one.
	promptly  = 500 * time.Millisecond
	maxFrames = 200 // of one application
	maxShown  = 4
)

// app is a program on the accessibility bus.
type app struct {
	pid    int
	facts  atomic.Pointer[toolkit]
	direct atomic.Pointer[dbus.Conn]
	// owed is a question that it has left unanswered. While it does, lists of all applications pass it over.
	owed atomic.Pointer[dbus.Call]
	// shown are the last objects that it said it had shown: Qt tells of a context menu in no other way. Access.mu guards them.
	shown []object
}

// toolkit is what an application says of itself.
type toolkit struct {
	name     string
	gtk4, qt bool
	// socket leads straight to the application. Those that have one, GTK 3 and Chromium, also tell of all their objects at once.
	socket string
}

// peer is the quickest way to an application.
type peer struct {
	*toolkit
	app       *app
	conn, bus *dbus.Conn
}

func (a *app) hangUp() {
	if conn := a.direct.Swap(nil); conn != nil {
		_ = conn.Close()
	}
}

// guard hangs up if the work outlasts ctx, since a write to an application that has stopped reading never ends.
func (p peer) guard(ctx context.Context) (done func()) {
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(grace):
			p.app.hangUp()
		}
	})
	return func() { close(finished); stop() }
}

// coordinates is the kind that the application can give: GTK 4 knows only its window's.
func (p peer) coordinates() uint32 {
	if p.gtk4 {
		return 1
	}
	return 0
}

func (a *Access) app(ctx context.Context, bus *dbus.Conn, name string) (*app, error) {
	a.mu.Lock()
	found := a.apps[name]
	a.mu.Unlock()
	if found != nil {
		return found, nil
	}
	var pid uint32
	if err := bus.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetConnectionUnixProcessID", 0, name).Store(&pid); err != nil {
		return nil, cmp.Or(ctx.Err(), errGone())
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.apps[name] == nil {
		a.apps[name] = &app{pid: int(pid)}
	}
	return a.apps[name], nil
}

func (a *Access) peer(ctx context.Context, name string) (p peer, err error) {
	if p.bus, err = a.bus(ctx); err != nil {
		return p, err
	}
	if p.app, err = a.app(ctx, p.bus, name); err != nil {
		return p, err
	}
	if p.conn, p.toolkit = p.bus, p.app.facts.Load(); p.toolkit == nil {
		if p.toolkit, err = introduce(ctx, p, object{name, rootPath}); err != nil {
			return p, silence(ctx, "in that window", err)
		}
		p.app.facts.Store(p.toolkit)
	}
	if direct := p.app.direct.Load(); direct != nil && direct.Connected() {
		p.conn = direct
	} else if p.socket != "" {
		// A sandbox may hide the socket, and the bus does as well.
		if fresh, err := dial(ctx, p.socket, false); err == nil && p.app.direct.CompareAndSwap(direct, fresh) {
			p.conn = fresh
		} else if err == nil {
			_ = fresh.Close() // another call was quicker
		}
	}
	return p, nil
}

func introduce(ctx context.Context, p peer, root object) (*toolkit, error) {
	t, b := &toolkit{}, newBatch(ctx)
	var kind, version string
	get(b, p, root, "Accessible", "Name", &t.name, nil)
	get(b, p, root, "Application", "ToolkitName", &kind, nil)
	get(b, p, root, "Application", "Version", &version, nil)
	b.ask(p.conn, root, prefix+"Accessible.GetAttributes", nil) // Chromium builds its tree once it is asked this
	err := b.wait()
	t.qt, t.gtk4 = kind == "Qt", strings.EqualFold(kind, "gtk") && !strings.HasPrefix(version, "2") && !strings.HasPrefix(version, "3")
	if err == nil && !t.qt && !t.gtk4 {
		call(b, p, root, "Application.GetApplicationBusAddress", &t.socket)
		err = b.wait()
	}
	return t, err
}

// Frames lists the windows that a process shows, or with zero those of all.
func (a *Access) Frames(ctx context.Context, pid int) ([]desktop.Frame, error) {
	bus, err := a.bus(ctx)
	if err != nil {
		return nil, err
	}
	var roots []object
	if err := bus.Object(registry.Bus, rootPath).CallWithContext(ctx, prefix+"Accessible.GetChildren", 0).Store(&roots); err != nil {
		return nil, wire.Errorf(wire.Unsupported, "the accessibility registry does not answer (%.200v)", err).Then("check that at-spi2-registryd can start")
	}
	a.mu.Lock()
	a.forget(func(name string) bool {
		return !slices.ContainsFunc(roots, func(o object) bool { return o.Bus == name })
	})
	a.mu.Unlock()
	if pid == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, promptly)
		defer cancel()
	}
	lists, failures := make([][]desktop.Frame, len(roots)), make([]error, len(roots))
	var all sync.WaitGroup
	for i, root := range roots {
		app, err := a.app(ctx, bus, root.Bus)
		if err != nil || pid != 0 && app.pid != pid {
			continue
		}
		if owed := app.owed.Load(); pid == 0 && owed != nil && len(owed.Done) == 0 {
			failures[i] = wire.Errorf(wire.Timeout, "an application does not answer").Then("wait and repeat, or take a screenshot")
			continue
		}
		all.Go(func() {
			if lists[i], failures[i] = a.framesOf(ctx, root); wire.Is(failures[i], wire.Timeout) {
				app.owed.Store(bus.Object(root.Bus, root.Path).Go(prefix+"Accessible.GetRole", 0, nil))
			} else if !errors.Is(failures[i], context.Canceled) {
				failures[i] = nil // it has just ended
			}
		})
	}
	all.Wait()
	return slices.Concat(lists...), cmp.Or(failures...)
}

func (a *Access) framesOf(ctx context.Context, root object) (frames []desktop.Frame, err error) {
	p, err := a.peer(ctx, root.Bus)
	if err != nil {
		return nil, err
	}
	defer p.guard(ctx)()
	w := &walk{batch: newBatch(ctx), access: a}
	top := &element{object: root, peer: p, count: maxFrames}
	w.children(top)
	_ = w.wait() // kept in the batch
	top.children = top.children[:min(len(top.children), maxFrames)]
	if a.mu.Lock(); p.qt {
		for _, o := range p.app.shown {
			w.adopt(top, o, -1)
		}
	}
	a.mu.Unlock()
	for _, e := range top.children {
		w.facts(e)
		w.extents(e)
	}
	_ = w.wait()
	shown := slices.DeleteFunc(top.children, func(e *element) bool {
		return !e.has(stateShowing|stateIconified) && (!p.gtk4 || !e.has(stateVisible)) || e.role == roleToolTip || e.box.Empty() ||
			e.index < 0 && e.role != rolePopupMenu
	})
	for _, e := range shown {
		if e.count <= maxChildren {
			w.children(e)
		}
	}
	_ = w.wait()
	for _, e := range shown {
		for _, child := range e.children {
			w.extents(child)
		}
	}
	if err := w.wait(); err != nil {
		return nil, silence(ctx, p.name, err)
	}
	for _, e := range shown {
		frame := desktop.Frame{ID: a.meet(e, everywhere).id, PID: p.app.pid, App: p.name, Title: e.name, Box: e.box, Relative: p.gtk4,
			Active: e.has(stateActive), Modal: e.has(stateModal), Dialog: roles[e.role] == "dialog"}
		frame.Modal = frame.Modal || p.qt && frame.Dialog && frame.Active // Qt does not say
		// A context menu calls itself the active window.
		frame.Popup = e.role == rolePopupMenu || e.role != roleFrame && !frame.Dialog && (!frame.Active || e.role == roleWindow) && e.name == ""
		frame.Active = frame.Active && !frame.Popup
		for _, child := range e.children {
			frame.Content = frame.Content.Union(child.box.Intersect(e.box))
		}
		frames = append(frames, frame)
	}
	return frames, nil
}
