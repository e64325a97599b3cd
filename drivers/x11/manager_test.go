//go:build linux

package x11_test

import (
	"fmt"
	"image"
	"strconv"
	"testing"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

// named starts a terminal with a title.
func (r *rig) named(title, geometry string) *drivertest.Terminal {
	return r.Terminal(r.t, "-T", title, "-geometry", geometry)
}

func (r *rig) lists(want string) {
	r.t.Helper()
	drivertest.Until(r.t, "the windows to be "+want, func() bool {
		got := ""
		for _, w := range r.windows() {
			got += fmt.Sprint(w.Title, map[bool]string{true: "*"}[w.Active], map[bool]string{true: "?"}[w.Hidden], " ")
		}
		return got == want+" "
	})
}

func TestWindows(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]drivertest.Options{"managed": managed, "bare": {}, "old-fashioned": managed} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, options)
			if name == "old-fashioned" {
				r.Run(t, "xprop", "-root", "-remove", "_NET_SUPPORTING_WM_CHECK")
			}
			if got := r.windows(); len(got) != 0 {
				t.Fatalf("an empty desktop has %+v", got)
			}
			a := r.named("a", "40x10+0+0")
			r.named("b", "40x10+50+50")
			r.named("c", "40x10+100+100")
			r.lists("c* b a")
			check(t, r.driver.Raise(r.ctx(), r.window("a").ID))
			r.sent(r.driver.Type(r.ctx(), "here"))
			a.Expect(t, "here")
			r.lists("a* c b")

			w := r.window("a")
			if strconv.FormatUint(w.ID, 10) != a.Window || w.PID != a.Process.Pid || w.App != "XTerm" || !a.Middle.In(w.Box) {
				t.Errorf("%+v is listed as %+v", a, w)
			}
			focused, err := r.driver.Focused(r.ctx())
			check(t, err)
			under, err := r.driver.WindowAt(r.ctx(), a.Middle)
			check(t, err)
			if *focused != w || *under != w {
				t.Errorf("listed as %+v, focused %+v, at its middle %+v", w, focused, under)
			}

			check(t, r.driver.Dismiss(r.ctx(), w.ID))
			drivertest.Until(t, "the window to close", func() bool { return len(r.windows()) == 2 })
			if err := r.driver.Raise(r.ctx(), w.ID); !wire.Is(err, wire.NotFound) {
				t.Errorf("raising a closed window: %v", err)
			}
		})
	}
}

func TestHiddenWindowsAreListedAndRaised(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	a, b := r.named("a", "40x10+0+0"), r.named("b", "40x10+50+50")
	for _, hide := range [][]string{{"xdotool", "windowminimize", a.Window}, {"xdotool", "set_desktop_for_window", a.Window, "1"}} {
		r.Focus(t, b.Window)
		r.Run(t, hide...)
		r.lists("b* a?")
		check(t, r.driver.Raise(r.ctx(), r.window("a").ID))
		r.sent(r.driver.Type(r.ctx(), "x"))
	}
	a.Expect(t, "xx")
	r.lists("a* b?")
}

func TestShadowsAndPanelsAreLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, drivertest.Options{})
	term := r.named("a", "40x10+0+0")
	set := func(name, format, value string) {
		r.Run(t, "xprop", "-id", term.Window, "-f", name, format, "-set", name, value)
	}
	whole := r.window("a")
	set("_GTK_FRAME_EXTENTS", "32c", "1,2,3,4")
	if got, want := r.window("a").Box, (image.Rectangle{whole.Box.Min.Add(image.Pt(1, 3)), whole.Box.Max.Sub(image.Pt(2, 4))}); got != want {
		t.Errorf("the box is %v, want %v", got, want)
	}
	r.Run(t, "xprop", "-id", term.Window, "-remove", "WM_PROTOCOLS")
	if err := r.driver.Dismiss(r.ctx(), whole.ID); !wire.Is(err, wire.Unsupported) {
		t.Errorf("a window that cannot be asked to close: %v", err)
	}
	set("_NET_WM_WINDOW_TYPE", "32a", "_NET_WM_WINDOW_TYPE_DOCK")
	if got := r.windows(); len(got) != 0 {
		t.Errorf("a panel is listed: %+v", got)
	}
}

func TestAMenuBelongsToItsApplication(t *testing.T) {
	t.Parallel()
	r := newRig(t, managed)
	term := r.Terminal(t)
	main := r.window("Terminal")
	r.sent(r.driver.Press(r.ctx(), wire.Chord{Key: "Control"}, func() error {
		r.sent(r.driver.Point(r.ctx(), desktop.Pointer{At: term.Middle, Held: desktop.Left}))
		var menu *desktop.Window
		drivertest.Until(t, "xterm's menu", func() bool {
			var err error
			menu, err = r.driver.WindowAt(r.ctx(), term.Middle)
			check(t, err)
			return menu == nil || menu.ID != main.ID
		})
		if menu == nil || menu.PID != term.Process.Pid || menu.App != "XTerm" || len(r.windows()) != 1 {
			t.Errorf("the menu is %+v, and the windows %+v", menu, r.windows())
		}
		return nil
	}))
}

func BenchmarkWindows(b *testing.B) {
	r := newRig(b, managed)
	for range 4 {
		r.Terminal(b)
	}
	r.probe()
	b.Run("five", func(b *testing.B) {
		for b.Loop() {
			_, err := r.driver.Windows(b.Context())
			check(b, err)
		}
	})
	b.Run("focused", func(b *testing.B) {
		for b.Loop() {
			_, err := r.driver.Focused(b.Context())
			check(b, err)
		}
	})
}
