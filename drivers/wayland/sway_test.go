//go:build linux

package wayland

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

func TestConform(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	drivertest.Conform(t, r.desk, r.Driver)
}

func TestConformWithoutSwaysIPC(t *testing.T) {
	t.Parallel()
	desk, other := drivertest.Desk(t, "sway"), drivertest.Desk(t, "sway")
	d, err := Open(t.Context(), func(name string) string {
		if name == "SWAYSOCK" {
			return other.Getenv(name)
		}
		return desk.Getenv(name)
	})
	must(t, err)
	if d.sway != "" {
		t.Error("the driver took another desktop's IPC socket")
	}
	drivertest.Conform(t, desk, d)
}

var magenta, cyan = color.RGBA{255, 0, 255, 255}, color.RGBA{0, 255, 255, 255}

// hitsPlate checks that the plate's Box is where its colour is, and that a click where a picture
// shows its button hits that. At a fractional scale sway rounds each edge, so slack is a pixel.
func (r rig) hitsPlate(record string, slack int) desktop.Window {
	r.t.Helper()
	r.sent(r.Point(r.t.Context(), desktop.Pointer{At: r.awaitWindow("plate").Box.Min.Add(image.Pt(40, 40))}))
	var w desktop.Window
	var shown, button image.Rectangle
	defer func() {
		if r.t.Failed() {
			r.t.Logf("the box is %v, and the colour covers %v", w.Box, shown)
		}
	}()
	drivertest.Until(r.t, "the box to hold just the plate", func() bool {
		w, shown = r.awaitWindow("plate"), r.extent(image.Rectangle{Max: r.size()}, magenta)
		if !shown.In(w.Box) || !w.Box.Inset(slack).In(shown) {
			return false
		}
		button = r.extent(w.Box, cyan)
		return !button.Empty() && w.Box.Max.Sub(button.Max).In(image.Rect(0, 0, 20, 20))
	})
	button = button.Inset(slack)
	for _, at := range []image.Point{button.Min, button.Max.Sub(image.Pt(1, 1))} {
		r.click(at)
		r.expect(record, "hit")
		must(r.t, os.Remove(record))
		if under, err := r.WindowAt(r.t.Context(), at); err != nil || under == nil || under.ID != w.ID {
			r.t.Fatalf("the window at %v is %+v, %v", at, under, err)
		}
	}
	return w
}

func TestScalesAndTransforms(t *testing.T) {
	t.Parallel()
	r := newRig(t, "DESK_SIZE=800x600")
	record := r.app("plate")
	for _, scale := range []float64{1.5, 1.25, 0.75} {
		r.swaymsg(fmt.Sprint("output * scale ", scale))
		if w := r.hitsPlate(record, 1); w.Scale != scale || r.size() != image.Pt(800, 600) {
			t.Errorf("at scale %v the screen is %v and the window %+v", scale, r.size(), w)
		}
	}
	for _, transform := range strings.Fields("90 180 270 flipped flipped-90 flipped-180 flipped-270") {
		t.Log(transform)
		r.swaymsg("output * scale 1 transform " + transform)
		r.hitsPlate(record, 0)
	}
}

func TestBoxIsTheContentInEveryLayout(t *testing.T) {
	t.Parallel()
	r := newRig(t, "DESK_SIZE=800x600")
	other := r.probe()
	r.swaymsg("fullscreen disable")
	record := r.app("plate")
	for _, command := range []string{
		"border normal 3", "layout tabbed", "border pixel 5", "layout stacking", "border normal", "layout splitv",
		"border pixel 4; hide_edge_borders both", "fullscreen enable", "fullscreen disable; floating enable", "border normal",
	} {
		t.Log(command)
		r.swaymsg(command)
		r.hitsPlate(record, 0)
	}

	r.swaymsg("move scratchpad")
	plate := r.awaitWindow("plate")
	if under, err := r.WindowAt(t.Context(), plate.Box.Min); !plate.Hidden || err != nil || under == nil || under.PID != other.Process.Pid {
		t.Errorf("with %+v put away, the window in its place is %+v, %v", plate, under, err)
	}
	must(t, r.Raise(t.Context(), plate.ID))
	r.hitsPlate(record, 0)

	// One floating window comes out from under another.
	r.swaymsg("[title=Probe] floating enable, resize set 700 500, move position center, focus")
	must(t, r.Raise(t.Context(), plate.ID))
	r.hitsPlate(record, 0)
}

func TestOutputsComeAndChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, "DESK_SIZE=800x600")
	record := r.app("plate")
	r.swaymsg("create_output")
	r.swaymsg("output HEADLESS-1 scale 2 position -400 0; output HEADLESS-2 resolution 900x450 scale 1.5 position 0 0")
	if size := r.size(); size != image.Pt(1700, 600) {
		t.Fatalf("the screen is %v", size)
	}
	if w := r.hitsPlate(record, 0); w.Scale != 2 || !w.Box.In(image.Rect(0, 0, 800, 600)) {
		t.Errorf("on the first output the window is %+v", w)
	}
	second := image.Rect(800, 0, 1700, 450)
	var told atomic.Bool
	r.Watch(func(area image.Rectangle) {
		if !area.Empty() && area.In(second) {
			told.Store(true)
		}
	})
	r.swaymsg("[title=plate] move container to output HEADLESS-2")
	if w := r.hitsPlate(record, 1); w.Scale != 1.5 || !w.Box.In(second) || !told.Load() {
		t.Errorf("on the second output the window is %+v; told of it: %v", w, told.Load())
	}
	if delivered, err := r.Point(t.Context(), desktop.Pointer{At: image.Pt(1000, 500)}); delivered != wire.No || !wire.Is(err, wire.BadRequest) {
		t.Errorf("below the second output, delivered %s: %v", delivered, err)
	}

	r.swaymsg("output HEADLESS-2 resolution 1100x700 scale 1 position -400 300")
	if r.hitsPlate(record, 0); r.size() != image.Pt(1100, 1300) {
		t.Errorf("in a new mode and place the screen is %v", r.size())
	}
}

// A headless output cannot be removed, but those of a sway inside another are windows.
func TestOutputsGo(t *testing.T) {
	t.Parallel()
	outer := newRig(t)
	d := outer.nest(2, "xwayland disable")
	first := outer.awaitWindow("wlroots - WL-1")
	for _, closed := range []desktop.Window{{}, first} {
		var want image.Point
		if closed.ID != 0 {
			must(t, outer.Dismiss(t.Context(), closed.ID))
		}
		drivertest.Until(t, "the screen to follow the outputs", func() bool {
			windows, err := outer.Windows(t.Context())
			must(t, err)
			want = image.Point{}
			for _, w := range windows {
				want = image.Pt(want.X+w.Box.Dx(), w.Box.Dy())
			}
			size, err := d.Size(t.Context())
			return err == nil && size == want && (closed.ID == 0) == (len(windows) == 2)
		})
		_, err := d.Capture(t.Context(), image.Rectangle{Max: want})
		must(t, err)
	}
}

func TestIdleWatchRestsAndLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	probe, middle := r.probe(), r.size().Div(2)
	locked := func(work func()) { r.mu.Lock(); defer r.mu.Unlock(); work() }
	var told atomic.Bool
	r.Watch(func(area image.Rectangle) { told.CompareAndSwap(false, middle.In(area)) })
	locked(func() { r.used = time.Time{} })
	for _, colour := range []string{"#111", "#222", "#333"} {
		told.Store(false)
		probe.Paint(t, colour)
		drivertest.Until(t, "word of a change while idle", told.Load)
	}
	drivertest.Until(t, "the watch to rest", func() (resting bool) {
		probe.Paint(t, fmt.Sprintf("#%03x", now()%0xfff))
		locked(func() { resting = r.outputs[0].resting != nil })
		return resting
	})
	r.size()
	locked(func() {
		if o := r.outputs[0]; o.resting != nil || o.scratch.bytes() > 1<<10 {
			t.Errorf("after a call the watch is %+v", o.watch)
		}
	})
}

