//go:build !linux

package rdp

import "syscall"

// tied is never reached, since Open refuses systems on which a child can outlive this process.
func tied(syscall.Signal) *syscall.SysProcAttr { return nil }
