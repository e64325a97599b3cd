package cases

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"limbic/drivers/desk"
	"limbic/drivers/drivertest/apps"
	"limbic/protocol/wire"
)

// Desktop starts an X11 desktop that nobody sees, and returns the variables that lead to it.
// It is for one case. It ends with ctx or at stop, which must be called either way.
func Desktop(ctx context.Context) (env map[string]string, stop func(), err error) {
	home, err := os.MkdirTemp("", "limbic-desktop-")
	if err != nil {
		return nil, nil, err
	}
	variables, end, err := desk.Start(ctx, "x11", home)
	if err != nil {
		_ = os.RemoveAll(home) // it is temporary
		return nil, nil, err
	}
	env = map[string]string{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env, func() {
		end()
		_ = os.RemoveAll(home) // it is temporary
	}, nil
}

// python is the system's own, which alone has the distribution's bindings.
const python = "/usr/bin/python3"

// need is a command that succeeds if some Debian packages are installed.
type need struct{ packages, test string }

var (
	mousepad   = need{"mousepad", "command -v mousepad"}
	galculator = need{"galculator", "command -v galculator"}
	zenity     = need{"zenity", "command -v zenity"}
	xterm      = need{"xterm", "command -v xterm"}
	xmessage   = need{"x11-utils", "command -v xmessage"}
	tesseract  = need{"tesseract-ocr", "command -v tesseract"}
	gtk4       = need{"python3-gi gir1.2-gtk-4.0", python + ` -c 'import gi; gi.require_version("Gtk", "4.0")'`}
	qt         = need{"python3-pyqt5", python + " -c 'import PyQt5.QtWidgets'"}
)

// starting returns a Prepare that leaves a shell script running in the case's folder, which the plan gets as
// the variable dir. The script's applications end when their display does.
func starting(script string, needs ...need) func(map[string]string, string) (map[string]any, error) {
	return func(env map[string]string, dir string) (map[string]any, error) {
		if env["DESK_DIR"] == "" {
			return nil, wire.Errorf(wire.BadRequest, "a desktop case runs only on a throwaway desktop").Then("run it with bench run")
		}
		dir, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		shell := func(script string) *exec.Cmd {
			cmd := exec.Command("sh", "-c", script)
			cmd.Dir, cmd.Env = dir, []string{"GTK_FORM=" + apps.GTKForm, "QT_FORM=" + apps.QtForm}
			for name, value := range env {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
			return cmd
		}
		var missing []string
		for _, n := range needs {
			if err := shell(n.test).Run(); errors.As(err, new(*exec.ExitError)) {
				missing = append(missing, n.packages)
			} else if err != nil {
				return nil, err
			}
		}
		if missing != nil {
			return nil, wire.Errorf(wire.Unsupported, "the case needs programs that are not installed").Then("apt-get install %s", strings.Join(missing, " "))
		}
		cmd := shell(script)
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		go func() { _ = cmd.Wait() }() // the plan judges what it did
		return map[string]any{"dir": dir}, nil
	}
}
