package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"trino2es/internal/connect"
	"trino2es/internal/document"
)

// keyIDLength is that of a Document.KeyID: 16 bytes in base64.
const keyIDLength = 22

// recentKeys are the keys that have the last row's key hash.
type recentKeys struct {
	hash int32
	// rows counts those with that hash.
	rows int
	keys []recentKey
}

type recentKey struct {
	id [keyIDLength]byte
	// newest is the cursor's value in the key's first row, which has the highest.
	newest any
}

// meet takes in the next row, with its value of the cursor's column if that orders a key's rows. It reports whether the key
// came before, and if so whether with a higher value.
func (k *recentKeys) meet(doc *document.Document, cursor any) (repeated, older bool) {
	if doc.Key != k.hash {
		*k = recentKeys{hash: doc.Key, keys: k.keys[:0]}
	}
	k.rows++
	id := [keyIDLength]byte(doc.KeyID)
	for _, key := range k.keys {
		if key.id == id {
			return true, key.newest != cursor
		}
	}
	k.keys = append(k.keys, recentKey{id, cursor})
	return false, false
}

// lose rejects a row because another of its key counts. One that fails an expectation keeps that as its reason.
func (r *row) lose() {
	r.duplicate = true
	if !r.unmet {
		r.Refusal = fmt.Sprintf("duplicate key %s: another row has it and is kept; latest_by can pick one", r.KeyJSON)
	}
}

// pickAmongRivals leaves one row of each key in a batch, and rejects the others.
func pickAmongRivals(ctx context.Context, picker *connect.Picker, b *batch) error {
	if !b.hasRivals {
		return nil
	}
	byKey := map[string]*connect.Rivals{}
	var all []*connect.Rivals
	for i := range b.rows {
		r := &b.rows[i]
		if r.duplicate {
			continue
		}
		if byKey[string(r.KeyID)] == nil {
			all = append(all, &connect.Rivals{})
			byKey[string(r.KeyID)] = all[len(all)-1]
		}
		rivals := byKey[string(r.KeyID)]
		rivals.Rows = append(rivals.Rows, &r.Document)
	}
	if err := picker.Pick(ctx, all); err != nil {
		return cmp.Or(context.Cause(ctx), err) // a pause is no failure
	}
	for i := range b.rows {
		r := &b.rows[i]
		if !r.duplicate && byKey[string(r.KeyID)].Kept != &r.Document {
			r.lose()
		}
	}
	return nil
}

// carryOver moves the rows that count so far for the last key hash into the next batch, where more of their rivals follow.
func (b *batch) carryOver(next *batch) {
	isOpen := func(r row) bool { return r.Key == b.lastKey && !r.duplicate }
	for _, r := range b.rows {
		if isOpen(r) {
			next.rows = append(next.rows, r)
			next.texts += len(r.Texts)
		}
	}
	b.rows = slices.DeleteFunc(b.rows, isOpen)
	b.buf = nil // their bytes are in it, so no later batch may reuse it
}
