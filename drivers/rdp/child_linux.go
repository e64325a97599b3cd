package rdp

import "syscall"

// tied makes a child that gets a signal when this process dies, and has no terminal to prompt at.
func tied(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: signal}
}
