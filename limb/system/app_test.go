//go:build linux

package system

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"limbic/drivers/drivertest"
	"limbic/protocol/wire"
)

func (u *user) install(path, lines string) {
	put(u.home+"/"+path+".desktop", "[Desktop Entry]\nType=Application\n"+strings.ReplaceAll(lines, "|", "\n")+"\n[Desktop Action new]\nName=Other\nExec=false\n", 0o600)
}

func (u *user) getenv(name string) string {
	return map[string]string{"XDG_DATA_HOME": u.home + "/own", "XDG_DATA_DIRS": u.home + "/all", "DISPLAY": "callers", "XDG_CURRENT_DESKTOP": "XFCE"}[name]
}

func TestFindingAnApplication(t *testing.T) {
	u := newUser(t)
	t.Setenv("LC_ALL", "et_EE.UTF-8")
	for path, lines := range map[string]string{
		"all/applications/org.x.Calc": "Name=Calculator|Name[et]=Arvuti|Exec=env A=b true",
		"all/applications/sheet":      "Name=Calculator Pro|GenericName=Spreadsheet|Exec=sh -c :",
		"all/applications/kde/write":  "Name=KWrite|GenericName=Text Editor|Exec=echo",
		"all/applications/pad":        "Name=Mousepad|GenericName=Text Editor|Exec=echo",
		"all/applications/gone":       "Name=Gone|Exec=echo",
		"own/applications/gone":       "Hidden=true",
		"all/applications/absent":     "Name=Absent|TryExec=/absent|Exec=echo",
		"all/applications/helper":     "Name=Quiet|NoDisplay=true|Exec=echo",
		"all/applications/plasma":     "Name=Panel|OnlyShowIn=KDE;|Exec=echo",
		"all/applications/torn":       `Name=Torn|Exec=echo "a`,
		"all/applications/lost":       "Name=Lost|Exec=/nowhere",
	} {
		u.install(path, lines)
	}
	check(syscall.Mkfifo(u.home+"/all/applications/fifo.desktop", 0o600))
	for name, want := range map[string]string{
		"calculator": "org.x.Calc", "Arvuti": "org.x.Calc", "calc": "org.x.Calc", "true": "org.x.Calc", "org.x.Calc.desktop": "org.x.Calc",
		" spreadsheet": "sheet", "pro": "sheet", "kde-write": "kde-write", "mouse": "pad", "helper": "helper",
		"text editor": `ambiguous: "KWrite" (kde-write), "Mousepad" (pad)`, "Mosuepad": `not_found: did you mean "Mousepad" (pad)?`,
		"Gone": "not_found", "Absent": "not_found", "Quiet": "not_found", "Panel": "not_found", "Other": "not_found",
		"/bin/true": "not_found", "true; id": "not_found", "../applications/pad": "not_found", " ": "bad_request",
		"Torn": "unsupported: never closed", "Lost": "unsupported: would not start",
	} {
		app, err := OpenApp(t.Context(), u.getenv, name)
		code, part, _ := strings.Cut(want, ": ")
		if err == nil && (app.ID != want || <-app.Exited != nil) || err != nil && (!wire.Is(err, wire.Code(code)) || !strings.Contains(err.Error(), part)) {
			t.Errorf("%q gave %q, %v; want %s", name, app.ID, err, want)
		}
	}
}

func TestAnApplicationStartsDetachedAndAccessible(t *testing.T) {
	u := newUser(t)
	t.Setenv("NO_AT_BRIDGE", "1")
	t.Setenv("LIMBIC_RDP_PASSWORD", "hunter2")
	put(u.home+"/my app", "#!/bin/sh\n{ echo session $(cut -d' ' -f6 /proc/$$/stat); env; printf '[%s]' \"$@\"; } >told\nexit 3\n", 0o700)
	u.install("own/applications/app", `Name=My App|Icon=cup|StartupWMClass=Mine|Path=`+u.in+`|Exec="`+u.home+`/my app" %U "a \\"b\\" \\$c" %i --title=%c 100%% ''`)
	app := must(OpenApp(t.Context(), u.getenv, "my app"))
	if err := <-app.Exited; err == nil || err.Error() != "exit status 3" || app.Name != "My App" || app.Class != "Mine" || app.Program != "my app" || alive(strconv.Itoa(app.PID)) {
		t.Errorf("%+v ended with %v", app, err)
	}
	told := contents(u.in + "/told")
	for part, want := range map[string]bool{
		`[a "b" $c][--icon][cup][--title=My App][100%][]`: true, "session " + strconv.Itoa(app.PID) + "\n": true, "\nDISPLAY=callers\n": true,
		"QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1": true, "ACCESSIBILITY_ENABLED=1": true, "NO_AT_BRIDGE": false, "hunter2": false,
	} {
		if strings.Contains(told, part) != want {
			t.Errorf("%q is there: %v", part, !want)
		}
	}

	u.install("own/applications/top", "Name=Top|Terminal=true|Exec=top -d 1")
	bin := u.only()
	if _, err := OpenApp(t.Context(), u.getenv, "top"); !wire.Is(err, wire.Unsupported) {
		t.Errorf("with no terminal: %v", err)
	}
	fake(bin, "xterm", "", `'-e|top|-d|1') ;;`)
	check(<-must(OpenApp(t.Context(), u.getenv, "top")).Exited)
}

func TestARealApplicationShowsItsWindow(t *testing.T) {
	d := drivertest.Desk(t, "x11")
	newUser(t)
	app := must(OpenApp(t.Context(), d.Getenv, "galculator"))
	defer func() {
		check(must(os.FindProcess(app.PID)).Kill())
		<-app.Exited
	}()
	drivertest.Until(t, "its window", func() bool {
		return d.Command("xdotool", "search", "--onlyvisible", "--pid", strconv.Itoa(app.PID)).Run() == nil
	})
}

func FuzzEntry(f *testing.F) {
	f.Add("[Desktop Entry]\nType=Application\nName=A\nName[et]=B\nExec=env X=1 \"a \\\\\"b\" 'c d' %i %c%% %U %\n", "a b")
	f.Add("\uFEFF[Desktop Entry]\r\n=\r\nExec=\\", `"\$`)
	quote := strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", "$", `\\$`, "%", "%%", "\n", `\n`)
	f.Fuzz(func(t *testing.T, text, arg string) {
		if app, ok := describe("id", "/path", parseEntry(text), func(string) string { return arg }); ok {
			if (app.broken == nil) == (len(app.argv) == 0) || app.fit("id") == 0 {
				t.Errorf("%q gave %+v", text, app)
			}
			_, _ = find([]installed{app, app}, arg) // it must not panic
		}
		arg = valid(arg)
		if argv, err := parseEntry("[Desktop Entry]\nExec=a \"" + quote.Replace(arg) + "\"").command(""); !slices.Equal(argv, []string{"a", arg}) {
			t.Errorf("%q came back as %q, %v", arg, argv, err)
		}
	})
}