func TestPersonIsToldFromTheDriver(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	probe, person := r.probe(), connect(t, r.desk)
	var seen atomic.Int32
	r.WatchPerson(func() { seen.Add(1) })
	for i := range 5 {
		r.click(image.Pt(100+i, 300))
		r.press("a")
		probe.Expect(t, strings.Repeat("a", i+1))
	}
	if r.size(); seen.Load() != 0 {
		t.Fatal("the driver took its own input for a person's")
	}
	for _, act := range []func(){func() { person.press("b") }, func() { person.click(image.Pt(9, 9)) }} {
		seen.Store(0)
		drivertest.Until(t, "word of the person", func() bool { act(); return seen.Load() > 0 })
	}
}

func TestCompositorFreezesAndDies(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	pid := int(peerOf(r.sock).Pid)
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	delivered, err := r.Point(ctx, desktop.Pointer{})
	must(t, syscall.Kill(pid, syscall.SIGCONT))
	if delivered != wire.No || wire.AsError(err).Code != wire.Timeout {
		t.Errorf("while it is frozen, delivered %s: %v", delivered, err)
	}
	r.click(image.Pt(1, 1))

	var told atomic.Bool
	r.Watch(func(image.Rectangle) { told.Store(!r.Alive()) })
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	drivertest.Until(t, "word of the end", told.Load)
	if _, err := r.Capture(t.Context(), image.Rect(0, 0, 1, 1)); !wire.Is(err, wire.Crashed) || !strings.Contains(err.Error(), "compositor went away") {
		t.Errorf("a capture gave %v", err)
	}
	if _, err := Open(t.Context(), r.desk.Getenv); !wire.Is(err, wire.NoDisplay) {
		t.Errorf("opening it again gave %v", err)
	}
}

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	if _, err := Open(t.Context(), drivertest.Desk(t, "mutter").Getenv); !wire.Is(err, wire.Unsupported) || !strings.Contains(err.Error(), ifaceScreencopy) {
		t.Errorf("mutter gave %v", err)
	}
	for want, env := range map[string]map[string]string{
		"WAYLAND_DISPLAY is not set": {},
		"XDG_RUNTIME_DIR is not set": {"WAYLAND_DISPLAY": "wayland-1"},
		"no such file":               {"WAYLAND_DISPLAY": "wayland-1", "XDG_RUNTIME_DIR": t.TempDir()},
	} {
		if _, err := Open(t.Context(), func(name string) string { return env[name] }); !wire.Is(err, wire.NoDisplay) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", env, err)
		}
	}
}

func BenchmarkSway(b *testing.B) {
	r := newRig(b, "DESK_SIZE=1920x1080")
	probe := r.probe()
	b.Run("capture 1080p", func(b *testing.B) {
		for b.Loop() {
			_, err := r.Capture(b.Context(), image.Rect(0, 0, 1920, 1080))
			must(b, err)
		}
	})
	b.Run("focused", func(b *testing.B) {
		for b.Loop() {
			_, err := r.Focused(b.Context())
			must(b, err)
		}
	})
	b.Run("100 characters until recorded", func(b *testing.B) {
		text := strings.Repeat("Hello, world! Größe ", 5)
		var sending time.Duration
		defer func() { b.ReportMetric(float64(sending)/float64(b.N), "ns/sent") }()
		for b.Loop() {
			start := time.Now()
			_, err := r.Type(b.Context(), text)
			sending += time.Since(start)
			must(b, err)
			probe.Expect(b, text)
			b.StopTimer()
			probe.Clear(b)
			b.StartTimer()
		}
	})
}
