// Package logstash reproduces what a Logstash jdbc pipeline made of a row: its id and its document.
package logstash

import (
	"regexp"
	"strings"
)

// The fields that Logstash adds to every event.
const (
	TimestampField = "@timestamp"
	VersionField   = "@version"
)

var (
	bracketed   = regexp.MustCompile(`^(\[[^\[\]]+\])+$`)
	placeholder = regexp.MustCompile(`%\{(\{[^}]*\}|[^}]+)\}`)
)

// Path splits a field reference: a and [a] are {a}, and [a][b] is {a, b}.
func Path(reference string) []string {
	if !bracketed.MatchString(reference) {
		return []string{reference}
	}
	return strings.Split(reference[1:len(reference)-1], "][")
}

// Piece is a run of literal text, or one %{...} placeholder, of a sprintf format.
type Piece struct {
	// Text is the piece as written, which is also what a field that is absent or NULL prints.
	Text string
	// Field is what stands between a placeholder's braces. It is empty in literal text.
	Field string
}

// IsClock reports whether the piece prints the event's time in a date format.
func (p Piece) IsClock() bool {
	return strings.HasPrefix(p.Field, "+") || strings.HasPrefix(p.Field, "{")
}

// Pieces splits a sprintf format.
func Pieces(format string) []Piece {
	var pieces []Piece
	end := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(format, -1) {
		if at[0] > end {
			pieces = append(pieces, Piece{Text: format[end:at[0]]})
		}
		pieces = append(pieces, Piece{Text: format[at[0]:at[1]], Field: format[at[2]:at[3]]})
		end = at[1]
	}
	if end < len(format) {
		pieces = append(pieces, Piece{Text: format[end:]})
	}
	return pieces
}
