package index

import (
	"encoding/json/jsontext"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
)

// The fields of a document's stamp.
const (
	keyField     = document.StampField + ".key"
	highField    = document.StampField + ".high"
	lowField     = document.StampField + ".low"
	lookupsField = document.StampField + ".lookups"
	usesField    = document.StampField + ".uses"
	jobField     = document.StampField + ".job"
)

// object is JSON on its way to the server.
type object = map[string]any

// Query selects documents.
type Query object

// All matches what every query matches.
func All(queries ...Query) Query {
	if len(queries) == 0 {
		return Query{"match_all": object{}}
	}
	return Query{"bool": object{"filter": queries}}
}

// Any matches what at least one query matches.
func Any(queries ...Query) Query {
	return Query{"bool": object{"should": queries, "minimum_should_match": 1}}
}

// Not matches what q does not.
func Not(q Query) Query { return Query{"bool": object{"must_not": q}} }

// Has matches documents with a value in a field.
func Has(field string) Query { return Query{"exists": object{"field": field}} }

// In matches documents whose field has one of the values.
func In[T string | int32](field string, values ...T) Query {
	return Query{"terms": object{field: values}}
}

// Among is In for values that are JSON already.
func Among(field string, values []jsontext.Value) Query { return Query{"terms": object{field: values}} }

// Between matches values from from up to, but not including, to. Nil is no bound.
func Between(field string, from, to jsontext.Value, dates bool) Query {
	if from == nil && to == nil {
		return Has(field)
	}
	bounds := object{}
	if from != nil {
		bounds["gte"] = from
	}
	if to != nil {
		bounds["lt"] = to
	}
	if dates {
		bounds["format"] = "strict_date_optional_time" // an adopted index may have another
	}
	return Query{"range": object{field: bounds}}
}

// Ours matches the documents that trino2es wrote.
func Ours() Query { return Has(keyField) }

// Foreign matches the documents that trino2es did not write.
func Foreign() Query { return Not(Ours()) }

// Routed matches the documents that were written with a routing value.
func Routed() Query { return Has("_routing") }

// WithIDs matches documents by their ids, under any routing.
func WithIDs(ids []string) Query { return In("_id", ids...) }

// WithKeys matches our documents that have one of the key hashes.
func WithKeys(keys []int32) Query { return In(keyField, keys...) }

// WrittenBy matches the documents that name one of the jobs.
func WrittenBy(jobs []string) Query { return In(jobField, jobs...) }

// InSpan matches our documents by their key hash.
func InSpan(span bucket.Span) Query {
	return Query{"range": object{keyField: object{"gte": span.First, "lte": span.Last}}}
}

// Uses matches the documents that hold any of the lookup tokens.
func Uses(tokens []string) Query { return In(usesField, tokens...) }
