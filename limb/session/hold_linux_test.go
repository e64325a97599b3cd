package session_test

import (
	"bytes"
	"image"
	"image/png"
	"strconv"
	"strings"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/protocol/tiles"
	"limbic/protocol/wire"
)

func atPad(t *testing.T, kind string) *sitter {
	t.Helper()
	t.Parallel()
	s := sit(t, kind)
	s.start("pad.py FILE as Pad")
	return s
}

// begin runs an action in the background.
func (s *sitter) begin(action string) <-chan answer {
	done, u := make(chan answer, 1), *s.user
	u.heard = nil
	go func() { done <- u.do(action) }()
	return done
}

func TestOneSessionHasTheInput(t *testing.T) {
	s := atPad(t, "x11")
	other := s.join(t, s.set)
	s.step("pointer/down?name=Pad")
	s.truth(`{"down": "plain"}`)
	other.step("key?key=b&timeout=100ms -> busy; ~delivered=no")
	other.step("click?name=Dot") // which needs no pointer
	s.truth(`{"dot": true}`)
	s.end()
	s.truth(`{"up": "plain"}`)
	other.step("key?key=b")
	s.truth(`{"key_down": "b"} {"key_up": "b"}`)
}

func TestACancelledChordIsReleased(t *testing.T) {
	s := atPad(t, "x11")
	done := s.begin("key?key=ctrl%2Ba&duration=20s")
	s.truth(`{"key_down": "Control_L"} {"key_down": "a"}`)
	s.end()
	if a := <-done; a.Error == nil || a.Delivered == wire.No {
		t.Errorf("got %s", a.text)
	}
	drivertest.Until(t, "the keys to come up", func() bool {
		return strings.HasSuffix(s.recorded(), "{\"key_up\": \"a\"}\n{\"key_up\": \"Control_L\"}\n")
	})
}

func TestAPersonStopsTheInput(t *testing.T) {
	s := atPad(t, "x11")
	done := s.begin(`batch?steps=[{"action":"key","key":"Shift","duration":"20s"},{"action":"key","key":"z"}]`)
	s.truth(`{"key_down": "Shift_L"}`)
	s.desk.Run(t, "xdotool", "mousemove_relative", "5", "5")
	if a := <-done; a.Error == nil || a.Error.Code != wire.Busy {
		t.Errorf("got %s", a.text)
	}
	s.step("key?key=b") // once they have left it alone
	s.truth(`{"key_up": "Shift_L"} {"key_down": "b"} {"key_up": "b"}`)
}

func (s *sitter) picture(action string) image.Image {
	s.t.Helper()
	a := s.step(action)
	if len(a.files) != 1 {
		s.t.Fatalf("got %s", a.text)
	}
	var picture image.Image
	var err error
	if a.Artifacts[0].MIME == tiles.MIME {
		picture, err = tiles.Decode(a.files[0], nil)
	} else {
		picture, err = png.Decode(bytes.NewReader(a.files[0]))
	}
	must(s.t, err)
	return picture
}

func redIn(picture image.Image) (box image.Rectangle) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r > 0xf000 && g|b < 0x1000 {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box
}

func TestAScaledScreenIsHitWhereItIsSeen(t *testing.T) {
	s := atPad(t, "sway")
	s.desk.Run(t, "swaymsg", "output * scale 1.5")
	var whole, window image.Image
	var dot image.Rectangle
	drivertest.Until(t, "the window to be drawn in its new place", func() bool {
		s.desk.Run(t, "swaymsg", "floating enable, resize set 300 200, move position 540 270") // the program may answer with a size of its own
		whole, window = s.picture("screenshot"), s.picture("screenshot?window=Pad")
		dot = redIn(whole)
		return dot.Dx() >= 12 && window.Bounds().Dx() < 500 && redIn(window).Size() == dot.Size() && dot.Min.X > whole.Bounds().Dx()*9/10
	})
	if gap := window.Bounds().Max.Sub(redIn(window).Max); gap.X < 10 || gap.X > 14 || gap.Y < 10 || gap.Y > 14 {
		t.Errorf("the button lies %v from the corner of its window's picture, want 12", gap)
	}
	at := dot.Min.Add(dot.Max).Div(2)
	s.step("click?x=" + strconv.Itoa(at.X) + "&y=" + strconv.Itoa(at.Y))
	s.truth(`{"dot": true}`)
	s.step("hover?name=Pad")
	s.step("click?name=Dot&via=input")
	s.truth(`{"dot": true}`)
}
