//go:build linux

package x11_test

import (
	"context"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/drivers/surface"
	"limbic/drivers/x11"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

// rig is a throwaway desktop and a Screen on it.
type rig struct {
	*drivertest.Desktop
	t      testing.TB
	driver *x11.Driver
	whole  *desktop.Desktop
	screen *desktop.Screen
}

var managed = drivertest.Options{WindowManager: true}

func newRig(t testing.TB, options drivertest.Options) *rig {
	t.Helper()
	r := &rig{Desktop: drivertest.X11(t, options), t: t}
	r.open()
	return r
}

func (r *rig) open() {
	r.t.Helper()
	r.driver = connect(r.t, r.Desktop)
	whole := desktop.New(r.driver, nil)
	r.whole, r.screen = whole, whole.NewScreen()
	r.t.Cleanup(func() { _ = whole.Close() })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(t testing.TB, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func (r *rig) ctx() context.Context { return within(r.t, 30*time.Second) }

func (r *rig) try(ctx context.Context, at *image.Point, in surface.Input) (wire.Delivered, error) {
	if _, err := r.screen.Prepare(ctx, surface.Target{Point: at}, in.Kind); err != nil {
		return wire.No, err
	}
	return r.screen.Deliver(ctx, in)
}

func (r *rig) do(at *image.Point, in surface.Input) {
	r.t.Helper()
	if delivered, err := r.try(r.ctx(), at, in); err != nil || delivered != wire.Yes {
		r.t.Fatalf("delivered %s: %v", delivered, err)
	}
}

func (r *rig) fails(at *image.Point, in surface.Input, want wire.Delivered, code wire.Code) error {
	r.t.Helper()
	delivered, err := r.try(r.ctx(), at, in)
	if delivered != want || !wire.Is(err, code) {
		r.t.Fatalf("delivered %s: %v; want %s and %s", delivered, err, want, code)
	}
	return err
}

func text(s string) surface.Input { return surface.Input{Kind: surface.Append, Text: s} }

func (r *rig) press(keys ...string) {
	r.t.Helper()
	for _, key := range keys {
		chord, err := wire.ParseChord(key)
		check(r.t, err)
		r.do(nil, surface.Input{Kind: surface.Press, Chord: chord})
	}
}

func (r *rig) settle() *surface.View {
	r.t.Helper()
	view, err := r.screen.Settle(r.ctx(), wire.MaxSettle)
	check(r.t, err)
	return view
}

func (r *rig) capture(region image.Rectangle, size image.Point) *image.RGBA {
	r.t.Helper()
	picture, err := r.screen.Capture(r.ctx(), region, size, "")
	check(r.t, err)
	pixels, err := tiles.Decode(picture.Data, nil)
	check(r.t, err)
	return pixels
}

// keyboardState is the whole keymap, with the nameless keys that xkbcomp leaves out, and the lights of the locks and the group.
func (r *rig) keyboardState() string {
	return r.Run(r.t, "xkbcomp", "-w", "0", r.Display, "-") + r.Run(r.t, "xmodmap", "-pke") +
		regexp.MustCompile(`LED mask: +\w+`).FindString(r.Run(r.t, "xset", "q"))
}

// launch starts a program whose window has a title, focuses it, and returns a way to read its output.
func (r *rig) launch(title string, args ...string) (output func() string) {
	r.t.Helper()
	log, err := os.Create(filepath.Join(r.t.TempDir(), "log"))
	check(r.t, err)
	defer func() { _ = log.Close() }()
	cmd := r.Command(args...)
	cmd.Stdout = log
	cmd.Env = append(cmd.Env, "NO_AT_BRIDGE=1", "DBUS_SESSION_BUS_ADDRESS=disabled:")
	drivertest.Start(r.t, cmd)
	var window []byte
	drivertest.Until(r.t, title+" to open", func() bool {
		window, _ = r.Command("xdotool", "search", "--onlyvisible", "--name", "^"+title+"$").Output()
		return len(window) > 0
	})
	r.Focus(r.t, strings.Fields(string(window))[0])
	return func() string {
		out, err := os.ReadFile(log.Name())
		check(r.t, err)
		return string(out)
	}
}

func (r *rig) xev() func() string {
	return r.launch("Event Tester", "stdbuf", "-oL", "xev", "-geometry", "600x400+0+0")
}

// freeze stops a process until thaw is called or the test ends.
func freeze(t testing.TB, p *os.Process) (thaw func()) {
	check(t, p.Signal(syscall.SIGSTOP))
	thaw = func() { _ = p.Signal(syscall.SIGCONT) }
	t.Cleanup(thaw)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.Pid, &status, syscall.WUNTRACED, nil)
	check(t, err)
	return thaw
}

func connect(t testing.TB, d *drivertest.Desktop) *x11.Driver {
	t.Helper()
	driver, err := x11.Open(d.Display, d.XAuthority)
	check(t, err)
	t.Cleanup(func() { _ = driver.Close() })
	return driver
}

// probe starts a Probe and gives it the focus.
func (r *rig) probe() *drivertest.Probe {
	r.t.Helper()
	p := r.Probe(r.t, image.Pt(1280, 720))
	check(r.t, r.driver.Raise(r.ctx(), r.window("Probe").ID))
	return p
}

// window waits until a title is listed.
func (r *rig) window(title string) (found desktop.Window) {
	r.t.Helper()
	drivertest.Until(r.t, "the window "+title, func() bool {
		for _, found = range r.windows() {
			if found.Title == title {
				return true
			}
		}
		return false
	})
	return found
}

func (r *rig) windows() []desktop.Window {
	r.t.Helper()
	windows, err := r.driver.Windows(r.ctx())
	check(r.t, err)
	return windows
}

func (r *rig) sent(delivered wire.Delivered, err error) {
	r.t.Helper()
	if delivered != wire.Yes || err != nil {
		r.t.Fatalf("delivered %s: %v", delivered, err)
	}
}

// inputs counts the input that a new connection sees from others.
func inputs(t testing.TB, d *drivertest.Desktop) (*x11.Driver, *atomic.Int64) {
	t.Helper()
	driver, count := connect(t, d), new(atomic.Int64)
	driver.WatchPerson(func() { count.Add(1) })
	_, err := driver.Cursor(t.Context())
	check(t, err)
	return driver, count
}
