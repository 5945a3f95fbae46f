package logstash

import (
	"slices"

	"trino2es/internal/job"
)

// Match says how well the ids of some rows fit the documents that Logstash wrote.
type Match struct {
	// Sampled counts the rows' distinct ids, and Found those of them that Logstash's documents have.
	Sampled, Found int64
	// Change is the setting that would find the most, and Best how many that is. It is empty if none does better.
	Change string
	Best   int64
}

// Match tries the ids and their alternatives. count says how many of some ids are on Logstash's documents.
func (ids *IDs) Match(rows [][]any, count func(ids []string) (int64, error)) (m Match, err error) {
	own := ids.Of(rows)
	m.Sampled = int64(len(own))
	if m.Found, err = count(own); err != nil {
		return m, err
	}
	// The margin keeps out the few ids that match by chance.
	toBeat := m.Found + m.Sampled/10
	for _, other := range ids.Alternatives() {
		theirs := other.Of(rows)
		if toBeat >= m.Sampled || slices.Equal(theirs, own) {
			continue
		}
		n, err := count(theirs)
		if err != nil {
			return m, err
		}
		if n > toBeat {
			toBeat = n
			m.Best = n
			m.Change = other.Change
		}
	}
	return m, nil
}

// CheckInherited returns a mistake if Logstash's documents show that it made its ids under other settings.
// Rows that are merely absent are no mistake, as they may be new.
func (ids *IDs) CheckInherited(rows [][]any, count func(ids []string) (int64, error)) error {
	m, err := ids.Match(rows, count)
	isMismatch := m.Best*2 > m.Sampled && m.Found*2 < m.Sampled
	if err != nil || !isMismatch {
		return err
	}
	return job.Mistakef("id.logstash", "the ids do not match Logstash's, so rows would get second documents: "+
		"%d of %d sampled ids are on its documents, but %d would be with `%s`; "+
		"set that, or take new ids with `trino2es backfill --rebuild`", m.Found, m.Sampled, m.Best, m.Change)
}

// Of returns the distinct ids of the rows that have one.
func (ids *IDs) Of(rows [][]any) []string {
	texts := []string{}
	for _, values := range rows {
		if id, err := ids.Append(nil, values); err == nil {
			texts = append(texts, string(id))
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
