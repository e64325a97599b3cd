//go:build linux

package wayland

import (
	"context"
	"fmt"
	"image"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

const sample = plain + " " + shifted + " Größe ÉÑ ø€ Привет 世界 ßİıſ"

func TestToolkits(t *testing.T) {
	for _, kind := range []string{"gtk4", "qt"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			record := r.app(kind)
			text := sample + "😀\n\t" + ideographs(maxExtras+20)
			r.sent(r.Type(t.Context(), text))
			r.expect(record, text)
			r.press("ctrl+a", "Backspace")
			r.sent(r.Type(t.Context(), "one two"))
			r.press("ctrl+shift+ArrowLeft", "é", "Home", "A", "?")
			r.expect(record, "A?one é")
		})
	}
}

func TestXwayland(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("Xwayland")
	must(t, err)
	outer := newRig(t)
	app, record := outer.folder()+"/app.py", outer.folder()+"/record"
	must(t, os.CopyFS(outer.folder(), os.DirFS("testdata")))
	r := outer.nest(1, "exec env GDK_BACKEND=x11 GSK_RENDERER=cairo GTK_A11Y=none /usr/bin/python3 "+app+" gtk4 "+record)
	r.awaitWindow("gtk4")
	// X gives the window the focus a moment after sway does.
	drivertest.Until(t, "a key to arrive", func() bool {
		r.press("x")
		text, _ := os.ReadFile(record)
		return len(text) > 0
	})
	r.press("ctrl+a")
	text := sample + "😀\n" + ideographs(200)
	r.sent(r.Type(t.Context(), text))
	r.expect(record, text)
	// An X client that lags would read the earlier keys by the later keymap.
	if delivered, err := r.Type(t.Context(), ideographs(2*maxExtras)); delivered != wire.Maybe || err != nil {
		t.Errorf("more characters than a keymap holds: delivered %s: %v", delivered, err)
	}
}

func TestChromium(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const page = `<meta charset=utf-8><textarea autofocus onfocus="document.title='ready'" oninput="document.title=value"
		style="position:fixed;inset:0;width:100%;height:100%" onwheel="document.title=Math.sign(event.deltaX)+' '+Math.sign(event.deltaY)"></textarea>`
	profile, err := os.MkdirTemp(r.desk.Getenv("DESK_DIR"), "")
	must(t, err)
	drivertest.Start(t, r.desk.Command("chromium", "--ozone-platform=wayland", "--no-sandbox", "--disable-gpu", "--no-first-run", "--password-store=basic",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--user-data-dir="+profile, "--app=data:text/html,"+url.PathEscape(page)))
	r.awaitWindow("ready")
	text := sample + ideographs(maxExtras+20)
	r.sent(r.Type(t.Context(), text))
	r.awaitWindow(text)
	r.press("ctrl+a", "é", "x")
	r.awaitWindow("éx")
	if delivered, err := r.Type(t.Context(), "a😀"); delivered != wire.No || !wire.Is(err, wire.Unsupported) {
		t.Errorf("an emoji: delivered %s: %v", delivered, err)
	}
	must(t, r.WriteClipboard(t.Context(), "😀"))
	r.press("ctrl+v")
	middle := r.awaitWindow("éx😀").Box.Max.Div(2)
	for _, notches := range []image.Point{{1, 0}, {0, -1}} {
		drivertest.Until(t, fmt.Sprint("the page to be scrolled by ", notches), func() bool {
			w, err := r.Focused(t.Context())
			must(t, err)
			if w.Title == fmt.Sprint(notches.X, notches.Y) {
				return true
			}
			r.sent(r.Wheel(t.Context(), middle, notches))
			return false
		})
	}
}

func TestFirstKeyReachesAnApplicationThatCameFirst(t *testing.T) {
	t.Parallel()
	desk := drivertest.Desk(t, "sway")
	first := connect(t, desk)
	probe := first.probe()
	// The driver dies with a key down, and leaves the seat without devices.
	_, _ = first.Press(t.Context(), wire.Chord{Key: "Control"}, func() error {
		probe.Await(t, "down Control_L")
		return first.sock.Close()
	})
	probe.Await(t, "up ctrl+Control_L")
	r := connect(t, desk)
	r.sent(r.Type(t.Context(), "plain"))
	probe.Expect(t, "plain")
}

func TestKeymapSurvivesSwaysOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	probe, want := r.probe(), ""
	for _, command := range []string{"nop", "input * xkb_layout de", "reload"} {
		r.swaymsg(command)
		r.sent(r.Type(t.Context(), "yz世;"))
		want += "yz世;"
		probe.Expect(t, want)
	}
}

// count returns how many characters an error says were sent.
func count(t *testing.T, err error) int {
	t.Helper()
	found := regexp.MustCompile(`after (\d+) of`).FindStringSubmatch(fmt.Sprint(err))
	if found == nil {
		t.Fatalf("the error is %v", err)
	}
	n, _ := strconv.Atoi(found[1])
	return n
}

func TestLongTextWaitsForTheApplication(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	probe := r.probe()
	text := strings.Repeat("aB", 500) // three times maxBacklog
	r.sent(r.Type(t.Context(), text))
	probe.Expect(t, text)

	// Typing into a frozen application goes only so far, whereupon something interrupts it.
	interrupted := func(interrupt func(cancel func())) error {
		probe.Clear(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		must(t, probe.Process.Signal(syscall.SIGSTOP))
		defer func() { _ = probe.Process.Signal(syscall.SIGCONT) }()
		failure := make(chan error, 1)
		go func() {
			_, err := r.Type(ctx, text)
			failure <- err
		}()
		sockets := socketsOf(probe.Process.Pid)
		drivertest.Until(t, "keys to pile up", func() bool { unread, _ := r.backlog(sockets); return unread > maxBacklog })
		interrupt(cancel)
		must(t, probe.Process.Signal(syscall.SIGCONT))
		err := <-failure
		probe.Expect(t, text[:count(t, err)])
		return err
	}
	if err := interrupted(func(cancel func()) { cancel() }); !wire.Is(err, wire.Cancelled) {
		t.Errorf("a cancel gave %v", err)
	}
	probe.Clear(t)
	r.press("k")
	probe.Expect(t, "k")

	r.swaymsg("fullscreen disable")
	r.app("plate")
	r.swaymsg("[title=Probe] focus")
	if err := interrupted(func(func()) { r.swaymsg("[title=plate] focus") }); !wire.Is(err, wire.Mismatch) {
		t.Errorf("a change of focus gave %v", err)
	}
}

func TestKeysNeedAWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	if delivered, err := r.Type(t.Context(), "a"); delivered != wire.No || !wire.Is(err, wire.NotFound) {
		t.Errorf("on an empty desktop, delivered %s: %v", delivered, err)
	}
	for _, name := range wire.KeyNames {
		if s, _ := (keymap{}).compose(wire.Chord{Key: name}); len(s) != 1 {
			t.Errorf("%s is %v", name, s)
		}
	}
}
