package macos

import (
	"fmt"
	"image"
	"image/color"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

// stage is a console of made-up applications, which keeps the events that it gets.
type stage struct {
	running []*widget
	events  []event
	after   func()
	board   []byte
	blue    atomic.Uint32
}

func (g *stage) apps() []*widget  { return g.running }
func (g *stage) paste() []byte    { return g.board }
func (g *stage) copy(text []byte) { g.board = text }

func (g *stage) deliver(e event) {
	if g.events = append(g.events, e); g.after != nil {
		g.after()
	}
}

// picture has each point's place as its colour.
func (g *stage) picture(points image.Rectangle, scale int) image.Image {
	picture := image.NewRGBA(image.Rectangle{Max: points.Size().Mul(scale)})
	for y := range picture.Rect.Dy() {
		for x := range picture.Rect.Dx() {
			picture.SetRGBA(x, y, color.RGBA{uint8(points.Min.X + x/scale), uint8(points.Min.Y + y/scale), uint8(g.blue.Load()), 255})
		}
	}
	return picture
}

// mac has a Retina display, a plain one to the left of it and higher, and an application with a window that holds some elements.
type mac struct {
	*standIn
	*stage
	app, window *widget
	driver      *Driver
	access      *Access
}

func newMac(t *testing.T, children ...*widget) *mac {
	m := &mac{stage: &stage{}, window: part("AXWindow", "Notes", image.Rect(10, 20, 110, 100), "AXChildren", children)}
	m.app = part("AXApplication", "Editor", image.Rectangle{}, "AXWindows", []*widget{m.window}, "AXFocusedWindow", m.window, "AXFrontmost", true)
	m.app.pid, m.window.number, m.running = 7, 70, []*widget{m.app}
	m.standIn = newStandIn(t, machine{console: m.stage, layout: usLayout, displays: []panel{{image.Rect(0, 0, 120, 100), 2}, {image.Rect(-50, -10, 0, 30), 1}}})
	m.driver, m.access = m.open()
	return m
}

// sent returns the events since the last call: a key as +CODE or -CODE with any text, and the pointer's as KIND and clicks.
func (m *mac) sent() string {
	var words []string
	m.change(func() {
		for _, e := range m.events {
			word := fmt.Sprintf("%d*%d", e.kind, e.clicks)
			if e.kind == keyDown || e.kind == keyUp {
				word = fmt.Sprintf("%c%x%s", "+-"[e.kind-keyDown], e.code, string(utf16.Decode(e.text)))
			}
			if *e.flags != 0 {
				word += fmt.Sprintf("/%x", *e.flags>>16)
			}
			words = append(words, word)
		}
		m.events = nil
	})
	return strings.Join(words, " ")
}

func refused(t *testing.T, err error, code wire.Code, words string) {
	t.Helper()
	if !wire.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, want %s with %q", err, code, words)
	}
}

func TestNothingIsSentThatMacOSWouldDrop(t *testing.T) {
	m, ctx := newMac(t), t.Context()
	for _, each := range []struct {
		fault *bool
		code  wire.Code
		words string
	}{
		{&m.untrusted, wire.NoGrant, "System Settings > Privacy & Security > Accessibility, turn on"},
		{&m.blind, wire.NoGrant, "System Settings > Privacy & Security > Screen & System Audio Recording, turn on"},
		{&m.locked, wire.Locked, "is locked"}, {&m.away, wire.Locked, "another user"}, {&m.headless, wire.NoDisplay, "over SSH"},
	} {
		m.change(func() { *each.fault = true })
		check := func(delivered wire.Delivered, err error) {
			t.Helper()
			if refused(t, err, each.code, each.words); delivered != wire.No {
				t.Errorf("delivered is %s", delivered)
			}
		}
		at := image.Pt(150, 70)
		check(m.driver.Type(ctx, "a"))
		check(m.driver.Press(ctx, wire.Chord{Key: "Enter"}, nil))
		check(m.driver.Point(ctx, desktop.Pointer{At: at, Held: desktop.Left}))
		check(m.driver.Wheel(ctx, at, image.Pt(0, 1)))
		_, err := m.driver.Capture(ctx, image.Rect(100, 20, 110, 30))
		check(wire.No, err)
		_, err = m.access.Frames(ctx, -1)
		check(wire.No, err)
		if locked, _ := Locked(m.standIn); locked != (each.code == wire.Locked) {
			t.Errorf("with %q, locked is %v", each.words, locked)
		}
		m.change(func() { *each.fault = false })
	}
	if sent := m.sent(); sent != "" || m.prompts != nil {
		t.Errorf("sent %q, and asked for %q", sent, m.prompts)
	}
	m.driver.Ask()
	m.change(func() { m.untrusted, m.blind = true, true })
	if m.driver.Ask(); !slices.Equal(m.prompts, []string{"AXTrustedCheckOptionPrompt=true", "capture"}) {
		t.Errorf("asked for %q", m.prompts)
	}
}

