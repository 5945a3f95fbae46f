package statement

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"fmt"
	"strconv"

	"trino2es/internal/sqltype"
)

// Row reads one row's values, in the order of its columns, straight from the page. After the first fault it gives
// zero values, so check End before using any.
type Row struct {
	columns []Column
	in      jsontext.Decoder
	err     error
	// scratch has the bytes that Binary gave last.
	scratch []byte
}

// readPage calls each for every row of a JSON array.
func (r *Row) readPage(rows []byte, columns []Column, each func(*Row) error) error {
	r.columns = columns
	r.in.Reset(bytes.NewBuffer(rows)) // a bytes.Buffer is decoded in place
	r.token('[')
	for r.more() {
		r.token('[')
		if err := each(r); err != nil {
			return err
		}
	}
	return r.err
}

// End follows the last value. It fails if the row has more, or if any could not be read.
func (r *Row) End() error {
	r.token(']')
	return r.err
}

func (r *Row) fail(err error) {
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("Trino sent a row that cannot be read: %w", err)
	}
}

// token reads the next token, which must be of a kind.
func (r *Row) token(kind jsontext.Kind) (token jsontext.Token, ok bool) {
	if r.err != nil {
		return token, false
	}
	token, err := r.in.ReadToken()
	if err == nil && token.Kind() != kind {
		err = fmt.Errorf("it has %v in place of %v", token.Kind(), kind)
	}
	r.fail(err)
	return token, err == nil
}

// more reports whether the array that is open has a further element, and closes it if not.
func (r *Row) more() bool {
	if r.err == nil && r.in.PeekKind() != ']' {
		return true
	}
	r.token(']')
	return false
}

// Integer reads an integer that is not NULL.
func (r *Row) Integer() int64 {
	token, ok := r.token('0')
	if !ok {
		return 0
	}
	n, err := token.Int()
	r.fail(err)
	return n
}

// Boolean reads a boolean that is not NULL.
func (r *Row) Boolean() bool {
	if r.in.PeekKind() == 't' {
		r.token('t')
		return true
	}
	r.token('f')
	return false
}

func (r *Row) text() string {
	if token, ok := r.token('"'); ok {
		return token.String()
	}
	return ""
}

func (r *Row) float() (f float64) {
	var err error
	if r.in.PeekKind() == '"' { // NaN or an infinity
		f, err = strconv.ParseFloat(r.text(), 64)
	} else if token, ok := r.token('0'); ok {
		f, err = token.Float()
	}
	r.fail(err)
	return f
}

// Binary reads a varbinary that is not NULL. The bytes are valid until its next call.
func (r *Row) Binary() []byte {
	if r.err != nil || r.in.PeekKind() != '"' {
		r.token('"')
		return nil
	}
	quoted, err := r.in.ReadValue()
	if err != nil {
		r.fail(err)
		return nil
	}
	encoded := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(encoded, '\\') >= 0 { // a gateway may have escaped the slashes
		encoded, _ = jsontext.AppendUnquote(nil, quoted) // it has been read as a string
	}
	r.scratch, err = base64.StdEncoding.AppendDecode(r.scratch[:0], encoded)
	r.fail(err)
	return r.scratch
}

// Value reads a value of a type, as package sqltype describes it. A map must have been selected as its entries.
func (r *Row) Value(t *sqltype.Type) any {
	switch kind := t.Kind; {
	case r.in.PeekKind() == 'n':
		r.token('n')
		return nil
	case kind == sqltype.Boolean:
		return r.Boolean()
	case kind.IsInteger():
		return r.Integer()
	case kind == sqltype.Real || kind == sqltype.Double:
		return r.float()
	case kind == sqltype.Varbinary:
		return append([]byte{}, r.Binary()...)
	case kind.IsNested():
		return r.nested(t)
	}
	return r.text()
}

func (r *Row) nested(t *sqltype.Type) []any {
	members := []any{}
	r.token('[')
	if t.Kind == sqltype.Row {
		for i := range t.Fields {
			members = append(members, r.Value(&t.Fields[i].Type))
		}
		r.token(']')
		return members
	}
	for r.more() {
		if t.Kind == sqltype.Array {
			members = append(members, r.Value(t.Element))
			continue
		}
		r.token('[')
		members = append(members, []any{r.Value(t.Key), r.Value(t.Element)})
		r.token(']')
	}
	return members
}
