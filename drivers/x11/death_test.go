//go:build linux

package x11_test

import (
	"context"
	"image"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/drivers/x11"
	"limbic/protocol/wire"
)

// TestMain is also a victim: a process that types, or holds a chord and the left button, until it is killed.
func TestMain(m *testing.M) {
	keys := os.Getenv("VICTIM_HOLDS")
	if keys == "" {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	driver, err := x11.Open(os.Getenv("DISPLAY"), os.Getenv("XAUTHORITY"))
	if err != nil {
		log.Fatal(err)
	}
	if keys == "typing" {
		log.Fatal(driver.Type(ctx, strings.Repeat("ABC世DEF界", 1<<20)))
	}
	chord, _ := wire.ParseChord(keys)
	log.Fatal(driver.Press(ctx, chord, func() error {
		if _, err := driver.Point(ctx, desktop.Pointer{At: image.Pt(300, 300), Held: desktop.Left}); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	}))
}

// victim starts one, waits for an event of its making, and returns a function that kills it and waits until the server knows.
func victim(r *rig, probe *drivertest.Probe, keys, event string) (kill func()) {
	self, err := os.Executable()
	check(r.t, err)
	const unnamed = "(has no name): ()  1x1+0+0" // a driver's own window
	cmd := r.Command(self)
	cmd.Env, cmd.Stderr = append(cmd.Env, "VICTIM_HOLDS="+keys), r.t.Output()
	_, err = cmd.StdinPipe()
	check(r.t, err)
	process := drivertest.Start(r.t, cmd)
	probe.Await(r.t, event)
	return func() {
		before := strings.Count(r.Run(r.t, "xwininfo", "-root", "-children"), unnamed)
		check(r.t, process.Kill())
		drivertest.Until(r.t, "the victim's window to go", func() bool {
			// The listing fails if the window goes while it is being made.
			now, err := r.Command("xwininfo", "-root", "-children").Output()
			return err == nil && strings.Count(string(now), unnamed) < before
		})
	}
}

// drifts moves the pointer as a person would, and returns the event that the probe got.
func drifts(r *rig, probe *drivertest.Probe) string {
	probe.Clear(r.t)
	r.Run(r.t, "xdotool", "mousemove_relative", "5", "5")
	drivertest.Until(r.t, "a move", func() bool { return len(probe.Events(r.t, "move", "drag")) > 0 })
	return probe.Events(r.t, "move", "drag")[0].String()
}

func TestOpenUndoesWhatAKilledDriverLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	r.press("Shift")
	before := r.keyboardState()
	kill := victim(r, probe, "ctrl+é", "press ctrl+1")
	borrowed := r.keyboardState()

	connect(t, r.Desktop)
	if got := drifts(r, probe); got != "drag ctrl+" || r.keyboardState() != borrowed {
		t.Fatalf("a living driver was disturbed: %q", got)
	}
	kill()
	if got := drifts(r, probe); got != "drag ctrl+" || r.keyboardState() == before {
		t.Fatalf("the server tidied up by itself: %q", got)
	}

	r.open()
	probe.Await(t, "release 1")
	if got := drifts(r, probe); got != "move " || r.keyboardState() != before {
		t.Fatalf("after %q, the keymap or the keys are not as before", got)
	}
	r.press("k")
	probe.Await(t, "up k")
	if got := probe.Events(t, "down"); len(got) != 1 || got[0].String() != "down k" {
		t.Errorf("the keys were %v", got)
	}
}

func TestOpenUndoesTypingThatWasKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	r.press("Shift")
	before := r.keyboardState()
	victim(r, probe, "typing", "down shift+F")()
	r.open()
	if got := drifts(r, probe); got != "move " || r.keyboardState() != before {
		t.Fatalf("after %q, the keymap or the keys are not as before", got)
	}
}

func TestTypingUndoesWhatAKilledDriverLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	victim(r, probe, "Control", "press ctrl+1")()
	r.sent(r.driver.Type(r.ctx(), "plain"))
	probe.Expect(t, "plain")
	if got := probe.Events(t, "release"); len(got) != 1 {
		t.Errorf("the buttons released were %v", got)
	}
}

func TestRecoverySparesWhatOthersHold(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	probe := r.probe()
	kill := victim(r, probe, "Control", "press ctrl+1")
	r.Run(t, "xdotool", "keyup", "ctrl")
	r.sent(r.driver.Press(r.ctx(), wire.Chord{Key: "Shift"}, func() error {
		kill()
		connect(t, r.Desktop)
		if got := drifts(r, probe); got != "move shift+" {
			t.Errorf("while a living driver holds Shift: %q", got)
		}
		return nil
	}))

	// A driver that ended in good order leaves nothing to undo.
	check(t, r.driver.Close())
	r.Run(t, "xdotool", "keydown", "ctrl")
	r.open()
	if got := drifts(r, probe); got != "move ctrl+" {
		t.Errorf("while a person holds Ctrl: %q", got)
	}
}
