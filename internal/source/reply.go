package source

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"trino2es/internal/sqltype"
)

// lenient lets bytes through that are not UTF-8. Trino sends a varchar's bytes as the table has them.
var lenient = jsontext.AllowInvalidUTF8(true)

// replies holds the buffers of replies whose rows have been read.
var replies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// shelf takes a query's rows out of Trino's replies before the driver sees them. The driver would copy each
// reply five times, which is half of a worker's time in a load. It gets one row in their place, a ticket,
// so it still does the paging, the retries and the errors. A ticket has a number and then only NULLs.
type shelf struct {
	// columns is how many the query has. The first is a bigint, and the second is never NULL.
	columns int
	tickets atomic.Int64
	// pages has a shelved for each ticket that is with the driver.
	pages sync.Map
}

// shelved is the rows of one reply, as JSON that lies in the reply's buffer.
type shelved struct {
	reply *bytes.Buffer
	rows  []byte
}

// swap reads a reply, and returns it with a ticket in place of its rows. A reply with no rows, or that is
// not JSON, comes back as it is.
func (s *shelf) swap(body io.Reader) (io.Reader, error) {
	reply := replies.Get().(*bytes.Buffer)
	reply.Reset()
	if _, err := reply.ReadFrom(body); err != nil {
		return nil, err
	}
	text := reply.Bytes()
	start, end := findRows(text)
	if start == end {
		defer replies.Put(reply)
		return bytes.NewReader(slices.Clone(text)), nil
	}
	ticket := s.tickets.Add(1)
	rest := fmt.Appendf(nil, "%s[[%d%s]]%s", text[:start], ticket, strings.Repeat(",null", s.columns-1), text[end:])
	s.pages.Store(ticket, shelved{reply, text[start:end]})
	return bytes.NewReader(rest), nil
}

// findRows returns where a reply's array of rows starts and ends, or two zeros.
func findRows(reply []byte) (start, end int) {
	in := jsontext.NewDecoder(bytes.NewBuffer(reply), lenient)
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return 0, 0
	}
	for {
		name, err := in.ReadToken()
		if err != nil {
			return 0, 0
		}
		isData := name.String() == "data"
		value, err := in.ReadValue()
		if err != nil {
			return 0, 0
		}
		if end := int(in.InputOffset()); isData && value.Kind() == '[' {
			return end - len(value), end
		}
	}
}

// redeem calls read with the rows that a ticket stands for. They are valid until it returns.
func (s *shelf) redeem(ticket []any, read func(rows []byte) error) error {
	found, ok := s.pages.LoadAndDelete(ticket[0])
	if !ok || ticket[1] != nil {
		return errors.New("Trino sent rows in a form that was not asked for")
	}
	page := found.(shelved)
	defer replies.Put(page.reply)
	return read(page.rows)
}

// decoder reads the rows of a reply. After the first fault it gives zero values, and err says what was wrong.
type decoder struct {
	in  jsontext.Decoder
	err error
	// scratch has the bytes that binary gave last.
	scratch []byte
}

func (d *decoder) reset(rows []byte) {
	if !utf8.Valid(rows) { // mended as in a pack, so that a document does not depend on how its row was read
		rows = []byte(mended(string(rows)))
	}
	d.in.Reset(bytes.NewBuffer(rows))
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.err = fmt.Errorf("Trino sent a row that cannot be read: %w", err)
	}
}

// token reads one, which must be of a kind.
func (d *decoder) token(kind jsontext.Kind) (token jsontext.Token, ok bool) {
	if d.err != nil {
		return token, false
	}
	token, err := d.in.ReadToken()
	if err == nil && token.Kind() != kind {
		err = fmt.Errorf("it has %v in place of %v", token.Kind(), kind)
	}
	d.fail(err)
	return token, err == nil
}

// more reports whether the array that is open has a further element, and closes it if not.
func (d *decoder) more() bool {
	if d.err == nil && d.in.PeekKind() != ']' {
		return true
	}
	d.token(']')
	return false
}

func (d *decoder) integer() int64 {
	token, ok := d.token('0')
	if !ok {
		return 0
	}
	n, err := token.Int()
	d.fail(err)
	return n
}

func (d *decoder) boolean() bool {
	if d.in.PeekKind() == 't' {
		d.token('t')
		return true
	}
	d.token('f')
	return false
}

func (d *decoder) text() string {
	if token, ok := d.token('"'); ok {
		return token.String()
	}
	return ""
}

func (d *decoder) float() (f float64) {
	var err error
	if d.in.PeekKind() == '"' { // NaN or an infinity
		f, err = strconv.ParseFloat(d.text(), 64)
	} else if token, ok := d.token('0'); ok {
		f, err = token.Float()
	}
	d.fail(err)
	return f
}

// binary returns bytes that are valid until its next call.
func (d *decoder) binary() []byte {
	if d.err != nil || d.in.PeekKind() != '"' {
		d.token('"')
		return nil
	}
	quoted, err := d.in.ReadValue()
	if d.fail(err); err != nil {
		return nil
	}
	encoded := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(encoded, '\\') >= 0 { // a gateway may have escaped the slashes
		encoded, _ = jsontext.AppendUnquote(nil, quoted) // it has been read as a string
	}
	d.scratch, err = base64.StdEncoding.AppendDecode(d.scratch[:0], encoded)
	d.fail(err)
	return d.scratch
}

// value reads what wire makes of a type, and gives what package sqltype promises.
func (d *decoder) value(t *sqltype.Type) any {
	switch kind := t.Kind; {
	case d.in.PeekKind() == 'n':
		d.token('n')
		return nil
	case kind == sqltype.Boolean:
		return d.boolean()
	case kind.IsInteger():
		return d.integer()
	case kind == sqltype.Real || kind == sqltype.Double:
		return d.float()
	case kind == sqltype.Varbinary:
		return append([]byte{}, d.binary()...)
	case kind.IsNested():
		return d.nested(t)
	}
	return d.text()
}

func (d *decoder) nested(t *sqltype.Type) []any {
	members := []any{}
	d.token('[')
	if t.Kind == sqltype.Row {
		for i := range t.Fields {
			members = append(members, d.value(&t.Fields[i].Type))
		}
		d.token(']')
		return members
	}
	for d.more() {
		if t.Kind == sqltype.Array {
			members = append(members, d.value(t.Element))
			continue
		}
		d.token('[')
		members = append(members, []any{d.value(t.Key), d.value(t.Element)})
		d.token(']')
	}
	return members
}
