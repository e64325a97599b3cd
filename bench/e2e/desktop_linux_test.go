package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"limbic/bench/spine"
	"limbic/drivers/drivertest"
)

// maxCalls is what a small task may cost an agent after its first look.
const maxCalls = 2

// desktop is an agent at a screen that it reaches through the relay.
type desktop struct {
	*agent
	*drivertest.Desktop
	trio   *trio
	target string
}

// ownDesktop gives a limb that runs inside an X11 session.
func ownDesktop(t *testing.T) desktop {
	desk := drivertest.Desk(t, "x11")
	var session []string
	for _, name := range []string{"DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"} {
		session = append(session, name+"="+desk.Getenv(name))
	}
	s := linked(t, session...)
	return desktop{connect(s.brain), desk, s, limbName}
}

// open starts an application, and waits until its window is the active one.
func (d desktop) open(title string, command ...string) {
	d.t.Helper()
	drivertest.Start(d.t, d.Command(command...))
	drivertest.Until(d.t, "the window "+title, func() bool {
		active, _ := d.Command("xdotool", "getactivewindow", "getwindowname").Output() // fails while there is none
		return strings.Contains(string(active), title)
	})
}

func (d desktop) act(action string, args object) string {
	d.t.Helper()
	args["action"], args["limb"] = action, d.target
	text := d.call("computer", args).Content[0].Text
	d.t.Logf("%s: %s", action, text)
	return text
}

// task looks until it sees each of names, and then holds work to maxCalls.
func (d desktop) task(names []string, work func()) {
	d.t.Helper()
	drivertest.Until(d.t, "a look to show "+strings.Join(names, ", "), func() bool { // a window is active before it has drawn anything
		seen := d.act("analyze", object{})
		return !slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(seen, name) })
	})
	before := d.made
	work()
	if calls := d.made - before; calls > maxCalls {
		d.t.Errorf("the task took %d calls after the first look, want at most %d", calls, maxCalls)
	}
}

// awaitFile waits until an application has written exactly want.
func awaitFile(t *testing.T, path, want string) {
	t.Helper()
	var got []byte
	defer func() {
		if string(got) != want {
			t.Logf("the file holds %q", got)
		}
	}()
	drivertest.Until(t, "the application to write "+want, func() bool {
		got, _ = os.ReadFile(path) // it may not be there yet
		return string(got) == want
	})
}

// orderForm opens the order form and returns the file in which that records.
func (d desktop) orderForm(script string, args ...string) string {
	record := filepath.Join(d.t.TempDir(), "record")
	d.open("Order", append(append([]string{"/usr/bin/python3", drivertest.Path("apps/" + script)}, args...), record)...)
	return record
}

func TestEditAndSaveInMousepad(t *testing.T) {
	d := ownDesktop(t)
	file := filepath.Join(t.TempDir(), "note.txt")
	must(t, os.WriteFile(file, []byte("old words\n"), 0o600))
	d.open("note.txt", "mousepad", file)
	const text = "Größe 世界\nsecond line\n"
	d.task([]string{"File", "old words"}, func() {
		d.act("batch", object{"steps": []object{
			{"action": "menu", "path": "Edit>Select All"},
			{"action": "type", "text": text},
			{"action": "menu", "path": "File>Save"},
		}})
	})
	awaitFile(t, file, text)
}

func TestCalculateInGalculator(t *testing.T) {
	d := ownDesktop(t)
	d.open("galculator", "galculator")
	d.task([]string{`"7"`, `"="`}, func() {
		var steps []object
		for _, key := range "127*43=" {
			steps = append(steps, object{"action": "click", "role": "button", "name": string(key)})
		}
		d.act("batch", object{"steps": append(steps, object{"action": "menu", "path": "Edit>Copy Display Value"})})
	})
	if got := d.Run(t, "xclip", "-out", "-selection", "clipboard"); got != "5461" {
		t.Errorf("galculator copied %q, want 5461", got)
	}
}

func TestOrderFormByItsTree(t *testing.T) {
	for toolkit, form := range map[string][]string{"GTK 4": {"gtk_form.py", "4"}, "Qt": {"qt_form.py"}} {
		t.Run(toolkit, func(t *testing.T) {
			d := ownDesktop(t)
			record := d.orderForm(form[0], form[1:]...)
			d.task([]string{"Name", "Country", "Gift wrap", "Save"}, func() {
				d.act("fill_form", object{"fields": []object{
					{"name": "Name", "value": "Größe 世界"}, {"name": "City", "value": "Lima"}, {"name": "Country", "value": "Peru"},
					{"name": "Copies", "value": "3"}, {"name": "Gift wrap", "value": "true"},
				}})
				d.act("click", object{"name": "Save", "expect": "text~Saved for Größe 世界"})
			})
			awaitFile(t, record, `{"city": "Lima", "copies": 3, "country": "Peru", "gift": true, "name": "Größe 世界", "pin": "", "postcode": ""}`+"\n")
		})
	}
}

// A fresh limb is within the limit. One that has worked a desktop gives back most of what that took, but
// stays about at the limit, and goes past it while it hears of an animation's every frame.
func TestLimbShrinksAfterDesktopUse(t *testing.T) {
	const keptMB = 6.5 // of the 9 or so that the work takes
	d := ownDesktop(t)
	resident := func() float64 {
		size, err := d.trio.limbServer.ResidentMB()
		must(t, err)
		return size
	}
	shrinks := func(when string, to float64) {
		t.Logf("%s: %.1f MB", when, resident())
		defer func() { t.Logf("and then idle: %.1f MB", resident()) }()
		// Go's FreeOSMemory sometimes skips a chunk of up to 4 MiB, so a limb that has rested in vain gets more work to rest from.
		worked := time.Now()
		drivertest.Until(t, "the idle limb to shrink", func() bool {
			if time.Since(worked) > 3*time.Second {
				d.screenshot("computer")
				worked = time.Now()
			}
			return resident() <= to
		})
	}
	shrinks("fresh", spine.MaxResidentMB)
	fresh := resident()
	d.open("factory", "gtk3-widget-factory")
	for range 5 {
		contains(t, d.call("computer", object{"action": "analyze", "limit": 0}).Content[0].Text, "togglebutton")
		d.call("computer", object{"action": "click", "name": "togglebutton", "nth": 1})
		d.screenshot("computer")
	}
	shrinks("after trees, clicks and screenshots", fresh+keptMB)
}
