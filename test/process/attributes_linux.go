package process

import "syscall"

// A group of its own keeps Ctrl-C from stopping children out of order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
