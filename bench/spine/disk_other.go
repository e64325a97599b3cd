//go:build !linux

package spine

import (
	"errors"
	"os"
)

func checkDisk(string) error {
	return errors.New("bench spine reads /proc and starts Xvfb; run it on Linux")
}

func dataSync(f *os.File) error { return f.Sync() }
