package portal

import (
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepareChild has the child die with this process, and widens its pipe so that a frame takes few reads.
func prepareChild(cmd *exec.Cmd, frames *os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if raw, err := frames.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}

// adopt makes a file, with working deadlines, of a descriptor that another process sent.
func adopt(fd int) *os.File {
	unix.CloseOnExec(fd)
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "desktop")
}

// receive reads from a socket, and returns any files that came along.
func receive(conn *net.UnixConn, into []byte) (n int, files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4*4))
	n, length, _, _, err := conn.ReadMsgUnix(into, control)
	if err != nil {
		return 0, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:length])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "keymap"))
		}
	}
	return n, files, err
}
