package logstash

import (
	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/sqltype"
)

// Style returns the ids and the shape that a job takes over from Logstash, if any. secret is the
// key of the fingerprint's HMAC. Its errors are *job.Mistake.
func Style(j job.Job, columns []sqltype.Column, secret string) (style document.Style, err error) {
	style.Secret = secret
	if j.ID != nil && j.ID.Logstash != nil {
		if style.IDs, err = NewIDs(j, columns, secret); err != nil {
			return style, err
		}
	}
	if j.Logstash != nil {
		style.Shape, err = NewShape(j, columns)
	}
	return style, err
}
