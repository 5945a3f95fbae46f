package tree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"strconv"
)

// CheckJSON holds JSON text to the limits, and notes its lines unless lines is nil. Its errors are
// *Error. A name that is given twice is left to whoever decodes the text.
func CheckJSON(data []byte, lines Lines) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	s := jsonScanner{decoder: decoder, data: data, line: 1}
	err := s.value("", lines)
	if err == nil {
		if _, err = s.decoder.ReadToken(); err == nil {
			return errorf(s.lineAt(s.decoder.InputOffset()), "this is not JSON: a second value follows the first")
		}
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errorf(s.lineAt(syntactic.ByteOffset), "this is not JSON: %v", syntactic.Err)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type jsonScanner struct {
	decoder *jsontext.Decoder
	data    []byte
	values  int
	// line is the line number at the byte offset counted.
	line, counted int
}

func (s *jsonScanner) lineAt(offset int64) int {
	end := max(s.counted, min(int(offset), len(s.data)))
	s.line += bytes.Count(s.data[s.counted:end], []byte("\n"))
	s.counted = end
	return s.line
}

func (s *jsonScanner) next() (token jsontext.Token, line int, err error) {
	if token, err = s.decoder.ReadToken(); err != nil {
		return token, 0, err
	}
	return token, s.lineAt(s.decoder.InputOffset()), nil
}

// value reads one value and all that it holds.
func (s *jsonScanner) value(path string, lines Lines) error {
	token, line, err := s.next()
	if err != nil {
		return err
	}
	s.values++
	if err := checkValues(line, s.values); err != nil {
		return err
	}
	if err := checkDepth(line, s.decoder.StackDepth()); err != nil {
		return err
	}
	if path != "" && lines[path] == 0 {
		lines[path] = line
	}
	if kind := token.Kind(); kind == '{' || kind == '[' {
		return s.members(kind == '{', path, lines)
	}
	return nil
}

func (s *jsonScanner) members(named bool, parent string, lines Lines) error {
	for i := 0; s.decoder.PeekKind() != '}' && s.decoder.PeekKind() != ']'; i++ {
		name, line := strconv.Itoa(i), 0 // an item's line is known once it is read
		if named {
			token, nameLine, err := s.next()
			if err != nil {
				return err
			}
			name, line = token.String(), nameLine
		}
		if err := checkName(line, name); err != nil {
			return err
		}
		inner, path := lines.add(parent, name, line)
		if err := s.value(path, inner); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return err
}
