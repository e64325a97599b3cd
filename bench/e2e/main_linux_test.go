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
	} else if err = furnish(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// furnish prepares the new namespaces. An X server in them sees no other's abstract
// socket, so it would take display 0 and replace the socket file of the developer's own.
func furnish() error {
	const sockets = "/tmp/.X11-unix"
	if os.Mkdir(sockets, 0o700) == nil {
		_ = os.Chmod(sockets, os.ModeSticky|0o777) // as an X server would make it
	}
	if err := syscall.Mount("tmpfs", sockets, "tmpfs", 0, "mode=1777"); err != nil {
		return fmt.Errorf("cannot cover %s: %w", sockets, err)
	}
	return loud(exec.Command("ip", "link", "set", "lo", "up")).Run()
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
	if err := loud(exec.Command("../../scripts/build.sh", dir, "dev", "brain", "limb", "relay")).Run(); err != nil {
		return fmt.Errorf("scripts/build.sh: %w", err)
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
