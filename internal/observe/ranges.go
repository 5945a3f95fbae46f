package observe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

// observeRanges finds the fields by which every one of the job's indices can select the documents of a range.
func (o *Observer) observeRanges() {
	j, x, encoder := o.request.Job, &o.Facts.Index, o.Conn.Encoder
	forms := o.Layout.Forms()
	var columns []sqltype.Column
	if j.PageBy != "" {
		columns = append(columns, o.Conn.Column(j.PageBy))
	}
	if j.Cursor != nil {
		columns = append(columns, o.Conn.Column(j.Cursor.Column))
	}
	x.RangeFields = map[string]string{}
	for _, column := range columns {
		var paths []string
		for _, form := range forms {
			path, _ := rangeField(encoder, form.Mapping, column)
			paths = append(paths, path)
		}
		if paths = slices.Compact(paths); len(paths) == 1 && paths[0] != "" {
			x.RangeFields[column.Name] = paths[0]
		}
	}

	o.query.NoRanges = nil
	if j.PageBy == "" {
		o.query.NoRanges = errNoPageBy
		return
	}
	pageBy := o.Conn.Column(j.PageBy)
	for _, form := range forms {
		o.query.NoRanges = cmp.Or(o.query.NoRanges, NoRanges(j, o.Facts.Columns, *x, encoder, form.Mapping))
		_, field := rangeField(encoder, form.Mapping, pageBy)
		isLenient := field["ignore_malformed"] != nil || form.Settings.Text("index.mapping.ignore_malformed") == "true"
		o.mayHideValues = o.mayHideValues || isLenient || field["ignore_above"] != nil
	}
	if o.query.NoRanges == nil && x.RangeFields[pageBy.Name] == "" {
		o.query.NoRanges = errUnsearchable(j.PageBy)
	}
}

var errNoPageBy = errors.New("the job has no page_by")

func errUnsearchable(pageBy string) error {
	return fmt.Errorf("the index cannot search %s by range", pageBy)
}

// NoRanges returns why a job's runs cannot be narrowed to ranges of page_by in an index with some mapping, or nil.
// Narrowing needs the index to divide documents into ranges exactly as Trino divides rows: a document in the wrong
// range would be deleted as having no row, or be skipped.
func NoRanges(j job.Job, columns []sqltype.Column, x run.Index, encoder *document.Encoder, mapping document.Mapping) error {
	if j.PageBy == "" {
		return errNoPageBy
	}
	pageBy := columns[sqltype.Find(columns, j.PageBy)]
	_, field := rangeField(encoder, mapping, pageBy)
	switch {
	case !encoder.KeepsSeconds(pageBy.Name):
		return fmt.Errorf("the date format of %s in the index is too coarse to part its values", pageBy.Name)
	case field == nil:
		return errUnsearchable(pageBy.Name)
	case !slices.Contains(exactTypes(j, pageBy.Type), field.Type()) || field["null_value"] != nil:
		return fmt.Errorf("the index, which maps %s as %s, may not keep its values exactly", pageBy.Name, field.Type())
	case x.Piped:
		return fmt.Errorf("an ingest pipeline may change %s", pageBy.Name)
	case x.Sharing != nil && len(x.Sharing.Partners) > 1:
		return errors.New("another job merges into the same documents")
	}
	return nil
}

// exactTypes returns the types of field that keep every value of a column as it is.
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

// rangeField returns the field that orders documents as a column does rows, or nil.
func rangeField(encoder *document.Encoder, mapping document.Mapping, column sqltype.Column) (path string, field document.Mapping) {
	path = encoder.Field(column.Name)
	actual := mapping.Find(path)
	keyword := document.Mapping{"properties": actual["fields"]}.Find("keyword")
	switch {
	case !encoder.KeepsSeconds(column.Name):
	case ordersLike(actual, column.Type.Kind):
		return path, actual
	case ordersLike(keyword, column.Type.Kind): // as dynamic mapping makes for text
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
	return slices.Contains(types, field.Type()) && field["index"] != false && field["normalizer"] == nil
}
