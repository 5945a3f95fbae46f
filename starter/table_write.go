package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"trino2es/internal/table"
)

func (t *tableApp) putCommand() *cobra.Command {
	return t.withFormat(&cobra.Command{
		Use:   "put TOPIC KEY VALUE",
		Short: "Set a key, in the partition that Kafka's Java client would choose",
		Example: `  trino2es table put address alice "1 Main St"
  trino2es table put owners alice '{"city": "Oslo"}' --format json
  trino2es table put -- balances alice -5`,
		Args: cobra.ExactArgs(3),
		RunE: func(command *cobra.Command, args []string) error {
			topic, key, value := args[0], []byte(args[1]), []byte(args[2])
			if err := checkJSONValue(key, value); err != nil && t.format == "json" {
				return usageError{err}
			}
			conn, err := t.connection()
			if err != nil {
				return err
			}
			if err := table.Put(command.Context(), conn, topic, key, value); err != nil {
				return err
			}
			return t.reportWritten(topic, "values", 1)
		},
	})
}

func (t *tableApp) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete TOPIC [KEY...]",
		Short: "Remove keys by writing tombstones",
		Long:  "Remove keys by writing tombstones. With no KEY, or with -, keys are read from stdin, one a line.",
		Example: `  trino2es table delete address alice bob
  trino2es table dump address | cut -f1 | grep '^test-' | trino2es table delete address`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			keys, err := keysToDelete(args[1:])
			if err != nil {
				return err
			}
			conn, err := t.connection()
			if err != nil {
				return err
			}
			written, err := table.Delete(command.Context(), conn, args[0], keys)
			if err != nil && written > 0 {
				return fmt.Errorf("after %d of %d tombstones, which do no harm if written again: %w", written, len(keys), err)
			}
			if err != nil {
				return err
			}
			return t.reportWritten(args[0], "tombstones", written)
		},
	}
}

func (t *tableApp) reportWritten(topic, what string, count int) error {
	if t.json {
		return t.printJSON(struct {
			Topic   string `json:"topic"`
			Written int    `json:"written"`
		}{topic, count})
	}
	_, err := fmt.Fprintf(t.out, "%s written to %s: %d\n", what, topic, count)
	return err
}

func keysToDelete(args []string) ([][]byte, error) {
	if len(args) == 0 && term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, usageError{errors.New("name the keys to delete, or pipe them in")}
	}
	if len(args) == 0 || len(args) == 1 && args[0] == "-" {
		return readKeyLines(os.Stdin)
	}
	keys := make([][]byte, len(args))
	for i, arg := range args {
		keys[i] = []byte(arg)
	}
	return keys, nil
}

const maxKeyLinesBytes = 64 << 20

// readKeyLines checks every line first, so that a list with a doubtful line deletes nothing.
func readKeyLines(in io.Reader) ([][]byte, error) {
	text, err := io.ReadAll(io.LimitReader(in, maxKeyLinesBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading keys: %w", err)
	}
	if len(text) > maxKeyLinesBytes {
		return nil, usagef("stdin has more than %d MiB of keys; delete them in parts", maxKeyLinesBytes>>20)
	}
	var keys [][]byte
	number := 0
	for line := range bytes.Lines(text) {
		number++
		line = bytes.TrimPrefix(line, []byte("\ufeff")) // on any line, since files get joined
		key := bytes.TrimRight(line, "\r\n")
		trimmed := bytes.TrimSpace(line)
		switch {
		case len(trimmed) == 0:
		case len(trimmed) < len(key):
			return nil, usagef("line %d, %.60q, has white space around it; remove that, or give the key as an argument", number, key)
		case !isPrintable(key):
			return nil, usagef("line %d, %.60q, has a tab or is not plain UTF-8 text; "+
				"give one key a line, or the key as an argument", number, key)
		default:
			keys = append(keys, key)
		}
	}
	return keys, nil
}
