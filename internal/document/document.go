package document

import (
	"cmp"
	"slices"
	"time"
)

// Document is one encoded row. Its bytes lie in the buffer that it was appended to.
type Document struct {
	Stamp
	ID []byte
	// KeyID tells keys apart whatever the ids are, and KeyJSON shows the key to people.
	KeyID, KeyJSON []byte
	Routing        []byte
	// Index is empty unless the job has an index for each value.
	Index []byte
	Body  []byte
	// Omitted are the job's fields that Body leaves out: they are NULL and the index refuses null, or they have no text to embed.
	Omitted []string
	// Texts are those that need vectors. Body has none of those; see Encoder.WithVectors.
	Texts []Text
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

	w.buf = e.IDs.appendKeyID(w.buf, values)
	d.KeyID = cut()
	d.ID = d.KeyID
	if e.IDs.AreCustom() {
		var err error
		if w.buf, err = e.IDs.Append(w.buf, values); err != nil {
			d.Refusal = err.Error()
		}
		d.ID = cut()
	}
	var indexRefusal string
	w.buf, indexRefusal = e.Indices.append(w.buf, values)
	d.Index = cut()
	d.Refusal = cmp.Or(d.Refusal, indexRefusal)
	w.indexDates = e.datesByIndex.of(d.Index)
	e.writeKey(&w, values)
	d.KeyJSON = cut()
	e.writeRouting(&w, values)
	d.Routing = cut()

	w.nonFinite = 0
	w.buf = append(w.buf, '{')
	for i, value := range values {
		switch {
		case e.fields[i] == "":
		case value == nil && w.indexDates.noNull[e.fields[i]]:
			d.Omitted = append(d.Omitted, e.fields[i])
		default:
			e.writeField(&w, i, value)
			w.buf = append(w.buf, ',')
		}
	}
	if e.style.Shape != nil {
		w.buf = e.style.Shape.AppendAdded(w.buf, d.ID, time.Now())
	}
	d.NonFinite = w.nonFinite
	e.addTexts(&d, values)
	tokens, err := e.Lookups.write(&w, values, &d)
	if err != nil {
		return buf, d, err
	}
	signer := ""
	if e.Signed {
		signer = e.job.Name
	}
	w.buf = append(appendStamp(w.buf, d.Stamp, tokens, signer), '}')
	d.Body = cut()
	return w.buf, d, nil
}

// Address returns a row's id and routing value. A row that can have no id gets one that no document has.
func (e *Encoder) Address(values []any) (id, routing string) {
	idBytes, _ := e.IDs.Append(nil, values)
	w := writer{zone: e.zone}
	e.writeRouting(&w, values)
	return string(idBytes), string(w.buf)
}

// RoutingIsKey reports whether documents are routed by a column of the key.
func (e *Encoder) RoutingIsKey() bool { return slices.Contains(e.IDs.key, e.routing) }

// AddressFollowsKey reports whether a row's key is enough to give its Address and its index.
func (e *Encoder) AddressFollowsKey() bool {
	outsideKey := func(i int) bool { return i >= 0 && !slices.Contains(e.IDs.key, i) }
	return e.IDs.FollowKey() && !outsideKey(e.routing) && !slices.ContainsFunc(e.Indices.Columns(), outsideKey)
}

func (e *Encoder) writeRouting(w *writer, values []any) {
	if e.routing >= 0 && values[e.routing] != nil {
		w.text(&e.columns[e.routing].Type, values[e.routing])
	}
}

func (e *Encoder) writeField(w *writer, i int, value any) {
	w.buf = append(w.buf, e.labels[i]...)
	start := len(w.buf)
	e.writeValue(w, i, value)
	if slices.Contains(w.indexDates.columns, i) {
		w.buf = w.indexDates.appendFormatted(w.buf[:start], e.fields[i], slices.Clone(w.buf[start:]))
	}
}

func (e *Encoder) writeValue(w *writer, i int, value any) {
	if e.style.Shape != nil {
		if out, handled := e.style.Shape.AppendValue(w.buf, i, value); handled {
			w.buf = out
			return
		}
	}
	w.value(&e.columns[i].Type, value)
}

func (e *Encoder) writeKey(w *writer, values []any) {
	separator := byte('{')
	for _, i := range e.IDs.key {
		w.buf = append(w.buf, separator)
		separator = ','
		if e.fields[i] != "" {
			e.writeField(w, i, values[i])
			continue
		}
		w.buf = append(w.buf, label(e.columns[i].Name)...)
		w.value(&e.columns[i].Type, values[i])
	}
	w.buf = append(w.buf, '}')
}
