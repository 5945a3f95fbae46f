package job

import (
	"cmp"
	"errors"
	"strings"

	"trino2es/internal/tree"
)

const (
	// maxJSONBytes is the largest argument that Temporal takes by default.
	maxJSONBytes = 2 << 20
	// maxEntries is also the most columns that a query may have.
	maxEntries = 1000
	// maxKeyColumns follows from the key's hash: Trino's concat takes 127 arguments, and a column is two.
	maxKeyColumns = 63
	// maxMistakes is how many are reported for one file.
	maxMistakes = 100
	// maxMessageBytes keeps a mistake readable when it quotes a huge value.
	maxMessageBytes = 2000
)

// checkSizes bounds the lists whose entries are later compared with each other, or with every column.
func (j Job) checkSizes() error {
	err := cmp.Or(
		checkNames("key", j.Key, maxKeyColumns),
		checkEntries("lookups", len(j.Lookups), maxEntries),
		checkEntries("embeddings", len(j.Embeddings), maxEmbeddings))
	if j.ID != nil && j.ID.Logstash != nil {
		id := j.ID.Logstash
		err = cmp.Or(err,
			checkNames("id.logstash.source", id.Source, maxEntries),
			checkEntries("id.logstash.columns", len(id.Columns), maxEntries),
			checkEntries("id.logstash.add_field", len(id.AddField), maxEntries))
	}
	if shape := j.Logstash; shape != nil {
		err = cmp.Or(err,
			checkNames("logstash.remove_field", shape.RemoveField, maxEntries),
			checkNames("logstash.json", shape.JSON, maxEntries),
			checkEntries("logstash.rename", len(shape.Rename), maxEntries))
	}
	return err
}

func checkEntries(field string, entries, most int) error {
	if entries > most {
		return Mistakef(field, "has %d entries; the limit is %d", entries, most)
	}
	return nil
}

func checkNames(field string, names Names, most int) error {
	for _, name := range names {
		if len(name) > tree.MaxNameBytes {
			return Mistakef(field, "has a name of %d bytes; the limit is %d", len(name), tree.MaxNameBytes)
		}
	}
	return checkEntries(field, len(names), most)
}

// shorten makes a long *Mistake short.
func shorten(err error) error {
	if mistake, ok := errors.AsType[*Mistake](err); ok {
		return new(mistake.short())
	}
	return err
}

// short cuts the middle out of a long message, as the advice is at its end.
func (m *Mistake) short() Mistake {
	const kept = 200
	short := *m
	if len(m.Message) > maxMessageBytes {
		short.Message = strings.ToValidUTF8(m.Message[:kept]+"..."+m.Message[len(m.Message)-kept:], "")
	}
	return short
}
