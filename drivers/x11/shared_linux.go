package x11

import (
	"os"

	"golang.org/x/sys/unix"
)

// sharedFile returns a file in memory, and the control message that passes it over a socket.
func sharedFile() (*os.File, []byte, error) {
	fd, err := unix.MemfdCreate("limbic-screen", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), "limbic-screen"), unix.UnixRights(fd), nil
}
