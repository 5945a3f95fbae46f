package connect

import (
	"trino2es/internal/document"
	"trino2es/internal/rejects"
	"trino2es/internal/source"
)

// Encode appends a row's document to buf. That of a row which fails an expectation has a Refusal, and nothing to embed.
func Encode(encoder *document.Encoder, buf []byte, row source.Row) ([]byte, document.Document, error) {
	buf, doc, err := encoder.Append(buf, row.Key, row.Hash, row.Values)
	if row.Unmet != "" {
		doc.Refusal = rejects.UnmetReason(row.Unmet)
		doc.Texts = nil
	}
	return buf, doc, err
}
