// Package textfile reads the small text files that people write: jobs, SQL, connections, secrets and Logstash pipelines.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the most text that a file may hold, counted as UTF-8.
const MaxBytes = 1 << 20

// Read returns the text of a file in UTF-8, or in UTF-16 with a byte-order mark. Line ends stay as they are.
// Its errors omit the path, because a setting that should name a secret's file may hold the secret instead.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	defer file.Close()
	toUTF8 := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, toUTF8), MaxBytes+1))
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return "", fmt.Errorf("cannot be read: %w", pathErr.Err)
	}
	if err != nil {
		line := bytes.Count(text, []byte("\n")) + 1
		return "", fmt.Errorf("cannot be read as UTF-8 text, at line %d: %w", line, err)
	}
	if len(text) > MaxBytes {
		return "", fmt.Errorf("is larger than the limit of %d bytes", MaxBytes)
	}
	return string(text), nil
}
