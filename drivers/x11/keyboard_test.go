//go:build linux

package x11_test

import (
	"context"
	"fmt"
	"image"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"limbic/drivers/drivertest"
	"limbic/drivers/surface"
	"limbic/protocol/wire"
)

const awkward = "Größe ÉÑ ø @/yz É ^`~´¨ a_b:C?(9)|{}[]\\<>€ 1.5,2 Привет Ёё ΣΩς İıẞ 世界 😀👍🏽 e\u0301"

// ideographs returns n characters, nearly all different, that no layout has.
func ideographs(n int) string {
	random := rand.New(rand.NewPCG(1, 2))
	runes := make([]rune, n)
	for i := range runes {
		runes[i] = 0x4e00 + random.Int32N(0x5000)
	}
	return string(runes)
}

var layouts = []struct {
	name      string
	setxkbmap []string
	keys      []string // pressed beforehand
}{
	{"us", []string{"us"}, nil},
	{"de with Caps Lock", []string{"de"}, []string{"CapsLock"}},
	{"fr with both locks", []string{"fr"}, []string{"CapsLock", "NumLock"}},
	{"ru", []string{"ru"}, nil},
	{"dead keys", []string{"us", "-variant", "intl"}, []string{"NumLock"}},
	{"second group", []string{"us,ru", "-option", "grp:alt_shift_toggle"}, []string{"alt+Shift", "CapsLock"}},
}

func TestTypingIsExactOnEveryLayout(t *testing.T) {
	t.Parallel()
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			r := newRig(t, managed)
			r.Run(t, append([]string{"setxkbmap"}, layout.setxkbmap...)...)
			term := r.Terminal(t)
			r.press("Shift")
			plain := r.keyboardState()
			r.press(layout.keys...)
			before := r.keyboardState()
			if (plain == before) != (layout.keys == nil) {
				t.Fatalf("%v did not change the locks", layout.keys)
			}

			want := awkward + "\n\ttab\n" + ideographs(100) + awkward
			r.do(nil, text(want))
			r.press("ctrl+l", "ctrl+c", "Enter", "A", "é")
			term.Expect(t, want+"\f\x03\nAé")
			if r.keyboardState() != before {
				t.Error("the keymap or the locks changed")
			}
			// A window manager that is buried in keymap changes passes on no click.
			r.do(&term.Middle, surface.Input{Kind: surface.Click})
		})
	}
}

func TestTypingIntoGTK(t *testing.T) {
	t.Parallel()
	for _, layout := range []int{1, 3, 5} {
		t.Run(layouts[layout].name, func(t *testing.T) {
			r := newRig(t, managed)
			r.Run(t, append([]string{"setxkbmap"}, layouts[layout].setxkbmap...)...)
			output := r.launch("Ask", "zenity", "--entry", "--title", "Ask")
			r.press(layouts[layout].keys...)
			r.do(nil, text("to be replaced"))
			r.press("ctrl+a")
			want := awkward + ideographs(100) + "\n"
			r.do(nil, text(want))
			drivertest.Until(t, "zenity's answer", func() bool { return strings.HasSuffix(output(), "\n") })
			if got := output(); got != want {
				t.Errorf("the entry held %q, want %q", got, want)
			}
		})
	}
}

func TestGermanThenFrench(t *testing.T) {
	t.Parallel()
	const want = "Größe ÉÑ ø @/yz"
	r := newRig(t, managed)
	probe := r.probe()
	for _, layout := range []string{"de", "fr"} {
		r.Run(t, "setxkbmap", layout)
		r.press("Shift")
		before := r.keyboardState()
		r.sent(r.driver.Type(r.ctx(), want))
		probe.Expect(t, want)
		if r.keyboardState() != before {
			t.Errorf("the layout %s changed", layout)
		}
		probe.Clear(t)
	}
}

// interrupted types into a frozen probe, and calls meddle once the first keys are on their way.
func interrupted(ctx context.Context, r *rig, probe *drivertest.Probe, text string, meddle func(thaw func())) (err error) {
	_, seen := inputs(r.t, r.Desktop)
	thaw := freeze(r.t, probe.Process)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, err = r.driver.Type(ctx, text)
	}()
	// The first event may only be the one that selects the keyboard, which comes well before the keys.
	drivertest.Until(r.t, "the first keys", func() bool { return seen.Load() > 1 })
	meddle(thaw)
	<-ended
	thaw()
	return err
}

