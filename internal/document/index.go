package document

import (
	"fmt"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// namingKinds are the types, besides the integers, whose values can be part of an index's name.
var namingKinds = []sqltype.Kind{sqltype.Varchar, sqltype.Char, sqltype.Date, sqltype.Boolean, sqltype.Decimal, sqltype.UUID}

// IndexNames gives each row the name of its index, by the job's pattern.
type IndexNames struct {
	pattern string
	texts   []string
	columns []sqltype.Column
	// at holds the positions in a row of the pattern's columns.
	at []int
}

// NewIndexNames checks a job's pattern against its query's columns. Its errors are *job.Mistake.
func NewIndexNames(j job.Job, columns []sqltype.Column) (*IndexNames, error) {
	pattern, err := j.IndexPattern()
	if err != nil {
		return nil, err
	}
	n := &IndexNames{pattern: j.Index, texts: pattern.Texts, columns: columns}
	for _, name := range pattern.Columns {
		i, err := FindColumn(columns, "index", name)
		if err != nil {
			return nil, err
		}
		if t := columns[i].Type; !t.Kind.IsInteger() && !slices.Contains(namingKinds, t.Kind) {
			return nil, job.Mistakef("index", "%s has the type %s, which cannot be part of a name; "+
				"select it as text, as with date_format(x, '%%Y-%%m') AS month", columns[i].Name, t)
		}
		n.at = append(n.at, i)
	}
	return n, nil
}

// Columns returns the positions of the columns that the names are made of. n is nil for a job with one index.
func (n *IndexNames) Columns() []int {
	if n == nil {
		return nil
	}
	return n.at
}

// Of returns the name of a row's index. It is empty if the job has one index, or the row can have none.
func (n *IndexNames) Of(values []any) string {
	name, _ := n.append(nil, values)
	return string(name)
}

// append writes the name of a row's index, or else says why it has none. A value is never altered
// to fit, as two tenants could then end in one index.
func (n *IndexNames) append(dst []byte, values []any) (_ []byte, refusal string) {
	if n == nil {
		return dst, ""
	}
	w := writer{buf: append(dst, n.texts[0]...)}
	for part, i := range n.at {
		if values[i] == nil || values[i] == "" {
			return dst, fmt.Sprintf("%s is NULL or empty, so the row has no index; "+
				"give it a value in the query, as with coalesce", n.columns[i].Name)
		}
		w.text(&n.columns[i].Type, values[i])
		w.buf = append(w.buf, n.texts[part+1]...)
	}
	name := string(w.buf[len(dst):])
	if fault := job.IndexNameFault(name, job.MaxFilledBytes); fault != "" {
		return dst, "the name of its index " + fault
	}
	if n.texts[0] == "" && strings.HasPrefix(name, ".") {
		return dst, fmt.Sprintf("the name of its index %q begins with a dot, as those of the cluster's own indices do", name)
	}
	return w.buf, ""
}

func (n *IndexNames) salt() string {
	if n == nil {
		return ""
	}
	return n.pattern
}
