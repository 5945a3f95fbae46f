package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// process is a command line or a worker. It is killed when the test ends, and the end of its
// output is logged if the test failed.
type process struct {
	env            *env
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (e *env) start(binary func() (string, error), stdin string, args ...string) *process {
	e.t.Helper()
	path, err := binary()
	require.NoError(e.t, err)
	p := &process{env: e, cmd: exec.Command(path, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = e.Dir, append(os.Environ(), e.vars...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	p.cmd.SysProcAttr = dieWithTests()
	require.NoError(e.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.exited)
	}()
	e.t.Cleanup(func() {
		p.Kill()
		assert.NotContains(e.t, p.Stderr(), "WARNING: DATA RACE")
		if e.t.Failed() {
			text := p.Output()
			e.t.Logf("%s %s (%s)\n%s", filepath.Base(path), strings.Join(args, " "), p.cmd.ProcessState, text[max(0, len(text)-3000):])
		}
	})
	return p
}

func cliFor(args []string) func() (string, error) {
	if hasRaceDetector() && (slices.Contains(args, "--with-worker") || slices.Contains(args, "dump")) {
		return racingCLIBinary
	}
	return cliBinary
}

// listingCommands may look for a job or its runs in Temporal's list of workflows.
var listingCommands = []string{"status", "history", "explain", "resume", "cancel", "rejects", "rollback", "cursor"}

// Start starts the command line without waiting for it.
func (e *env) Start(args ...string) *process {
	e.t.Helper()
	if len(args) > 0 && slices.Contains(listingCommands, args[0]) {
		e.awaitListed(e.WorkflowID())
	}
	return e.start(cliFor(args), "", args...)
}

// CLI runs the command line to its end, which must be the given exit status.
func (e *env) CLI(status int, args ...string) *process {
	e.t.Helper()
	return e.Start(args...).Exits(status)
}

// CLIWithInput is CLI with text on standard input.
func (e *env) CLIWithInput(status int, stdin string, args ...string) *process {
	e.t.Helper()
	return e.start(cliFor(args), stdin, args...).Exits(status)
}

// Run runs a command that gives a run's result, such as run, backfill or verify, with --json.
func (e *env) Run(status int, args ...string) runResult {
	e.t.Helper()
	return e.Start(append(args, "--json")...).Result(status)
}

// Sync runs a job, which must succeed.
func (e *env) Sync(job string) runResult {
	e.t.Helper()
	return e.Run(0, "run", job)
}

// Worker starts a worker and waits until it polls.
func (e *env) Worker(args ...string) *process {
	e.t.Helper()
	return e.startWorker(workerBinary, args...)
}

// FastWorker is Worker without the race detector.
func (e *env) FastWorker() *process {
	e.t.Helper()
	if !hasRaceDetector() {
		return e.Worker()
	}
	return e.startWorker(fastWorkerBinary)
}

func (e *env) startWorker(binary func() (string, error), args ...string) *process {
	e.t.Helper()
	before := e.pollers()
	p := e.start(binary, "", args...)
	e.Eventually("the worker to poll", func() bool {
		require.False(e.t, p.Exited(), "the worker ended at its start")
		return slices.ContainsFunc(e.pollers(), func(poller string) bool { return !slices.Contains(before, poller) })
	})
	return p
}

func (p *process) Stdout() string { return p.stdout.String() }
func (p *process) Stderr() string { return p.stderr.String() }

// Output is standard error, then standard output.
func (p *process) Output() string { return p.Stderr() + p.Stdout() }

func (p *process) Signal(signal syscall.Signal) {
	p.env.t.Helper()
	require.NoError(p.env.t, p.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL and waits for the end.
func (p *process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

func (p *process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit status.
func (p *process) Wait() int {
	p.env.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.env.t.Fatalf("%v still runs after %s", p.cmd.Args, patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exits waits for the end, which must be the given exit status.
func (p *process) Exits(status int) *process {
	p.env.t.Helper()
	require.Equal(p.env.t, status, p.Wait(), "exit status of %v", p.cmd.Args[1:])
	return p
}

// Result waits for a command started with --json, and checks that its counts add up.
func (p *process) Result(status int) runResult {
	t := p.env.t
	t.Helper()
	r := decodeJSON[runResult](t, []byte(p.Exits(status).Stdout()))
	if status == 1 {
		require.NotEmpty(t, r.Error)
		require.Equal(t, "failed", r.Status)
		return r
	}
	require.Equal(t, "completed", r.Status)
	if r.Kind != "verify" {
		require.Equal(t, r.Rows, r.Written+r.Unchanged+r.Rejected+r.Dropped, "rows = written + unchanged + rejected + dropped in %+v", r.tally)
	}
	return r
}

// tally is the part of a result that most tests compare whole.
type tally struct{ Rows, Written, Unchanged, Deleted, Rejected int }

// runResult is what a run prints with --json.
type runResult struct {
	tally
	Job, Index, Kind, Status, Skipped, Error string

	WorkflowID   string `json:"workflow_id"`
	RunID        string `json:"run_id"`
	PagesSkipped int    `json:"pages_skipped"`
	NonFinite    int    `json:"non_finite"`

	Compared string
	Because  string `json:"compared_because"`

	AsOf     time.Time `json:"as_of"`
	RowsRead int       `json:"rows_read"`

	Dropped, Owed, Embedded              int
	Pages, Duplicates, Foreign           int
	Missing, Different, Extra, Unclaimed int

	Cursor   *string
	Samples  []struct{ Sort, ID, Key, Reason string }
	Warnings []string
	Flaws    []string
}

// SampleIDs returns the ids of the samples of each sort.
func (r runResult) SampleIDs() map[string][]string {
	ids := map[string][]string{}
	for _, sample := range r.Samples {
		ids[sample.Sort] = append(ids[sample.Sort], sample.ID)
	}
	return ids
}

// tool runs a program in Dir, and returns its output.
func (e *env) tool(name string, args ...string) string {
	e.t.Helper()
	var stderr strings.Builder
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = e.Dir, &stderr
	output, err := command.Output()
	require.NoError(e.t, err, "%s %v: %s", name, args, &stderr)
	return string(output)
}
