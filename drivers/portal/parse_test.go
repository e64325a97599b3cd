package portal

import (
	"bytes"
	"image"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// numbered is a keymap as later releases of libxkbcommon write it.
const numbered = `xkb_keymap { xkb_keycodes { minimum = 8; <AC01> = 38; <LFSH> = 50; <PRSC> = 107; <LVL3> = 92; };
xkb_symbols { name[1]="One";
	key <AC01> { type[1]= "FOUR_LEVEL", symbols[1]= [ 0x61, 0x41, U0101, 0xc6 ], symbols[2]= [ 0x61, 0x42, U0101 ] };
	key <LFSH> { [ 0xffe1 ] };
	key <LVL3> { [ 0xfe03 ] };
	key <PRSC> { type= "PC_ALT_LEVEL2", symbols[1]= [ 0xff61, 0x7a ] };
}; };`

func TestNumberedKeymap(t *testing.T) {
	l := parseLayout(numbered)
	for name, want := range map[string]bool{"a": true, "ā": true, "PrintScreen": true, "A": false, "B": false, "Æ": false, "z": false, "F13": false} {
		if _, found := l.find(name); found != want {
			t.Errorf("%s is found: %v", name, found)
		}
	}
}

func FuzzLayout(f *testing.F) {
	f.Add(numbered, "a")
	f.Fuzz(func(t *testing.T, keymap, name string) {
		if k, found := parseLayout(keymap).shortcut(name); found && k.number == 0 {
			t.Errorf("%q has no key, yet is found", name)
		}
	})
}

// However the compositor's bytes are cut, they get the same answer.
func FuzzSeatTalk(f *testing.F) {
	f.Add(slices.Concat(
		message(wlRegistry, 0, slices.Concat(words(7, 8), []byte("wl_seat\x00"), words(5))),
		message(wlSeat, 0, words(3)), message(wlKeyboard, 0, words(1, 99))), uint(13))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		var whole, parts seatTalk
		want, err := whole.hear(data)
		cut %= uint(len(data) + 1)
		first, _ := parts.hear(data[:cut])
		second, _ := parts.hear(data[cut:])
		if err == nil && (!bytes.Equal(append(first, second...), want) || parts.size != whole.size) {
			t.Errorf("in parts %x %x, whole %x", first, second, want)
		}
	})
}

func FuzzFrameSize(f *testing.F) {
	f.Add("/GstPipeline:pipeline0/GstFdSink:out.GstPad:sink: caps = video/x-raw, width=(int)1280, height=(int)720")
	f.Fuzz(func(t *testing.T, line string) {
		if size, ok := frameSize(line); ok && !size.In(image.Rect(1, 1, maxSide+1, maxSide+1)) {
			t.Errorf("the size %v is taken", size)
		}
	})
}

func TestMonitorsKeepTheirPixelsAndNeverOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var (
			monitors []*monitor
			sizes    []image.Point
		)
		for range 1 + random.IntN(4) {
			at, size := image.Pt(random.IntN(9)-4, random.IntN(9)-4).Mul(100), image.Pt(1+random.IntN(4), 1+random.IntN(4)).Mul(100)
			monitors = append(monitors, &monitor{logical: image.Rectangle{at, at.Add(size)}})
			sizes = append(sizes, size.Mul(2+random.IntN(3)).Div(2))
		}
		whole := image.Rectangle{Max: arrange(monitors, sizes)}
		for i, m := range monitors {
			if m.box.Size() != sizes[i] || !m.box.In(whole) || slices.ContainsFunc(monitors[:i], func(o *monitor) bool { return o.box.Overlaps(m.box) }) {
				t.Fatalf("monitor %d of %d, with %v pixels, is at %v in %v", i, len(monitors), sizes[i], m.box, whole)
			}
		}
	}
}

func TestCaptureAwaitsWhatInputDrew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var areas []image.Rectangle
		f := &feed{size: image.Pt(2, 1), begun: make(chan struct{}), news: make(chan struct{}, 1)}
		f.report = func(area image.Rectangle) { areas = append(areas, area) }
		f.origin.Store(&image.Point{10, 20})
		frames, child := io.Pipe()
		defer func() { _ = child.Close() }()
		go f.read(frames, time.NewTimer(time.Minute))
		send := func(after time.Duration, data string) {
			time.AfterFunc(after, func() { _, _ = io.WriteString(child, data) })
		}
		sees := func(want string, within time.Duration) {
			t.Helper()
			input, got := time.Now(), ""
			if err := f.latest(t.Context(), input, func(frame []byte) { got = string(frame) }); err != nil || got != want || time.Since(input) != within {
				t.Errorf("saw %q after %v, want %q after %v: %v", got, time.Since(input), want, within, err)
			}
		}
		send(0, "aaaaaaaa")
		<-f.begun
		sees("aaaaaaaa", frameLag)

		send(frameGap/2, "aaaabbbb")
		send(frameGap, "aaaacccc")
		sees("aaaacccc", 2*frameGap)

		send(frameLag/2, "aaaadd")
		send(2*frameLag, "dd")
		sees("aaaadddd", 2*frameLag)

		if synctest.Wait(); !slices.Equal(areas, slices.Repeat([]image.Rectangle{image.Rect(11, 20, 12, 21)}, 3)) {
			t.Errorf("the changed areas are %v", areas)
		}
	})
}
