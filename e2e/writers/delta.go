// Package writers runs the program in this folder that writes Delta tables, for the tests and the benchmark.
package writers

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
)

// Column has a type as Trino names it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Command is something to do to a Delta table. delta_writer.py says what its statement may use.
type Command struct {
	Folder    string   `json:"folder"`
	Statement string   `json:"statement"`
	Args      []any    `json:"args"`
	Columns   []Column `json:"columns"`
	// Rows is a JSON array of arrays.
	Rows jsontext.Value `json:"rows"`
}

// Delta is one Python process for many commands, as starting it costs more than a commit. It ends when this process does.
type Delta struct {
	mu       sync.Mutex
	commands io.Writer
	replies  *jsontext.Decoder
}

// StartDelta runs the script deltalake of this folder, given its path.
func StartDelta(script string) (*Delta, error) {
	cmd := exec.Command(script)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &Delta{commands: stdin, replies: jsontext.NewDecoder(stdout)}, cmd.Start()
}

// Run returns the table's version after a command. Callers take turns.
func (d *Delta) Run(command Command) (version int, err error) {
	line, err := json.Marshal(command)
	if err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := d.commands.Write(append(line, '\n')); err != nil {
		return 0, fmt.Errorf("the Delta writer has ended: %w", err)
	}
	var reply struct {
		Version int    `json:"version"`
		Error   string `json:"error"`
	}
	if err := json.UnmarshalDecode(d.replies, &reply); err != nil {
		return 0, fmt.Errorf("the Delta writer gave no answer: %w", err)
	}
	if reply.Error != "" {
		return 0, fmt.Errorf("running %s: %s", command.Statement, reply.Error)
	}
	return reply.Version, nil
}
