//go:build linux

package portal

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

var usual = image.Pt(1280, 720)

func TestMutterConforms(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	drivertest.Conform(t, r.Desktop, r.open(t, "mutter"))
}

// aims checks that clicks and a drag land where the picture shows a Probe that fills box.
func aims(t *testing.T, d *Driver, p *drivertest.Probe, box image.Rectangle) {
	t.Helper()
	drivertest.Until(t, fmt.Sprint("the probe to show at ", box), func() bool {
		return find(t, d, drivertest.Quarters[0]).Union(find(t, d, drivertest.Quarters[3])) == box
	})
	p.Clear(t)
	lands := func(event string, want image.Point) {
		t.Helper()
		// Mutter rounds a position down to a whole unit.
		if off := p.Await(t, event).At.Sub(want); !off.In(image.Rect(-1, -1, 1, 1)) {
			t.Errorf("%s at %v is off by %v", event, want, off)
		}
	}
	far := box.Size().Sub(image.Pt(8, 6))
	for _, at := range []image.Point{{10, 100}, far, {far.X, 30}, {31, far.Y}} {
		click(t, d, at.Add(box.Min))
		lands("release 1", at)
		p.Clear(t)
	}
	to := far.Sub(image.Pt(100, 40))
	delivered(t)(d.Point(t.Context(), desktop.Pointer{At: far.Add(box.Min), Held: desktop.Left},
		desktop.Pointer{At: to.Add(box.Min), Held: desktop.Left}, desktop.Pointer{At: to.Add(box.Min)}))
	lands("release 1", to)
	lands("drag ", to)
}

func TestScaledMonitor(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, setup string
		scale       float64
	}{{"whole", "", 2}, {"fractional", logicalLayout, 1.5}} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t, tt.setup, "DESK_SIZE=1920x1200")
			dies(t, r.open(t, "mutter"), func() { r.configure(t, placing{"Meta-0", "1920x1200", 0, 0, tt.scale}) })
			d, whole := r.open(t, "mutter"), image.Rect(0, 0, 1920, 1200)
			aims(t, d, r.probe(t, d, whole.Max), whole)
		})
	}
}

func TestTwoMonitors(t *testing.T) {
	t.Parallel()
	r := newRig(t, logicalLayout+`set -- "$@" --virtual-monitor 1600x1200`, "DESK_SIZE=1600x1200")
	r.configure(t, placing{"Meta-0", "1600x1200", 800, 100, 1}, placing{"Meta-1", "1600x1200", 0, 0, 2})
	d := r.open(t, "mutter")
	if size, err := d.Size(t.Context()); size != image.Pt(3200, 1300) {
		t.Fatalf("the size is %v: %v", size, err)
	}
	delivered, err := d.Point(t.Context(), desktop.Pointer{At: image.Pt(2000, 50), Held: desktop.Left})
	if refused(t, err, wire.BadRequest, "none of the shared monitors"); delivered != wire.No {
		t.Errorf("delivered %s", delivered)
	}
	p := r.probe(t, d, image.Pt(1600, 1200))
	aims(t, d, p, image.Rect(0, 0, 1600, 1200))
	press(t, d, "meta+shift+ArrowRight") // Mutter's keys for moving a window to the next monitor
	aims(t, d, p, image.Rect(1600, 100, 3200, 1300))
}

func TestCompositorDies(t *testing.T) {
	r := newRig(t, "")
	dies(t, r.open(t, "mutter"), func() { r.killMutter(t) })
	drivertest.Until(t, "the child to end", func() bool { return len(children(t, os.Getpid())) == 0 })
	_, err := r.try(t)
	refused(t, err, wire.NoDisplay, "xdg-desktop-portal-kde")
}

// withLayouts has Mutter, which by itself knows only one layout, use others.
func withLayouts(symbols string) string {
	return `mkdir -p "$XDG_CONFIG_HOME/xkb/rules"
printf '! model = keycodes\n* = evdev\n! model = types\n* = complete\n! model = compat\n* = complete\n! model = symbols\n* = pc+` +
		symbols + `+inet(evdev)\n! layout = compat\n* = +basic\n' >"$XDG_CONFIG_HOME/xkb/rules/evdev"`
}

func press(t *testing.T, d *Driver, keys string) {
	t.Helper()
	chord, err := wire.ParseChord(keys)
	must(t, err)
	delivered(t)(d.Press(t.Context(), chord, nil))
}

