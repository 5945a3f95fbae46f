package host

import (
	"fmt"
	"os"
	"strings"

	"trino2es/internal/config"
)

// The programs that a worker's identity names.
const (
	workerProgram  = "trino2es-worker"
	commandProgram = "trino2es"
)

// identity is how Temporal lists a worker: PID@HOST@PROGRAM@DIGEST. From the digest of the worker's addresses, a
// command sees whether they are its own without asking any server.
func identity(cfg *config.Config, role Role) string {
	program := workerProgram
	if role.Command {
		program = commandProgram
	}
	machine, _ := os.Hostname() // it is only for people to read
	return fmt.Sprintf("%d@%s@%s@%s", os.Getpid(), machine, program, cfg.Digest())
}

// Peers says what a task queue's workers have in common with this process.
type Peers struct {
	// Strangers means that some worker has other settings, or is on another machine, and so may have other servers.
	Strangers bool
	// Alike means that some trino2es-worker has this process's servers.
	Alike bool
}

// PeersOf reads the identities of a task queue's workers.
func PeersOf(cfg *config.Config, identities []string) (peers Peers) {
	digest := "@" + cfg.Digest()
	for _, identity := range identities {
		rest, same := strings.CutSuffix(identity, digest)
		peers.Strangers = peers.Strangers || !same
		peers.Alike = peers.Alike || (same && strings.HasSuffix(rest, "@"+workerProgram))
	}
	return peers
}
