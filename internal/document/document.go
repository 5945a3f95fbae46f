package document

import "time"

// Document is one encoded row. Its bytes lie in the buffer that it was appended to.
type Document struct {
	Stamp
	ID []byte
	// KeyID tells keys apart whatever the ids are, and KeyJSON shows the key to people.
	KeyID, KeyJSON []byte
	Routing        []byte
	Body           []byte
	// NonFinite counts the NaNs and infinities that became null.
	NonFinite int64
	// Refusal says why the row cannot be written. It is empty if it can.
	Refusal string
}

// Append encodes a row at the end of buf. It fails only when a lookup cannot be made.
func (e *Encoder) Append(buf []byte, key int32, hash int64, values []any) ([]byte, Document, error) {
	w := writer{buf: buf, zone: e.zone}
	d := Document{Stamp: Stamp{Key: key, Hash: hash}}
	start := len(buf)
	cut := func() []byte {
		piece := w.buf[start:len(w.buf):len(w.buf)]
		start = len(w.buf)
		return piece
	}

	w.buf = e.appendKeyID(w.buf, values)
	d.KeyID = cut()
	if d.ID = d.KeyID; e.HasCustomIDs() {
		var err error
		if w.buf, err = e.AppendID(w.buf, values); err != nil {
			d.Refusal = err.Error()
		}
		d.ID = cut()
	}
	e.writeKey(&w, values)
	d.KeyJSON = cut()
	if e.routing >= 0 && values[e.routing] != nil {
		w.text(&e.columns[e.routing].Type, values[e.routing])
		d.Routing = cut()
	}

	w.nonFinite = 0
	w.buf = append(w.buf, '{')
	for i, value := range values {
		if e.fields[i] != "" {
			e.writeField(&w, i, value)
			w.buf = append(w.buf, ',')
		}
	}
	if e.shape != nil {
		w.buf = e.shape.AppendID(e.shape.AppendEventFields(w.buf, time.Now()), d.ID)
	}
	d.NonFinite = w.nonFinite
	tokens, err := e.writeLookups(&w, values, &d)
	if err != nil {
		return buf, d, err
	}
	w.buf = append(appendStamp(w.buf, d.Stamp, tokens), '}')
	d.Body = cut()
	return w.buf, d, nil
}

func (e *Encoder) writeField(w *writer, i int, value any) {
	w.buf = append(w.buf, e.labels[i]...)
	e.writeValue(w, i, value)
}

func (e *Encoder) writeValue(w *writer, i int, value any) {
	if e.shape != nil {
		if out, handled := e.shape.AppendValue(w.buf, i, value); handled {
			w.buf = out
			return
		}
	}
	w.value(&e.columns[i].Type, value)
}

func (e *Encoder) writeKey(w *writer, values []any) {
	separator := byte('{')
	for _, i := range e.key {
		w.buf, separator = append(w.buf, separator), ','
		if e.fields[i] != "" {
			e.writeField(w, i, values[i])
			continue
		}
		w.buf = append(w.buf, label(e.columns[i].Name)...)
		w.value(&e.columns[i].Type, values[i])
	}
	w.buf = append(w.buf, '}')
}
