// Package desk starts throwaway desktops on Linux, each with its own session and accessibility buses.
//
// The script beside this file does the work, and lists the kinds of desktop, their settings and their variables.
package desk

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the script
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

//go:embed desk
var script []byte

// Start returns the whole environment of a new desktop whose programs keep their files in home.
// The desktop ends with ctx, with this process, or at stop, which waits for that.
func Start(ctx context.Context, kind, home string, settings ...string) (env []string, stop func(), err error) {
	if runtime.GOOS != "linux" {
		return nil, nil, fmt.Errorf("a throwaway desktop needs Linux, and this is %s", runtime.GOOS)
	}
	path := filepath.Join(home, ".desk")
	if err := os.WriteFile(path, script, 0o600); err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, "bash", path, kind, "--", "sh", "-c", `env -0 && printf '\0' && exec cat`)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "DESK_SIZE=1280x720"}, settings...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	in, err := cmd.StdinPipe() // cat ends when it closes
	if err != nil {
		return nil, nil, err
	}
	cmd.Cancel = in.Close
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, fmt.Errorf("the %s desktop did not start: %w", kind, err)
	}
	stop = sync.OnceFunc(func() { _, _ = in.Close(), cmd.Wait() }) // its status tells only how it was ended
	for variables := bufio.NewReader(out); ; {
		variable, err := variables.ReadString(0)
		if err != nil {
			stop()
			return nil, nil, fmt.Errorf("the %s desktop did not start: %s", kind, cmp.Or(strings.TrimSpace(complaint.String()), cmd.ProcessState.String()))
		} else if variable == "\x00" {
			return env, stop, nil
		}
		env = append(env, strings.TrimSuffix(variable, "\x00"))
	}
}
