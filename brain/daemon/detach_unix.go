//go:build unix

package daemon

import (
	"os"
	"strconv"
	"syscall"
)

// detached gives the daemon a session of its own, and none of the descriptors
// that the caller inherited: whoever waits for one of those to close would hang.
func detached() *syscall.SysProcAttr {
	open, _ := os.ReadDir("/dev/fd") // without it, only the standard three are kept from the daemon
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return &syscall.SysProcAttr{Setsid: true}
}