func TestTypingStopsWhenTheFocusIsTaken(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	thief := r.Terminal(t)
	probe := r.probe()
	for text, sent := range map[string]int{strings.Repeat("a", 1000): 128, "\nsecret": 1} {
		check(t, r.driver.Raise(r.ctx(), r.window("Probe").ID))
		err := interrupted(r.ctx(), r, probe, text, func(thaw func()) {
			r.Focus(t, thief.Window)
			thaw()
		})
		if !wire.Is(err, wire.Mismatch) || !strings.Contains(err.Error(), fmt.Sprintf("after %d of %d", sent, len(text))) {
			t.Fatal(err)
		}
		probe.Expect(t, text[:sent])
		probe.Clear(t)
	}
	r.do(nil, text("end"))
	thief.Expect(t, "end")
}

func TestTypingFollowsItsOwnEnter(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	probe.Open(t, "Dialog")
	dialog := r.window("Dialog")
	check(t, r.driver.Raise(r.ctx(), dialog.ID))
	check(t, r.driver.Raise(r.ctx(), r.window("Probe").ID))
	check(t, interrupted(r.ctx(), r, probe, "\nx", func(thaw func()) {
		r.Focus(t, fmt.Sprint(dialog.ID))
		thaw()
	}))
	if got := probe.Await(t, "down x").Window; got != "Dialog" {
		t.Errorf("%s got the key", got)
	}
}

func TestCancelledTypingLeavesLittleQueued(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	ctx, cancel := context.WithCancel(r.ctx())
	defer cancel()
	err := interrupted(ctx, r, probe, strings.Repeat("a", 100_000), func(func()) { cancel() })
	if !wire.Is(err, wire.Cancelled) || !strings.Contains(err.Error(), "after 128 of") {
		t.Fatal(err)
	}
	r.press("b")
	probe.Expect(t, strings.Repeat("a", 128)+"b")
}

func TestHoldingAKeyThatTheLayoutLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	r.press("Shift")
	before := r.keyboardState()
	r.sent(r.driver.Press(r.ctx(), wire.Chord{Hold: wire.Ctrl, Key: "é"}, func() error {
		probe.Await(t, "down ctrl+eacute")
		return nil
	}))
	probe.Await(t, "up ctrl+eacute")
	if r.keyboardState() != before {
		t.Error("the keymap changed")
	}
}

func TestLongText(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	term := r.Terminal(t)
	want := strings.Repeat("The quick brown fox, 12 times!\n", 200) + ideographs(2000)
	r.do(nil, text(strings.ReplaceAll(want, "\n", "\r\n")))
	term.Expect(t, want)
}

func TestTypingWaitsForAStalledApplication(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	term := r.Terminal(t)
	r.do(nil, text("é"))
	thaw := freeze(t, term.Process)
	defer time.AfterFunc(1200*time.Millisecond, thaw).Stop()
	r.do(nil, text(ideographs(100)))
	term.Expect(t, "é"+ideographs(100))
}

func TestTypingThatCannotBeConfirmedIsUnknown(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	output := r.xev()
	r.do(nil, text("q"))
	before := r.keyboardState()
	err := r.fails(nil, text(ideographs(100)), wire.Maybe, wire.Unconfirmed)
	if !strings.Contains(err.Error(), "of 100 characters") || !strings.Contains(output(), "keysym 0x71, q") {
		t.Errorf("error %q, log %.400q", err, output())
	}
	if r.keyboardState() != before {
		t.Error("the keymap changed")
	}
}

func TestCancelLeavesTheKeyboardAsItWas(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	term := r.Terminal(t)
	r.press("CapsLock")
	before := r.keyboardState()
	ctx, cancel := context.WithCancel(r.ctx())
	go func() {
		defer cancel()
		for ctx.Err() == nil && len(term.Text(t)) < 200 {
			<-time.After(time.Millisecond)
		}
	}()
	delivered, err := r.try(ctx, nil, text("é"+strings.Repeat("A", 500_000)))
	if delivered == wire.No || !wire.Is(err, wire.Cancelled) {
		t.Fatalf("delivered %s: %v", delivered, err)
	}
	if r.keyboardState() != before {
		t.Error("the keymap or the locks changed")
	}
	r.press("CapsLock")
	r.Run(t, "xdotool", "key", "38") // the A key, with whatever is still held
	drivertest.Until(t, "a plain letter", func() bool { return strings.HasSuffix(term.Text(t), "Aa") })
}