// Whatever a layout is said to have must arrive, and the rest must be refused whole.
func TestLayouts(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ symbols, has, lacks string }{
		{"us", "az~^`<>|", "é世¦"},
		{"de", "yzÄß@€{|µ", "é^`¿"},
		{"fr+us:2", "aq1@#", "éù"},
		{"ru+us:2", "12.,", "aф"},
	} {
		t.Run(tt.symbols, func(t *testing.T) {
			r := newRig(t, withLayouts(tt.symbols))
			d := r.open(t, "mutter")
			p := r.probe(t, d, usual)
			for _, lacking := range tt.lacks {
				delivered, err := d.Type(t.Context(), "1"+string(lacking))
				if refused(t, err, wire.Unsupported, string(lacking)); delivered != wire.No {
					t.Fatalf("delivered %s", delivered)
				}
			}
			text := tt.has
			for r := rune(' '); r < 0x2200; r++ {
				if _, found := d.layout.find(string(r)); found {
					text += string(r)
				}
			}
			delivered(t)(d.Type(t.Context(), text))
			p.Expect(t, text)
			press(t, d, "ctrl+a")
			press(t, d, "1")
			p.Expect(t, "1")
		})
	}
}

func capsLockChangesNothing(t *testing.T, d *Driver, p *drivertest.Probe) {
	press(t, d, "CapsLock")
	delivered(t)(d.Type(t.Context(), "aB"))
	press(t, d, "c")
	p.Expect(t, "aBc")
	press(t, d, "End")
	p.Await(t, "down caps+End")
	press(t, d, "CapsLock")
	p.Clear(t)
}

// locker stands in for a desktop's screen locker, which Mutter by itself lacks.
type locker struct{ active atomic.Bool }

func (l *locker) GetActive() (bool, *dbus.Error) { return l.active.Load(), nil }

// This test and TestCompositorDies count this process's children, so they run alone.
func TestSession(t *testing.T) {
	r := newRig(t, "")
	d := r.open(t, "mutter")
	p := r.probe(t, d, usual)
	middle := image.Rectangle{usual.Div(2), usual.Div(2).Add(image.Pt(1, 1))}
	shows := func(t *testing.T, grey uint8) bool {
		picture, err := d.Capture(t.Context(), middle)
		must(t, err)
		return picture.RGBAAt(0, 0) == color.RGBA{grey, grey, grey, 255}
	}

	t.Run("caps lock", func(t *testing.T) { capsLockChangesNothing(t, d, p) })

	t.Run("typing is cut short", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		failed := make(chan error)
		go func() {
			_, err := d.Type(ctx, strings.Repeat("A", 20_000))
			failed <- err
		}()
		p.Await(t, "down shift+A")
		cancel()
		err := <-failed
		refused(t, err, wire.Cancelled, "of 20000 characters")
		var count int
		_, after, _ := strings.Cut(err.Error(), "after ")
		_, err = fmt.Sscan(after, &count)
		must(t, err)
		press(t, d, "b")
		p.Expect(t, strings.Repeat("A", count)+"b")
		p.Clear(t)
	})

	for _, service := range []string{"org.gnome.ScreenSaver", "org.freedesktop.ScreenSaver"} {
		t.Run(service, func(t *testing.T) {
			conn, lock := r.bus(t), &locker{}
			must(t, conn.Export(lock, dbus.ObjectPath("/"+strings.ReplaceAll(service, ".", "/")), service))
			_, err := conn.RequestName(service, 0)
			must(t, err)
			delivered(t)(d.Point(t.Context(), desktop.Pointer{At: middle.Min, Held: desktop.Left}))
			lock.active.Store(true)
			sent, err := d.Type(t.Context(), "secret")
			if refused(t, err, wire.Locked, "locked"); sent != wire.No {
				t.Errorf("delivered %s", sent)
			}
			_, err = d.Point(t.Context(), desktop.Pointer{At: middle.Min})
			refused(t, err, wire.Locked, "locked")
			p.Await(t, "release 1")
			_, err = d.Capture(t.Context(), middle)
			refused(t, err, wire.Locked, "locked")
			_, err = d.ReadClipboard(t.Context())
			refused(t, err, wire.Locked, "locked")
			_, err = r.try(t)
			refused(t, err, wire.Locked, "locked")
			lock.active.Store(false)
			press(t, d, "k")
			p.Expect(t, "k")
			p.Clear(t)
		})
	}

	t.Run("the pointer is not drawn", func(t *testing.T) {
		field := image.Rect(usual.X/2-60, 12, usual.X/2+60, 44) // here the probe does not hide it
		delivered(t)(d.Point(t.Context(), desktop.Pointer{At: image.Pt(usual.X/2, 28)}))
		p.Paint(t, "rgb(7,7,7)")
		drivertest.Until(t, "a later frame", func() bool { return shows(t, 7) })
		picture, err := d.Capture(t.Context(), field)
		must(t, err)
		if bytes.Count(picture.Pix, []byte{0xff}) != len(picture.Pix) {
			t.Error("the empty field is not all white")
		}
	})

	t.Run("the child dies", func(t *testing.T) {
		var told atomic.Bool
		d.Watch(func(area image.Rectangle) { told.CompareAndSwap(false, area.Empty()) })
		kill(t, children(t, os.Getpid())[0])
		drivertest.Until(t, "word of it", told.Load)
		p.Paint(t, "rgb(8,8,8)")
		drivertest.Until(t, "a new child's frame", func() bool { return shows(t, 8) })
	})

	t.Run("idle", func(t *testing.T) {
		var told atomic.Bool
		d.Watch(func(area image.Rectangle) { told.CompareAndSwap(false, area.Empty()) })
		limit := func(limit time.Duration) (feeds int) {
			d.screen.mu.Lock()
			defer d.screen.mu.Unlock()
			d.screen.idleLimit = limit
			return len(d.screen.feeds)
		}
		limit(time.Millisecond)
		must(t, d.wake(t.Context()))
		drivertest.Until(t, "word of the rest", told.Load)
		if feeds, left := limit(idleLimit), children(t, os.Getpid()); feeds > 0 || len(left) > 0 {
			t.Fatalf("%d feeds and the processes %v are left", feeds, left)
		}
		p.Paint(t, "rgb(9,9,9)")
		drivertest.Until(t, "what was drawn meanwhile", func() bool { return shows(t, 9) })
	})
}

