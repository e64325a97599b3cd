//go:build linux

package wayland

import (
	"fmt"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"limbic/drivers/desktop"
	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

// rig is a real sway with a driver on it.
type rig struct {
	*Driver
	t    testing.TB
	desk *drivertest.Desktop
}

func newRig(t testing.TB, settings ...string) rig {
	t.Helper()
	return connect(t, drivertest.Desk(t, "sway", settings...))
}

func connect(t testing.TB, desk *drivertest.Desktop) rig {
	t.Helper()
	d, err := Open(t.Context(), desk.Getenv)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return rig{d, t, desk}
}

// folder is the one that sway's user may write in.
func (r rig) folder() string { return filepath.Dir(r.desk.Getenv("SWAYSOCK")) }

// nest starts a sway whose outputs are windows of this one, and which ends with it.
// Its driver has to find the IPC socket without SWAYSOCK.
func (r rig) nest(outputs int, config string) rig {
	r.t.Helper()
	path := filepath.Join(r.folder(), "nested")
	must(r.t, os.WriteFile(path, []byte("swaybg_command -\n"+config+"\n"), 0o644))
	r.swaymsg(fmt.Sprintf("exec env -u SWAYSOCK WLR_BACKENDS=wayland WLR_WL_OUTPUTS=%d sway --config %s", outputs, path))
	for i := range outputs {
		r.awaitWindow(fmt.Sprint("wlroots - WL-", i+1))
	}
	d, err := Open(r.t.Context(), func(name string) string {
		return map[string]string{"WAYLAND_DISPLAY": "wayland-2", "XDG_RUNTIME_DIR": r.folder()}[name]
	})
	must(r.t, err)
	r.t.Cleanup(func() { _ = d.Close() })
	if d.sway == "" {
		r.t.Fatal("sway's IPC socket was not found in its usual place")
	}
	return rig{Driver: d, t: r.t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) swaymsg(command string) {
	r.t.Helper()
	r.desk.Run(r.t, "swaymsg", "--", command)
}

func (r rig) sent(delivered wire.Delivered, err error) {
	r.t.Helper()
	if delivered != wire.Yes || err != nil {
		r.t.Fatalf("delivered %s: %v", delivered, err)
	}
}

func (r rig) click(at image.Point) {
	r.t.Helper()
	r.sent(r.Point(r.t.Context(), desktop.Pointer{At: at, Held: desktop.Left}, desktop.Pointer{At: at}))
}

func (r rig) press(chords ...string) {
	r.t.Helper()
	for _, keys := range chords {
		chord, err := wire.ParseChord(keys)
		must(r.t, err)
		r.sent(r.Press(r.t.Context(), chord, nil))
	}
}

func (r rig) size() image.Point {
	r.t.Helper()
	size, err := r.Size(r.t.Context())
	must(r.t, err)
	return size
}

func (r rig) probe() *drivertest.Probe {
	r.t.Helper()
	probe := r.desk.Probe(r.t, r.size())
	r.awaitWindow("Probe")
	return probe
}

func (r rig) awaitWindow(title string) (found desktop.Window) {
	r.t.Helper()
	var windows []desktop.Window
	defer func() {
		if found.ID == 0 {
			r.t.Logf("the windows are %+v", windows)
		}
	}()
	drivertest.Until(r.t, "the window "+title, func() bool {
		var err error
		windows, err = r.Windows(r.t.Context())
		must(r.t, err)
		i := slices.IndexFunc(windows, func(w desktop.Window) bool { return w.Title == title })
		if i >= 0 {
			found = windows[i]
		}
		return i >= 0
	})
	return found
}

// app starts testdata/app.py, and returns the file that it writes.
func (r rig) app(kind string) string {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "record")
	drivertest.Start(r.t, r.desk.Command("/usr/bin/python3", "testdata/app.py", kind, path))
	r.awaitWindow(kind)
	return path
}

func (r rig) expect(path, want string) {
	r.t.Helper()
	var got []byte
	defer func() {
		if string(got) != want {
			r.t.Logf("the application recorded %q, want %q", got, want)
		}
	}()
	drivertest.Until(r.t, "the application's record", func() bool {
		got, _ = os.ReadFile(path)
		return string(got) == want
	})
}

// extent returns the box around the pixels of a colour in a picture of a region.
func (r rig) extent(region image.Rectangle, colour color.RGBA) (box image.Rectangle) {
	r.t.Helper()
	picture, err := r.Capture(r.t.Context(), region)
	must(r.t, err)
	for y := range region.Dy() {
		for row, x := picture.Pix[y*picture.Stride:], 0; x < region.Dx(); x++ {
			if [4]byte(row[4*x:]) == [4]byte{colour.R, colour.G, colour.B, colour.A} {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box.Add(region.Min)
}

// ideographs returns a text of so many different characters.
func ideographs(count int) string {
	text := make([]rune, count)
	for i := range text {
		text[i] = '一' + rune(i*7%count)
	}
	return string(text)
}
