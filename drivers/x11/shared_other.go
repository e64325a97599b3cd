//go:build !linux

package x11

import (
	"errors"
	"os"
)

func sharedFile() (*os.File, []byte, error) { return nil, nil, errors.ErrUnsupported }
