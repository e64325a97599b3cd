package system

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

const noWait = 0

// shellCommand writes the command line itself, since cmd does not read quotes as other
// programs do. With /s it drops the outer pair and no other. 65001 is UTF-8.
func shellCommand(line string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "chcp 65001 >nul & ` + line + `"`}
	return cmd
}

func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.CreationFlags = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
}

// endGroup ends the tree at the first call, while the leader still holds it
// together: a process with no window cannot be asked.
func endGroup(leader *os.Process, force bool) {
	if force {
		_ = leader.Kill() // it may have ended already
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*tidyWithin)
	defer cancel()
	kill := exec.CommandContext(ctx, "taskkill", "/t", "/f", "/pid", strconv.Itoa(leader.Pid))
	detach(kill)
	_ = kill.Run() // likewise
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

// keepOwner leaves a new file with the rights that its folder gives.
func keepOwner(*os.File, fs.FileInfo) {}
