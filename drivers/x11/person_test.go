//go:build linux

package x11_test

import (
	"encoding/binary"
	"image"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

// settled returns a count once the driver has been through every event so far.
func settled(r *rig, probe *drivertest.Probe, count *atomic.Int64) int64 {
	var renamed atomic.Bool
	_, err := r.driver.Focused(r.ctx())
	check(r.t, err)
	probe.Clear(r.t)
	r.driver.Watch(func(area image.Rectangle) { renamed.CompareAndSwap(false, area.Empty()) })
	r.Run(r.t, "xprop", "-root", "-f", "WM_NAME", "8s", "-set", "WM_NAME", "mark")
	drivertest.Until(r.t, "the mark", renamed.Load)
	return count.Load()
}

func TestOnlyOthersInputIsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	other := r.Terminal(t)
	probe := r.probe()
	var count *atomic.Int64
	r.driver, count = inputs(t, r.Desktop)
	at := image.Pt(300, 300)

	// The window manager holds back a click on a window that lacks the focus.
	r.Focus(t, other.Window)
	r.sent(r.driver.Point(r.ctx(), desktop.Pointer{At: at, Held: desktop.Left}, desktop.Pointer{At: at}))
	check(t, r.driver.Raise(r.ctx(), r.window("Probe").ID))
	r.sent(r.driver.Type(r.ctx(), awkward+"\n"+strings.Repeat("Ab", 200)))
	r.sent(r.driver.Press(r.ctx(), wire.Chord{Key: "x"}, func() error {
		probe.Clear(t)
		drivertest.Until(t, "the key to repeat", func() bool { return len(probe.Text(t)) > 2 })
		return nil
	}))
	r.sent(r.driver.Point(r.ctx(), desktop.Pointer{At: image.Pt(1279, 719)}))
	r.sent(r.driver.Wheel(r.ctx(), at, image.Pt(-300, 300)))
	r.Run(t, "setxkbmap", "de")
	r.Run(t, "xdotool", "mousemove", "--window", other.Window, "9", "9") // a warp
	if n := settled(r, probe, count); n != 0 {
		t.Fatalf("%d false alarms", n)
	}

	for _, input := range []string{"key 38", "click 1", "mousemove_relative 3 3"} {
		count.Store(0)
		r.Run(t, append([]string{"xdotool"}, strings.Fields(input)...)...)
		drivertest.Until(t, "word of "+input, func() bool { return settled(r, probe, count) > 0 })
	}
}

func TestAPersonIsSeenAmidOurOwnInput(t *testing.T) {
	t.Parallel()
	const moves = 200
	d := drivertest.X11(t, drivertest.Options{})
	driver, count := inputs(t, d)
	drivertest.Start(t, d.Command(append([]string{"xdotool"}, strings.Fields(strings.Repeat("mousemove_relative 1 1 sleep 0.001 ", moves))...)...))
	// So many requests also take their 16-bit numbers round.
	for sent := 0; sent < 1<<17 || count.Load() < moves && sent < 1<<22; sent += 800 {
		_, err := driver.Wheel(t.Context(), image.Pt(5, 5), image.Pt(0, 400))
		check(t, err)
	}
	drivertest.Until(t, "word of every move", func() bool { return count.Load() >= moves })
	check(t, driver.Close())
	if n := count.Load(); n != moves {
		t.Errorf("saw %d inputs, want %d", n, moves)
	}
}

func TestAViewerIsAPerson(t *testing.T) {
	t.Parallel()
	d := drivertest.Desk(t, "vnc", "DESK_VNC_SECURITY=None")
	driver, count := inputs(t, d)
	_, err := driver.Wheel(t.Context(), image.Pt(5, 5), image.Pt(0, 3))
	check(t, err)

	viewer, err := net.Dial("tcp", d.Getenv("DESK_VNC_ADDR"))
	check(t, err)
	defer func() { _ = viewer.Close() }()
	for _, step := range []struct {
		hear int64
		say  string
	}{{12, "RFB 003.008\n"}, {2, "\x01"}, {4, "\x01"}, {24, ""}} {
		_, err = io.CopyN(io.Discard, viewer, step.hear)
		check(t, err)
		_, err = io.WriteString(viewer, step.say)
		check(t, err)
	}
	const keyDown, pointer = 0x0401, 0x0500
	for _, message := range [][]uint16{{pointer, 200, 100}, {keyDown, 0, 0, 'a'}} {
		before := count.Load()
		if message[0] == pointer && before != 0 {
			t.Fatalf("%d false alarms", before)
		}
		check(t, binary.Write(viewer, binary.BigEndian, message))
		drivertest.Until(t, "word of the viewer", func() bool { return count.Load() > before })
	}
}
