//go:build !linux

package portal

import (
	"errors"
	"net"
	"os"
	"os/exec"
)

func prepareChild(*exec.Cmd, *os.File) {}

func adopt(fd int) *os.File { return os.NewFile(uintptr(fd), "desktop") }

func receive(*net.UnixConn, []byte) (int, []*os.File, error) { return 0, nil, errors.ErrUnsupported }
