// Package atspi reads and works the applications of a Linux desktop through AT-SPI,
// and irons out the ways in which GTK 3, GTK 4, Qt and Chromium differ there.
//
// Placing windows on the screen, and falling back to keys and the pointer, are left to package desktop.
package atspi

import (
	"context"
	"errors"
	"image"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"limbic/drivers/desktop"
	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

const (
	prefix   = "org.a11y.atspi."
	rootPath = "/org/a11y/atspi/accessible/root"
	// idleAfter ends the listening, which costs every application on the desktop some work.
	idleAfter = time.Minute
	// spareObjects is how many objects keep their IDs though no recent look has met them.
	spareObjects = 4 * maxNodes
)

var (
	registry = object{prefix + "Registry", "/org/a11y/atspi/registry"}
	// Others come with each key and each frame of an animation, if a screen reader has asked for them.
	events = strings.Fields(`Object:StateChanged Object:ChildrenChanged Object:PropertyChange Object:TextChanged Object:SelectionChanged
		Object:VisibleDataChanged Object:RowInserted Object:RowDeleted Object:RowReordered Object:ModelChanged Object:ActiveDescendantChanged Window Document`)
)

// object is how AT-SPI refers to an element.
type object struct {
	Bus  string
	Path dbus.ObjectPath
}

// Bus says where the accessibility bus is. The first field that is set counts.
type Bus struct {
	Address string
	Session string // the session bus, which is asked
}

// Access is the accessibility layer of one desktop. It connects when it is first used.
type Access struct {
	where   Bus
	changed atomic.Pointer[func(int, surface.ID)]

	dialing sync.Mutex
	conn    *dbus.Conn
	idle    *time.Timer

	mu     sync.Mutex
	apps   map[string]*app // by bus name
	known  map[object]*known
	byID   map[surface.ID]*known
	lastID surface.ID
	looks  uint64
}

// known is what is remembered of an object.
type known struct {
	object
	id     surface.ID
	parent object
	index  int             // among its parent's children
	web    bool            // it lies in a web page
	path   bool            // it lies in a file chooser
	masked bool            // it hid its text when it last had any
	view   image.Rectangle // what its ancestors left to be seen of it
	met    uint64          // Access.looks when a look last met it
}

var _ desktop.Access = (*Access)(nil)

// New makes an Access, and connects to nothing yet.
func New(where Bus) *Access {
	return &Access{where: where, apps: map[string]*app{}, known: map[object]*known{}, byID: map[surface.ID]*known{}}
}

// Via names the method.
func (a *Access) Via() string { return "atspi" }

// Watch has changed called for each event of an application.
func (a *Access) Watch(changed func(int, surface.ID)) { a.changed.Store(&changed) }

// Close ends every connection. IDs stay good, and a later call connects again.
func (a *Access) Close() error {
	a.dialing.Lock()
	defer a.dialing.Unlock()
	if a.conn == nil {
		return nil
	}
	a.idle.Stop()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, app := range a.apps {
		app.hangUp()
	}
	conn := a.conn
	a.conn = nil
	return conn.Close() // the registry then forgets our events
}

// bus returns the connection to the accessibility bus, and keeps it listening for a while.
func (a *Access) bus(ctx context.Context) (*dbus.Conn, error) {
	a.dialing.Lock()
	defer a.dialing.Unlock()
	if a.conn != nil && a.conn.Connected() {
		a.idle.Reset(idleAfter)
		return a.conn, nil
	}
	conn, err := a.connect(ctx)
	if err != nil {
		return nil, wire.Errorf(wire.Unsupported, "the accessibility bus cannot be reached (%.200v)", err).
			Then("install at-spi2-core, and start the limb inside the desktop session or give it DBUS_SESSION_BUS_ADDRESS")
	}
	if a.conn != nil { // the bus itself has been replaced, and its names mean other programs now
		a.idle.Stop()
		a.mu.Lock()
		a.forget(func(string) bool { return true })
		a.mu.Unlock()
	}
	a.conn, a.idle = conn, time.AfterFunc(idleAfter, func() { _ = a.Close() })
	return conn, nil
}

func (a *Access) connect(ctx context.Context) (*dbus.Conn, error) {
	address, err := a.address(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, address, true, dbus.WithSignalHandler(listener{a}))
	if err != nil {
		return nil, err
	}
	b := newBatch(ctx)
	for _, event := range events {
		rule := "type='signal',interface='" + prefix + "Event." + event + "'"
		if kind, member, one := strings.Cut(event, ":"); one {
			rule = "type='signal',interface='" + prefix + "Event." + kind + "',member='" + member + "'"
		}
		b.ask(conn, object{"org.freedesktop.DBus", "/org/freedesktop/DBus"}, "org.freedesktop.DBus.AddMatch", nil, rule)
		b.ask(conn, registry, prefix+"Registry.RegisterEvent", nil, event+":") // GTK 3 sends none that nobody has asked for
	}
	if err := b.wait(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// address finds the bus. On the way it switches accessibility on, which Qt and Chromium wait for.
func (a *Access) address(ctx context.Context) (address string, err error) {
	if address = a.where.Address; a.where.Session == "" && address == "" {
		return "", errors.New("there is no session bus")
	}
	session, err := dial(ctx, a.where.Session, true)
	if err == nil {
		defer func() { _ = session.Close() }()
		launcher := session.Object("org.a11y.Bus", "/org/a11y/bus")
		var its string
		if err = launcher.CallWithContext(ctx, "org.a11y.Bus.GetAddress", 0).Store(&its); err == nil && (address == "" || address == its) {
			address = its
			launcher.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Set", 0, "org.a11y.Status", "IsEnabled", dbus.MakeVariant(true))
		}
	}
	if address != "" {
		return address, nil
	}
	return "", err
}

// dial connects to a bus, or directly to an application. Only sockets on this machine are used.
func dial(ctx context.Context, address string, bus bool, options ...dbus.ConnOption) (*dbus.Conn, error) {
	if !strings.HasPrefix(address, "unix:") {
		return nil, errors.New("its address is not a local socket")
	}
	address, _, _ = strings.Cut(address, ";")
	conn, err := dbus.Dial(address, options...)
	if err != nil {
		return nil, err
	}
	return conn, greet(ctx, conn, bus)
}

// greet makes a new connection ready, or closes it.
func greet(ctx context.Context, conn *dbus.Conn, bus bool) error {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := conn.Auth(nil)
	if err == nil && bus {
		err = conn.Hello()
	}
	if !stop() {
		return ctx.Err()
	} else if err != nil {
		return errors.Join(err, conn.Close())
	}
	return nil
}

// listener passes events on.
type listener struct{ *Access }

func (l listener) DeliverSignal(face, _ string, signal *dbus.Signal) {
	changed := l.changed.Load()
	if changed == nil || !strings.HasPrefix(face, prefix+"Event.") {
		return
	}
	if face == prefix+"Event.Window" || signal.Path == rootPath {
		(*changed)(0, 0)
		return
	}
	l.mu.Lock()
	app, id := l.apps[signal.Sender], surface.ID(1) // one that no look has met
	if k := l.known[object{signal.Sender, signal.Path}]; k != nil {
		id = k.id
	}
	if app != nil && field[string](signal.Body, 0) == "showing" && field[int32](signal.Body, 1) == 1 {
		app.shown = append(app.shown[max(0, len(app.shown)+1-maxShown):], object{signal.Sender, signal.Path})
	}
	l.mu.Unlock()
	if app != nil {
		(*changed)(app.pid, id)
	}
}

// meet gives an object its ID, and notes where it was found.
func (a *Access) meet(e *element, view image.Rectangle) known {
	a.mu.Lock()
	defer a.mu.Unlock()
	k := a.known[e.object]
	if k == nil {
		a.lastID = max(a.lastID, 1) + 1
		k = &known{object: e.object, id: a.lastID}
		a.known[e.object], a.byID[k.id] = k, k
	}
	k.parent, k.index, k.web, k.met = e.parent.object, e.index, e.within(roleDocumentWeb), a.looks
	k.path = e.within(roleFileChooser)
	if k.view = view; e.length > 0 {
		k.masked = e.masked
	}
	return *k
}

func (a *Access) noteMasked(id surface.ID, masked bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if k := a.byID[id]; k != nil {
		k.masked = masked
	}
}

// recall finds an object by its ID, with a way to its application.
func (a *Access) recall(ctx context.Context, id surface.ID) (known, peer, error) {
	a.mu.Lock()
	var k known
	if found := a.byID[id]; found != nil {
		k = *found
	}
	a.mu.Unlock()
	if k.id == 0 {
		return k, peer{}, errGone()
	}
	p, err := a.peer(ctx, k.Bus)
	return k, p, err
}

func errGone() error { return &surface.Obstacle{Code: wire.Stale, What: "is gone"} }

// age starts a look. Where applications keep making objects, it drops those that have been out of sight longest.
func (a *Access) age() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.looks++; len(a.known) > spareObjects; {
		oldest := a.looks
		for _, k := range a.known {
			oldest = min(oldest, k.met)
		}
		a.drop(func(k *known) bool { return k.met <= (oldest+a.looks)/2 })
	}
}

// forget drops applications by their bus names. The caller holds a.mu.
func (a *Access) forget(gone func(bus string) bool) {
	before := len(a.apps)
	for name, app := range a.apps {
		if gone(name) {
			app.hangUp()
			delete(a.apps, name)
		}
	}
	if len(a.apps) < before {
		a.drop(func(k *known) bool { return a.apps[k.Bus] == nil })
	}
}

func (a *Access) drop(unwanted func(*known) bool) {
	maps.DeleteFunc(a.known, func(_ object, k *known) bool { return unwanted(k) })
	maps.DeleteFunc(a.byID, func(_ surface.ID, k *known) bool { return unwanted(k) })
}
