package observe

import (
	"errors"
	"slices"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/source"
	"trino2es/internal/sqltype"
)

// searchField is the field by which all of a job's indices can find the documents with some values of a column.
type searchField struct {
	path string
	// mayHideValues means that an index may leave a value unindexed, so that it looks like NULL.
	mayHideValues bool
}

// observeFields finds the fields by which every one of some indices can select the documents of a scope.
func (o *Observer) observeFields(forms []index.Definition) {
	j, x := o.request.Job, &o.Facts.Index
	x.RangeFields = map[string]string{}
	o.fields = map[string]searchField{}
	o.query.Searchable = nil
	o.query.NotSearchable = whyNotSearchable(*x)
	o.query.Documents = x.Before.Rows

	for _, column := range o.Facts.Columns {
		isPageBy := strings.EqualFold(column.Name, j.PageBy)
		isCursor := j.Cursor != nil && strings.EqualFold(column.Name, j.Cursor.Column)
		path, fields := sharedField(forms, func(m document.Mapping) (string, document.Mapping) {
			return rangeField(o.Conn.Encoder, m, column)
		})
		if path != "" && (isPageBy || isCursor) {
			x.RangeFields[column.Name] = path
		}
		exact := exactTypes(j, column.Type)
		onlyByValue := path == "" && !isPageBy && (column.Type.Kind.IsInteger() || column.Type.Kind == sqltype.UUID)
		if onlyByValue {
			exact = []string{"keyword"}
			path, fields = sharedField(forms, func(m document.Mapping) (string, document.Mapping) {
				return fieldLike(m, o.Conn.Encoder.Field(column.Name), sqltype.Varchar)
			})
		}
		isInexact := func(field document.Mapping) bool {
			return !slices.Contains(exact, field.Type()) || field["null_value"] != nil
		}
		if path == "" || slices.ContainsFunc(fields, isInexact) || o.query.NotSearchable != nil {
			continue
		}
		o.fields[column.Name] = searchField{path: path, mayHideValues: mayHideValues(forms, path, fields)}
		// Tables are mostly laid out by time.
		prunes := isPageBy || (j.PageBy == "" && column.Type.Kind.IsTemporal())
		o.query.Searchable = append(o.query.Searchable, source.Searchable{Column: column, OnlyByValue: onlyByValue, Prunes: prunes})
	}
	if len(o.query.Searchable) == 0 && o.query.NotSearchable == nil {
		o.query.NotSearchable = errors.New("the index keeps none of the query's columns exactly, as a long, a date or a keyword")
	}
}

// whyNotSearchable says why no field of an index is sure to hold its column's values, or returns nil.
func whyNotSearchable(x run.Index) error {
	switch {
	case x.Piped:
		return errors.New("an ingest pipeline may change the fields by which documents would be found")
	case x.Sharing != nil && len(x.Sharing.Partners) > 1:
		return errors.New("another job merges into the same documents")
	}
	return nil
}

// sharedField returns the path of the field that find gives in each of some indices, and its mapping in each. The path is
// empty unless they all have the same.
func sharedField(
	forms []index.Definition, find func(document.Mapping) (string, document.Mapping),
) (path string, fields []document.Mapping) {
	for i, form := range forms {
		own, field := find(form.Mapping)
		if own == "" || (i > 0 && own != path) {
			return "", nil
		}
		path = own
		fields = append(fields, field)
	}
	return path, fields
}

func mayHideValues(forms []index.Definition, path string, fields []document.Mapping) bool {
	for i, field := range fields {
		isLenient := field["ignore_malformed"] != nil || forms[i].Settings.Text("index.mapping.ignore_malformed") == "true"
		if isLenient || field["ignore_above"] != nil || forms[i].Mapping.MayBeMappedLate(path) {
			return true
		}
	}
	return false
}

// exactTypes returns the types of field that keep every value of a column as it is. A run that reads only some rows
// needs the index to divide documents exactly as Trino divides rows: one on the wrong side would be deleted as having no
// row, or be skipped.
func exactTypes(j job.Job, t sqltype.Type) []string {
	switch {
	case t.Kind == sqltype.Varchar:
		return []string{"keyword"}
	case t.Kind == sqltype.Timestamp && j.Logstash != nil: // its zone may be another than the job's
		return nil
	case t.Kind.IsTemporal():
		return []string{"date", "date_nanos"}
	case t.Kind == sqltype.Decimal && t.Precision <= 15:
		return []string{"double"}
	case t.Kind == sqltype.Decimal:
		return nil
	case t.Kind == sqltype.TinyInt:
		return []string{"long", "integer", "byte"}
	case t.Kind == sqltype.SmallInt:
		return []string{"long", "integer", "short"}
	case t.Kind == sqltype.Integer:
		return []string{"long", "integer"}
	}
	return []string{"long"}
}

// rangeField returns the field that orders documents as a column does rows, or "".
func rangeField(encoder *document.Encoder, mapping document.Mapping, column sqltype.Column) (path string, field document.Mapping) {
	kind := column.Type.Kind
	isOrdered := kind.IsInteger() || kind.IsTemporal() || kind == sqltype.Decimal || kind == sqltype.Varchar
	if !isOrdered || !encoder.KeepsSeconds(column.Name) {
		return "", nil
	}
	return fieldLike(mapping, encoder.Field(column.Name), kind)
}

// fieldLike returns the field at a path, or its keyword, if that is searched as values of some kind are.
func fieldLike(mapping document.Mapping, path string, kind sqltype.Kind) (string, document.Mapping) {
	actual := mapping.Find(path)
	keyword := document.Mapping{"properties": actual["fields"]}.Find("keyword")
	switch {
	case !mapping.SearchesOwnValue(path):
	case ordersLike(actual, kind):
		return path, actual
	case ordersLike(keyword, kind) && mapping.SearchesOwnValue(path+".keyword"): // as dynamic mapping makes for text
		return path + ".keyword", keyword
	}
	return "", nil
}

func ordersLike(field document.Mapping, kind sqltype.Kind) bool {
	types := []string{"byte", "short", "integer", "long", "float", "double", "scaled_float"}
	switch {
	case kind == sqltype.Varchar:
		types = []string{"keyword"}
	case kind.IsTemporal():
		types = []string{"date", "date_nanos"}
	}
	isIndexed := field["index"] != false && field["index"] != "false"
	return slices.Contains(types, field.Type()) && isIndexed && field["normalizer"] == nil
}
