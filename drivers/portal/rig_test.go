//go:build linux

package portal

import (
	"context"
	"image"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

func refused(t testing.TB, err error, code wire.Code, words string) {
	t.Helper()
	if !wire.Is(err, code) || !strings.Contains(err.Error(), words) || wire.AsError(err).Next == "" {
		t.Fatalf("got %v, want %s with %q and a next step", err, code, words)
	}
}

// rig is a Mutter desktop whose bus starts no service by itself, so that it has no portal until a test runs one.
type rig struct {
	*drivertest.Desktop
	dir string
}

// newRig runs setup, a piece of shell, in the process that then becomes Mutter.
func newRig(t testing.TB, setup string, settings ...string) rig {
	t.Helper()
	dir := t.TempDir()
	write(t, dir+"/mutter", "#!/bin/sh\necho $$ >"+dir+"/pid\n"+setup+"\nexec /usr/bin/mutter \"$@\"\n")
	write(t, dir+"/dbus-daemon", "#!/bin/sh\n[ \"$1\" = --session ] && shift && set -- --config-file="+dir+"/bus.conf \"$@\"\nexec /usr/bin/dbus-daemon \"$@\"\n")
	write(t, dir+"/bus.conf", `<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><auth>EXTERNAL</auth><policy context="default">
		<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>`)
	cache, err := os.UserCacheDir()
	must(t, err)
	// GStreamer would take seconds to list its plugins in each new home.
	settings = append(settings, "PATH="+dir+":"+os.Getenv("PATH"), "GST_REGISTRY="+cache+"/limbic-test-gstreamer.bin")
	return rig{drivertest.Desk(t, "mutter", settings...), dir}
}

func (r rig) try(t testing.TB) (*Driver, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	d, err := Open(ctx, r.Getenv, r.dir+"/state")
	if err == nil {
		t.Cleanup(func() { _ = d.Close() })
	}
	return d, err
}

func (r rig) open(t testing.TB, via string) *Driver {
	t.Helper()
	d, err := r.try(t)
	must(t, err)
	if d.Via() != via {
		t.Fatalf("the session is by way of %s, want %s", d.Via(), via)
	}
	return d
}

func delivered(t testing.TB) func(wire.Delivered, error) {
	return func(delivered wire.Delivered, err error) {
		t.Helper()
		if delivered != wire.Yes || err != nil {
			t.Fatalf("delivered %s: %v", delivered, err)
		}
	}
}

func click(t testing.TB, d *Driver, at image.Point) {
	t.Helper()
	delivered(t)(d.Point(t.Context(), desktop.Pointer{At: at, Held: desktop.Left}, desktop.Pointer{At: at}))
}

// find returns the box around the pixels of a colour.
func find(t testing.TB, d *Driver, colour color.RGBA) (box image.Rectangle) {
	t.Helper()
	size, err := d.Size(t.Context())
	must(t, err)
	picture, err := d.Capture(t.Context(), image.Rectangle{Max: size})
	must(t, err)
	for y := range size.Y {
		for x := range size.X {
			if picture.RGBAAt(x, y) == colour {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box
}

// probe starts a Probe on a monitor of a size, and gives it the focus.
func (r rig) probe(t testing.TB, d *Driver, size image.Point) *drivertest.Probe {
	t.Helper()
	p := r.Probe(t, size)
	var quarter image.Rectangle
	drivertest.Until(t, "the probe to fill its monitor", func() bool {
		quarter = find(t, d, drivertest.Quarters[3])
		return quarter.Dx() >= size.X/2-2 && quarter.Dy() >= size.Y/2-2
	})
	click(t, d, quarter.Max.Sub(image.Pt(50, 50)))
	p.Await(t, "release 1")
	p.Clear(t)
	return p
}

// bus connects the test itself to the session bus.
func (r rig) bus(t testing.TB) *dbus.Conn {
	t.Helper()
	conn, err := dbus.Connect(r.Getenv("DBUS_SESSION_BUS_ADDRESS"))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// logicalLayout has Mutter scale each monitor by itself.
const logicalLayout = `export GSETTINGS_BACKEND=keyfile; mkdir -p "$XDG_CONFIG_HOME/glib-2.0/settings"
printf "[org/gnome/mutter]\nexperimental-features=['scale-monitor-framebuffer']\n" >"$XDG_CONFIG_HOME/glib-2.0/settings/keyfile"
`

type placing struct {
	connector, mode string
	x, y            int32
	scale           float64
}

// configure arranges the monitors. The first is the primary one.
func (r rig) configure(t testing.TB, placings ...placing) {
	t.Helper()
	type physical struct {
		Connector, Mode string
		Properties      options
	}
	type logical struct {
		X, Y      int32
		Scale     float64
		Transform uint32
		Primary   bool
		Monitors  []physical
	}
	var monitors []logical
	for i, p := range placings {
		monitors = append(monitors, logical{p.x, p.y, p.scale, 0, i == 0, []physical{{p.connector, p.mode + "@60.000", options{}}}})
	}
	display := r.bus(t).Object(mutterDisplay, displayPath)
	state := display.Call(mutterDisplay+".GetCurrentState", 0)
	must(t, state.Err)
	const temporary = uint32(1)
	must(t, display.Call(mutterDisplay+".ApplyMonitorsConfig", 0, state.Body[0], temporary, monitors, options{}).Err)
}

// children lists the frame readers that a process has.
func children(t testing.TB, parent int) []string {
	out, _ := exec.CommandContext(t.Context(), "pgrep", "-P", strconv.Itoa(parent), "-x", "gst-launch-1.0").Output()
	return strings.Fields(string(out))
}

func kill(t testing.TB, pid string) {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(pid))
	must(t, err)
	must(t, syscall.Kill(n, syscall.SIGKILL))
}

// dies checks that a driver tells of its end, once end has brought it about.
func dies(t testing.TB, d *Driver, end func()) {
	t.Helper()
	var told atomic.Bool
	d.Watch(func(image.Rectangle) { told.Store(!d.Alive()) })
	end()
	drivertest.Until(t, "word of the end", told.Load)
	_, err := d.Capture(t.Context(), image.Rect(0, 0, 9, 9))
	refused(t, err, wire.Crashed, "has ended")
	if delivered, err := d.Type(t.Context(), "a"); delivered != wire.No || !wire.Is(err, wire.Crashed) {
		t.Fatalf("delivered %s: %v", delivered, err)
	}
}

func (r rig) killMutter(t testing.TB) {
	pid, err := os.ReadFile(r.dir + "/pid")
	must(t, err)
	kill(t, string(pid))
}
