//go:build !linux && !windows

package todo

import "os"

// hold only opens the file, since this system cannot keep other writers out.
func hold(path string, write, _ bool) (*os.File, error) { return open(path, write) }
