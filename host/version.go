// Package host connects a process to Temporal and runs a worker in it.
package host

import "runtime/debug"

// Version is set with -ldflags "-X trino2es/host.Version=...", or else comes from the commit built.
var Version string

func init() {
	if Version != "" {
		return
	}
	Version = "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		Version = build.Main.Version
	}
}
