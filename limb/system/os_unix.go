//go:build unix

package system

import (
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// noWait keeps the opening of a FIFO from waiting for its other end.
const noWait = syscall.O_NONBLOCK | syscall.O_NOCTTY

func shellCommand(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", "--", line) }

// detach gives cmd a group of its own, and no terminal on which to ask for a password.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func endGroup(leader *os.Process, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-leader.Pid, signal) // it may have ended already
}

// exitCode counts a signal as shells do.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// keepOwner gives file the owner and the group of old, as far as this user may.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}
