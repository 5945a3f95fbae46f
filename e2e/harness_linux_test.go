package e2e

import "syscall"

// dieWithTests keeps a test timeout, which skips clean-up, from leaving workers behind.
func dieWithTests() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