func TestInputThatIsCutShortIsNoSuccess(t *testing.T) {
	m := newMac(t)
	m.change(func() { m.after = func() { m.locked = true } })
	if delivered, err := m.driver.Press(t.Context(), wire.Chord{Key: "Enter"}, nil); delivered != wire.Maybe || !wire.Is(err, wire.Locked) {
		t.Errorf("as the screen locked, delivered %s: %v", delivered, err)
	}
	m.sent()
	m.change(func() { m.locked, m.after = false, func() { m.app.values["AXFocusedWindow"] = &widget{number: 71} } })
	_, err := m.driver.Type(t.Context(), strings.Repeat("x", 100))
	if refused(t, err, wire.Mismatch, "only a part"); strings.Count(m.sent(), "+") != burst {
		t.Error("typing went on in the other window")
	}
}

func TestAMissingSymbolIsAnError(t *testing.T) {
	s := newStandIn(t, machine{})
	s.lacks = []string{"CGEventPost", "kCFBooleanTrue"}
	_, err := Open(s)
	refused(t, err, wire.Unsupported, "lacks CGEventPost, kCFBooleanTrue")
}

func TestKeysFollowTheLayout(t *testing.T) {
	m := newMac(t)
	french, russian := strings.NewReplacer("a", "q", "q", "a").Replace(usLayout), "фывапрячсм"
	for _, each := range [][3]string{
		{usLayout, "cmd+a", "+37/10 +0/10 -0/10 -37"}, {french, "cmd+a", "+37/10 +c/10 -c/10 -37"}, {russian, "cmd+c", "+37/10 +8/10 -8/10 -37"},
		{usLayout, "S", "+38/2 +1/2 -1/2 -38"}, {usLayout, "ctrl+ArrowUp", "+3b/4 +7e/a4 -7e/4 -3b"}, {usLayout, "😀", "+0😀 -0😀"},
		{usLayout, "cmd+é", ""}, {usLayout, "CapsLock", ""},
	} {
		m.change(func() { m.layout = each[0] })
		chord, err := wire.ParseChord(each[1])
		must(t, err)
		_, err = m.driver.Press(t.Context(), chord, nil)
		if sent := m.sent(); sent != each[2] || wire.Is(err, wire.Unsupported) != (sent == "") {
			t.Errorf("%s sent %q, want %q: %v", each[1], sent, each[2], err)
		}
	}
}

func TestClicksAreCountedAndButtonsComeUp(t *testing.T) {
	m, at := newMac(t), image.Pt(151, 70)
	down, up := desktop.Pointer{At: at, Held: desktop.Left}, desktop.Pointer{At: at}
	for _, each := range []struct {
		states []desktop.Pointer
		want   string
	}{
		{[]desktop.Pointer{down, up, down, up}, "5*0 1*1 2*1 1*2 2*2"},
		{[]desktop.Pointer{down, up}, "5*0 1*1 2*1"},
		{[]desktop.Pointer{down, {At: image.Pt(5, 200), Held: desktop.Left}}, ""}, // between the displays
		{[]desktop.Pointer{down}, "5*0 1*1"},
		{[]desktop.Pointer{{At: image.Pt(5, 200)}}, "2*1"},
		{[]desktop.Pointer{down}, "5*0 1*1"},
	} {
		if _, err := m.driver.Point(t.Context(), each.states...); m.sent() != each.want {
			t.Errorf("%v did not send %q: %v", each.states, each.want, err)
		}
	}
	if must(t, m.driver.Close()); m.sent() != "2*1" || m.cursor != (cgPoint{25.5, 25}) {
		t.Errorf("the button stayed down, or the pointer is at %v", m.cursor)
	}
}

