package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"
)

// binVariable names the built programs' folder, and so tells the inner process from the outer.
const binVariable = "E2E_PROGRAMS"

func TestMain(m *testing.M) {
	var err error
	if os.Getenv(binVariable) == "" {
		err = buildAndIsolate()
	} else if err = loud(exec.Command("ip", "link", "set", "lo", "up")).Run(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func loud(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// buildAndIsolate runs this program again as the first process of new
// namespaces. When that ends, however it ends, the kernel removes all the rest.
func buildAndIsolate() (err error) {
	dir, err := os.MkdirTemp("", "e2e")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	build := loud(exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "limbic/brain", "limbic/limb", "limbic/relay"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if err := build.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	unshare := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		// Not as a mapped root, whose groups tcpdump and xterm would try to change.
		unshare = append(unshare, "--map-current-user", "--keep-caps")
	}
	if err := loud(exec.Command("unshare", append(unshare, "true")...)).Run(); err != nil {
		return fmt.Errorf("cannot make namespaces (%w); run the tests as root, or allow user namespaces "+
			"(on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0; in a container, --privileged)", err)
	}
	inner := loud(exec.Command("unshare", slices.Concat(unshare, os.Args)...))
	inner.Env = append(os.Environ(), binVariable+"="+dir, "TMPDIR="+dir, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	inner.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // that signal comes when the starting thread ends
	return inner.Run()
}