func TestChildDiesWithItsParent(t *testing.T) {
	t.Parallel()
	if os.Getenv("PORTAL_PARENT") != "" {
		_, err := Open(t.Context(), os.Getenv, "")
		fmt.Println(err)
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	r := newRig(t, "")
	parent := r.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(parent.Env, "PORTAL_PARENT=1")
	_, err := parent.StdinPipe()
	must(t, err)
	out, err := parent.StdoutPipe()
	must(t, err)
	process := drivertest.Start(t, parent)
	line, _ := bufio.NewReader(out).ReadString('\n')
	readers := children(t, process.Pid)
	if len(readers) != 1 {
		t.Fatalf("Open said %q and started %v", line, readers)
	}
	must(t, process.Kill())
	drivertest.Until(t, "the child to end", func() bool {
		arguments, _ := os.ReadFile("/proc/" + readers[0] + "/cmdline")
		return len(arguments) == 0
	})
}

func TestMissingParts(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	for _, tt := range []struct {
		change map[string]string
		words  string
	}{
		{map[string]string{"DBUS_SESSION_BUS_ADDRESS": "", "XDG_RUNTIME_DIR": ""}, "DBUS_SESSION_BUS_ADDRESS is not set"},
		{map[string]string{"DBUS_SESSION_BUS_ADDRESS": "unix:path=" + r.dir + "/none"}, "cannot reach the session bus"},
		{map[string]string{"PATH": r.dir}, "gstreamer1.0-tools"},
		{map[string]string{"GST_PLUGIN_SYSTEM_PATH": r.dir + "/none", "GST_REGISTRY": r.dir + "/registry"}, "install gstreamer1.0-pipewire"},
		{map[string]string{"PIPEWIRE_REMOTE": "none"}, "no picture comes"},
	} {
		_, err := Open(t.Context(), func(name string) string {
			if value, ok := tt.change[name]; ok {
				return value
			}
			return r.Getenv(name)
		}, "")
		refused(t, err, wire.NoDisplay, tt.words)
	}
}

func BenchmarkMutter(b *testing.B) {
	r := newRig(b, "", "DESK_SIZE=1920x1080")
	d, whole := r.open(b, "mutter"), image.Rect(0, 0, 1920, 1080)
	r.probe(b, d, whole.Max)
	for name, work := range map[string]func(b *testing.B){
		"capture": func(b *testing.B) { _, err := d.Capture(b.Context(), whole); must(b, err) },
		"wake":    func(b *testing.B) { d.screen.rest(); must(b, d.wake(b.Context())) },
		"click":   func(b *testing.B) { click(b, d, image.Pt(99, 99)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work(b)
			}
		})
	}
}
