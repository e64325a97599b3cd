//go:build linux

package x11_test

import (
	"context"
	"image"
	"image/color"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"limbic/drivers/drivertest"
	"limbic/drivers/surface"
	"limbic/drivers/x11"
	"limbic/protocol/wire"
)

func TestOpenExplainsItsFailures(t *testing.T) {
	d := drivertest.X11(t, drivertest.Options{})
	other := drivertest.X11(t, drivertest.Options{ServerArgs: []string{"-extension", "XTEST"}})
	folder := t.TempDir()
	mute, err := net.Listen("unix", filepath.Join(folder, "mute:0"))
	check(t, err)
	defer func() { _ = mute.Close() }()
	t.Setenv("DISPLAY", d.Display)
	t.Setenv("XAUTHORITY", d.XAuthority)
	t.Setenv("HOME", folder)
	for _, tt := range []struct{ display, xauthority, want string }{
		{"", d.XAuthority, "DISPLAY is not set"},
		{"desktop", d.XAuthority, "not the name of a display"},
		{folder + "/none:0", d.XAuthority, "no such file"},
		{folder + "/mute:0", d.XAuthority, "did not answer"},
		{d.Display + ".7", d.XAuthority, "no screen 7"},
		{d.Display, "", "set XAUTHORITY"},
		{d.Display, other.XAuthority, "set XAUTHORITY"},
		{other.Display, other.XAuthority, "XTEST"},
	} {
		if _, err := x11.Open(tt.display, tt.xauthority); !wire.Is(err, wire.NoDisplay) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("Open(%q, %q): %v, want %q", tt.display, tt.xauthority, err, tt.want)
		}
	}
	check(t, os.Link(d.XAuthority, filepath.Join(folder, ".Xauthority")))
	driver, err := x11.Open(d.Display, "")
	check(t, err)
	check(t, driver.Close())
}

var buttonEvent = regexp.MustCompile(`Button(Press|Release) event.*\n.*root:\((\d+,\d+)\).*\n.*button (\d+)`)

// buttons sums up xev's log as "Press1@10,20 Release1@10,20".
func buttons(log string) string {
	var events []string
	for _, m := range buttonEvent.FindAllStringSubmatch(log, -1) {
		events = append(events, m[1]+m[3]+"@"+m[2])
	}
	return strings.Join(events, " ")
}

func TestPointer(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	output := r.xev()
	at := &image.Point{200, 150}
	click := func(button string) string { return "Press" + button + "@200,150 Release" + button + "@200,150 " }
	r.do(at, surface.Input{Kind: surface.Click, Button: "left", Count: 2})
	r.do(at, surface.Input{Kind: surface.Click, Button: "right"})
	r.do(at, surface.Input{Kind: surface.Click, Button: "middle"})
	r.do(at, surface.Input{Kind: surface.Wheel, Delta: image.Pt(-1, 240)})
	err := r.fails(&image.Point{1280, 0}, surface.Input{Kind: surface.Click}, wire.No, wire.BadRequest)
	if !strings.Contains(err.Error(), "1280x720") {
		t.Errorf("%q does not give the screen's size", err)
	}
	_ = r.fails(at, surface.Input{Kind: surface.Drag, To: surface.Target{Point: &image.Point{5, 720}}}, wire.No, wire.BadRequest)
	r.do(at, surface.Input{Kind: surface.Drag, To: surface.Target{Point: &image.Point{400, 300}}})
	r.do(&image.Point{333, 222}, surface.Input{Kind: surface.Hover})
	drivertest.Until(t, "the hover", func() bool { return strings.Contains(output(), "root:(333,222)") })

	want := click("1") + click("1") + click("3") + click("2") + click("5") + click("5") + click("6") + "Press1@200,150 Release1@400,300"
	if got := buttons(output()); got != want {
		t.Errorf("xev saw\n%s, want\n%s", got, want)
	}
	if moves := strings.Count(output(), "state 0x100, is_hint"); moves < 5 {
		t.Errorf("the drag moved %d times", moves)
	}
	r.do(nil, surface.Input{Kind: surface.Wheel, Delta: image.Pt(0, -100)})
	drivertest.Until(t, "the wheel in the active window", func() bool { return strings.Contains(buttons(output()), "Release4") })
}

func TestCancelledDragLetsGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	output := r.xev()
	ctx, cancel := context.WithCancel(r.ctx())
	go func() {
		defer cancel()
		for ctx.Err() == nil && buttons(output()) == "" {
			<-time.After(time.Millisecond)
		}
	}()
	_, _ = r.try(ctx, &image.Point{100, 100}, surface.Input{Kind: surface.Drag, To: surface.Target{Point: &image.Point{500, 300}}})
	drivertest.Until(t, "the release", func() bool { return strings.Contains(buttons(output()), "Release1") })
}

