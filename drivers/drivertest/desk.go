package drivertest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Path returns the full name of a file that lies beside this package's source.
func Path(name string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), name)
}

// Desk starts a whole desktop, with its own session and accessibility buses. The script
// desk, beside this file, lists the kinds, their settings and the variables that Getenv gives.
func Desk(t testing.TB, kind string, settings ...string) *Desktop {
	t.Helper()
	d := &Desktop{home: t.TempDir()}
	cmd := exec.Command(Path("desk"), kind, "--", "sh", "-c", `env -0 && printf '\0' && exec cat`)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "DESK_SIZE=1280x720"}, settings...)
	cmd.Stderr = t.Output()
	_, err := cmd.StdinPipe() // open for as long as this process lives
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	Start(t, cmd)
	for variables := bufio.NewReader(out); ; {
		variable, err := variables.ReadString(0)
		if err != nil {
			t.Fatalf("the %s desktop did not start", kind)
		} else if variable == "\x00" {
			break
		}
		d.env = append(d.env, strings.TrimSuffix(variable, "\x00"))
	}
	d.Display, d.XAuthority = d.Getenv("DISPLAY"), d.Getenv("XAUTHORITY")
	return d
}

// Getenv returns one of the variables of Env.
func (d *Desktop) Getenv(name string) string {
	for _, variable := range d.Env() {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