func TestKeysWithNowhereToGo(t *testing.T) {
	t.Parallel()
	enter := surface.Input{Kind: surface.Press, Chord: wire.Chord{Key: "Enter"}}
	for _, options := range []drivertest.Options{{}, managed} {
		r := newRig(t, options)
		_ = r.fails(nil, text("a"), wire.No, wire.NotFound)
		_ = r.fails(nil, enter, wire.No, wire.NotFound)
		_ = r.fails(&image.Point{900, 600}, text("a"), wire.No, wire.NotFound)
	}
}

func TestFocusFollowsThePointerWithNoWindowManager(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	term := r.Terminal(t)
	r.Run(t, "xdotool", "windowfocus", "1") // PointerRoot
	r.do(&image.Point{1200, 700}, surface.Input{Kind: surface.Hover})
	_ = r.fails(nil, text("lost"), wire.No, wire.NotFound)
	r.do(&term.Middle, text("é1"))
	r.do(nil, text("ü2"))
	term.Expect(t, "é1ü2")
}

func TestTypingAtAPointGoesToThatWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	left, right := r.Terminal(t, "-geometry", "40x10+0+0"), r.Terminal(t, "-geometry", "40x10+600+0")
	for range 20 {
		r.do(&left.Middle, text("l"))
		r.do(&right.Middle, text("r"))
	}
	left.Expect(t, strings.Repeat("l", 20))
	right.Expect(t, strings.Repeat("r", 20))
}

func TestRefusedTextSendsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	term := r.Terminal(t)
	_ = r.fails(nil, text("a\x1bb"), wire.No, wire.BadRequest)
	_ = r.fails(nil, text("a\xffb"), wire.No, wire.BadRequest)
	_ = r.fails(nil, surface.Input{Kind: surface.Replace, Text: "a"}, wire.No, wire.Unsupported)
	r.Run(t, "xdotool", "keydown", "ctrl")
	if delivered, err := r.driver.Type(r.ctx(), "a"); delivered != wire.No || !wire.Is(err, wire.Busy) {
		t.Errorf("while Ctrl is held, delivered %s: %v", delivered, err)
	}
	r.Run(t, "xdotool", "keyup", "ctrl")
	r.sent(r.driver.Type(r.ctx(), "end"))
	term.Expect(t, "end")
}

func TestAGrabHidesWhoGetsTheKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	term := r.Terminal(t)
	origin := func() string {
		spot, err := r.screen.Prepare(r.ctx(), surface.Target{}, surface.Append)
		check(t, err)
		return spot.Origin
	}
	if got := origin(); got != "XTerm" {
		t.Fatalf("origin %q", got)
	}
	r.do(&image.Point{20, 700}, surface.Input{Kind: surface.Click, Button: "right"})
	drivertest.Until(t, "the window manager's menu", func() bool { return origin() == "" })
	_ = r.fails(nil, text("世"), wire.Maybe, wire.Unconfirmed)
	r.press("Escape")
	drivertest.Until(t, "the menu to close", func() bool { return origin() == "XTerm" })
	r.do(nil, text("end"))
	term.Expect(t, "end")
}

func TestEveryNamedKeyCanBePressed(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	term := r.Terminal(t)
	r.press("ArrowUp", "Home", "Delete", "F5", "shift+Tab", "Escape")
	term.Expect(t, "\x1b[A\x1b[H\x1b[3~\x1b[15~\x1b[Z\x1b")
	r.press(wire.KeyNames...)
}

func BenchmarkType(b *testing.B) {
	for name, s := range map[string]string{"ascii": strings.Repeat("Hello, W. ", 10), "ideographs": ideographs(100)} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, managed)
			term := r.Terminal(b)
			r.press("Shift")
			want := ""
			for b.Loop() {
				r.do(nil, text(s))
				want += s
			}
			term.Expect(b, want)
		})
	}
}

// BenchmarkTypeIntoGTK also reports how long the text takes to be in the field.
func BenchmarkTypeIntoGTK(b *testing.B) {
	r := newRig(b, managed)
	probe := r.probe()
	s := strings.Repeat("Hello, W. ", 10)
	var arrival time.Duration
	for b.Loop() {
		start := time.Now()
		r.sent(r.driver.Type(b.Context(), s))
		b.StopTimer()
		probe.Expect(b, s)
		arrival += time.Since(start)
		probe.Clear(b)
		b.StartTimer()
	}
	b.ReportMetric(arrival.Seconds()*1000/float64(b.N), "ms-to-arrive")
}