func TestADragTellsItsSteps(t *testing.T) {
	m := newMac(t)
	_, err := m.driver.Point(t.Context(), desktop.Pointer{At: image.Pt(150, 70), Held: desktop.Left}, desktop.Pointer{At: image.Pt(170, 62), Held: desktop.Left})
	must(t, err)
	m.change(func() {
		if got := m.events[len(m.events)-1].step; got != [2]int64{10, -4} { // in points, of two pixels each
			t.Errorf("the drag went by %v", got)
		}
	})
}

func TestDisplaysOfTwoDensitiesMakeOneScreen(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	m := newMac(t)
	if size, err := m.driver.Size(t.Context()); size != image.Pt(340, 220) {
		t.Fatalf("the size is %v: %v", size, err)
	}
	region := image.Rect(91, 15, 121, 91)
	picture, err := m.driver.Capture(t.Context(), region)
	must(t, err)
	for y := region.Min.Y; y < region.Max.Y; y++ {
		for x := region.Min.X; x < region.Max.X; x++ {
			want := color.RGBA{A: 255}
			if point := image.Pt(x/2-50, y/2-10); point.In(m.displays[0].points) || point.In(m.displays[1].points) {
				want.R, want.G = uint8(point.X), uint8(point.Y)
			}
			if got := picture.RGBAAt(x-region.Min.X, y-region.Min.Y); got != want {
				t.Fatalf("%d,%d is %v, want %v", x, y, got, want)
			}
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("a picture was left in %v", left)
	}
}

func TestChangesAreSeenWithoutTheOldCaptureFunction(t *testing.T) {
	g := &stage{}
	s := newStandIn(t, machine{console: g, displays: []panel{{image.Rect(0, 0, 20, 10), 2}}})
	s.lacks = []string{"CGDisplayCreateImage"}
	d, _ := s.open()
	told := make(chan bool, 1)
	d.Watch(func(area image.Rectangle) {
		if area == image.Rect(0, 0, 40, 20) {
			told <- true
		}
	})
	s.change(func() { g.after = func() { g.blue.Store(9) } })
	_, err := d.Point(t.Context(), desktop.Pointer{})
	must(t, err)
	drivertest.Until(t, "word of the change", func() bool { return len(told) > 0 })
}

func TestSheetsOverlaysAndMinimisedWindows(t *testing.T) {
	sheet, small := part("AXSheet", "", image.Rect(30, 20, 90, 60)), part("AXWindow", "Old", image.Rect(0, 0, 50, 50), "AXMinimized", true)
	overlay := part("AXWindow", "Dock", image.Rect(0, 0, 120, 100), "layer", 20.0, "clear", true)
	sheet.number, small.number, overlay.number = 71, 72, 80
	m, ctx := newMac(t, sheet), t.Context()
	m.change(func() {
		m.app.values["AXWindows"], m.app.values["asleep"] = []*widget{m.window, small}, true
		m.running = []*widget{part("AXApplication", "Dock", image.Rectangle{}, "AXWindows", []*widget{overlay}), m.app}
	})
	windows, err := m.driver.Windows(ctx)
	must(t, err)
	if len(windows) != 3 || windows[0].ID != 71 || !windows[0].Active || windows[1].Box != image.Rect(120, 60, 320, 220) || !windows[2].Hidden {
		t.Fatalf("the windows are %+v", windows)
	}
	for at, want := range map[image.Point]uint64{{200, 80}: 71, {130, 200}: 70} {
		if w, err := m.driver.WindowAt(ctx, at); w == nil || w.ID != want {
			t.Errorf("at %v is %+v, want %d: %v", at, w, want, err)
		}
	}
	must(t, m.driver.Raise(ctx, 70))
	refused(t, m.driver.Dismiss(ctx, 71), wire.Unsupported, "no close button")
	if frames, err := m.access.Frames(ctx, 7); len(frames) != 3 || !frames[2].Modal || !frames[2].Active {
		t.Errorf("the frames are %+v: %v", frames, err)
	}
	if text, err := m.driver.ReadClipboard(ctx); text != "" || err != nil {
		t.Errorf("a clipboard with no text gives %q: %v", text, err)
	}
}
