//go:build !linux

package e2e

import "syscall"

func dieWithTests() *syscall.SysProcAttr { return nil }
