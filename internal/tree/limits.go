// Package tree reads YAML and JSON within limits of size and nesting, and finds the line of each value.
package tree

import "fmt"

// The limits are the same for YAML and JSON, and hold after aliases are replaced by their values.
const (
	// MaxDepth counts the lists and objects inside each other.
	MaxDepth = 64
	// MaxValues counts lists, objects and the single values in them.
	MaxValues    = 50_000
	MaxNameBytes = 1000
)

const (
	// maxYAMLTextBytes bounds names and single values, all together.
	maxYAMLTextBytes = 1 << 20
	// maxYAMLNames bounds the names in one object, as the YAML library compares every two of them.
	maxYAMLNames = 10_000
	// maxYAMLIndent refuses deep nesting before parsing: with many comments, the parser takes half a minute over it.
	maxYAMLIndent = 1000
)

// Error is input that is past a limit, or that has no JSON form.
type Error struct {
	// Line is zero when the whole text is at fault.
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorf(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...)}
}

func checkDepth(line, depth int) error {
	if depth > MaxDepth {
		return errorf(line, "is nested deeper than the limit of %d levels", MaxDepth)
	}
	return nil
}

func checkValues(line, values int) error {
	if values > MaxValues {
		return errorf(line, "has more values than the limit of %d", MaxValues)
	}
	return nil
}

func checkText(line, textBytes int) error {
	if textBytes > maxYAMLTextBytes {
		return errorf(line, "has more text than the limit of %d bytes", maxYAMLTextBytes)
	}
	return nil
}

func checkName(line int, name string) error {
	if len(name) > MaxNameBytes {
		return errorf(line, "has a name of %d bytes, %.20q...; the limit is %d", len(name), name, MaxNameBytes)
	}
	return nil
}
