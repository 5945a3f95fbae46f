package statement

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/trinodb/trino-go-client/trino"
	"golang.org/x/text/encoding/unicode"
)

var (
	// ErrCutOff means that a reply is not a whole page, or ends a result that Trino has not called finished.
	ErrCutOff     = errors.New("the result ended before Trino said that it was complete")
	errNotAnArray = errors.New("Trino sent rows in a form that was not asked for")
)

// buffers are reused, as a page may have megabytes.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// page is one of Trino's replies about a query.
type page struct {
	ID      string          `json:"id"`
	NextURI string          `json:"nextUri"`
	Columns []Column        `json:"columns"`
	Data    position        `json:"data"`
	Error   *trino.ErrTrino `json:"error"`
	Stats   struct {
		State    string `json:"state"`
		RowsRead int64  `json:"processedRows"`
	} `json:"stats"`

	body *bytes.Buffer
}

// position is where a JSON value lies in a page's body. The rows are decoded there, to spare a copy.
type position struct {
	kind       jsontext.Kind
	start, end int
}

func (p *position) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	value, err := in.ReadValue()
	end := int(in.InputOffset())
	*p = position{kind: value.Kind(), start: end - len(value), end: end}
	return err
}

// readPage accepts a reply only if it names the next page, reports a failure, or says FINISHED.
func readPage(reply io.Reader) (*page, error) {
	body := buffers.Get().(*bytes.Buffer)
	body.Reset()
	if _, err := body.ReadFrom(reply); err != nil {
		return nil, err
	}
	if !utf8.Valid(body.Bytes()) { // Trino sends a varchar's bytes as the table has them
		body = bytes.NewBufferString(ValidUTF8(body.String()))
	}
	p := &page{body: body}
	if json.Unmarshal(body.Bytes(), p) != nil {
		return nil, ErrCutOff
	}
	if p.NextURI == "" && p.Error == nil && p.Stats.State != "FINISHED" {
		return nil, ErrCutOff
	}
	if absent := p.Data.kind == 0 || p.Data.kind == 'n'; !absent && p.Data.kind != '[' {
		return nil, errNotAnArray
	}
	return p, nil
}

func (p *page) hasRows() bool { return p.Data.kind == '[' && len(p.rows()) > len("[]") }

// rows returns a JSON array of rows, which is valid until the page is released.
func (p *page) rows() []byte { return p.body.Bytes()[p.Data.start:p.Data.end] }

func (p *page) release() { buffers.Put(p.body) }

// ValidUTF8 replaces what is not UTF-8 with U+FFFD, as Trino did before version 466.
func ValidUTF8(text string) string {
	if !utf8.ValidString(text) {
		text, _ = unicode.UTF8.NewDecoder().String(text) // it replaces, and never fails
	}
	return text
}
