//go:build unix

package cdp

import (
	"os"
	"os/exec"
	"syscall"
)

// connectPipes gives the browser descriptors 3 and 4, and a process group of its own.
func connectPipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.ExtraFiles = []*os.File{commands, replies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
