package todo

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// hold opens a file so that nobody else can write to it until it is closed. With share it lets them.
func hold(path string, write, share bool) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if share || err != nil {
		return open(path, write)
	}
	access := uint32(windows.GENERIC_READ)
	if write {
		access |= windows.GENERIC_WRITE
	}
	handle, err := windows.CreateFile(name, access, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, errHeld
	} else if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
