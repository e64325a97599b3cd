package todo

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hold opens a file with a lease, so that whoever else opens it waits until it is closed.
// With share, or where the file system or the file's owner allows no lease, it does without.
func hold(path string, write, share bool) (*os.File, error) {
	file, err := open(path, write)
	if err != nil {
		return nil, err
	}
	lease := unix.F_RDLCK
	if write {
		lease = unix.F_WRLCK
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, lease); errors.Is(err, unix.EAGAIN) && !share {
		return nil, errors.Join(errHeld, file.Close())
	}
	return file, nil
}
