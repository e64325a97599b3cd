package ledger

import (
	"errors"
	"os"
	"syscall"
)

// syncData leaves out the file's times, which would cost a file system commit.
func syncData(f *os.File) error {
	for {
		if err := syscall.Fdatasync(int(f.Fd())); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
