package ledger

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// lock claims f until it is closed.
func lock(f *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &windows.Overlapped{Offset: idsSize})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrInUse
	}
	return err
}

// syncDir does nothing: a folder cannot be synced here, and NTFS logs its names.
func syncDir(string) error { return nil }