func TestCapture(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]drivertest.Options{
		"shared memory": {},
		"plain":         {ServerArgs: []string{"-extension", "MIT-SHM"}},
		"16 bits":       {Depth: 16},
		"30 bits":       {Depth: 30},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, options)
			r.Terminal(t, "-bg", "rgb:ff/ff/00", "-bw", "0", "-geometry", "40x10+101+50")
			yellow, black := color.RGBA{0xff, 0xff, 0, 0xff}, color.RGBA{A: 0xff}
			part := r.capture(image.Rect(100, 49, 133, 60), image.Pt(33, 11))
			if part.At(1, 1) != yellow || part.At(0, 1) != black || part.At(1, 0) != black || part.At(32, 10) != yellow {
				t.Errorf("the window's corner is %v, and beside it %v", part.At(1, 1), part.At(0, 1))
			}
			half := r.capture(image.Rect(0, 0, 1280, 720), image.Pt(640, 360))
			if half.Rect.Dx() != 640 || half.At(100, 50) != yellow || half.At(200, 100) != black {
				t.Errorf("at half size %v, the window is %v", half.Rect, half.At(100, 50))
			}
			if _, err := r.screen.Capture(r.ctx(), image.Rect(0, 0, 1281, 1), image.Pt(1, 1), ""); !wire.Is(err, wire.BadRequest) {
				t.Errorf("a region past the edge: %v", err)
			}
		})
	}
}

func TestViewFollowsTitleAndSize(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	term := r.Terminal(t)
	awaitView := func(title string, size image.Point) {
		t.Helper()
		for ctx := r.ctx(); ; check(t, r.screen.Await(ctx)) {
			view, err := r.screen.Look(ctx)
			check(t, err)
			if view.Title == title && view.Size == size {
				return
			}
		}
	}
	awaitView("Terminal", image.Pt(1280, 720))
	drivertest.Start(t, r.Command("xprop", "-id", term.Window, "-f", "_NET_WM_NAME", "8u", "-set", "_NET_WM_NAME", "Größe 世界"))
	awaitView("Größe 世界", image.Pt(1280, 720))
	r.Run(t, "xrandr", "--output", "screen", "--off", "--fb", "800x600")
	awaitView("Größe 世界", image.Pt(800, 600))
	_ = r.fails(&image.Point{900, 10}, surface.Input{Kind: surface.Hover}, wire.No, wire.BadRequest)
}

func TestSettleSeesTheEffectBesideAnAnimation(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	r.do(&image.Point{1000, 600}, surface.Input{Kind: surface.Click})
	if view := r.settle(); view.Stirred || view.Pending || !view.Changed.Empty() {
		t.Errorf("a click on nothing: %+v", view)
	}

	r.launch("Busy", "xterm", "-T", "Busy", "-geometry", "20x5+800+400", "-e", "sh", "-c", `while sleep 0.01; do printf '\r%s' $((n += 1)); done`)
	term := r.Terminal(t, "-geometry", "40x10+0+0")
	r.open()
	r.do(nil, text("hello"))
	view := r.settle()
	term.Expect(t, "hello")
	if view.Pending || !view.Stirred || !view.Changed.Overlaps(image.Rect(0, 0, 40, 20)) {
		t.Errorf("typing beside an animation: %+v", view)
	}
}

func TestHungServerCostsOneDeadline(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	term := r.Terminal(t)
	_, err := r.screen.Prepare(r.ctx(), surface.Target{}, surface.Append)
	check(t, err)
	thaw := freeze(t, r.Server)
	if delivered, err := r.screen.Deliver(within(t, 50*time.Millisecond), text("lost")); delivered != wire.No || !wire.Is(err, wire.Timeout) || r.whole.Alive() {
		t.Fatalf("delivered %s: %v; alive %v", delivered, err, r.whole.Alive())
	}
	thaw()
	r.open()
	r.do(nil, text("again"))
	term.Expect(t, "again")
}

func TestDeadServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	_, err := r.screen.Look(r.ctx())
	check(t, err)
	check(t, r.Server.Signal(os.Interrupt))
	for ctx := r.ctx(); err == nil; _, err = r.screen.Look(ctx) {
		check(t, r.screen.Await(ctx))
	}
	if !wire.Is(err, wire.Crashed) || r.whole.Alive() {
		t.Errorf("%v; alive %v", err, r.whole.Alive())
	}
}

func BenchmarkCapture(b *testing.B) {
	size := image.Pt(1920, 1080)
	r := newRig(b, drivertest.Options{Size: size, WindowManager: true})
	r.Terminal(b, "-geometry", "300x75")
	r.do(nil, text(strings.Repeat(awkward, 200)))
	for b.Loop() {
		_, err := r.screen.Capture(b.Context(), image.Rectangle{Max: size}, size, "")
		check(b, err)
	}
}
