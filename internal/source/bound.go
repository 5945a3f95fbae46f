package source

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/job"
	"trino2es/internal/source/statement"
	"trino2es/internal/sqltype"
)

// boundSQL converts x to the text in which the bounds of ranges are kept.
func boundSQL(x string, t sqltype.Type) string { return "CAST(" + wire(x, t, 0) + " AS varchar)" }

var typedTimestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ]([\d:.]+) ?(.*)$`)

// Bound reads what a user typed as a value of a column's type, by Trino's own rules.
func (r *Relation) Bound(ctx context.Context, column sqltype.Column, typed string) (bound *string, err error) {
	if column.Type.Kind == sqltype.Varchar {
		return &typed, nil
	}
	value := sqltype.Quote(typed)
	if parts := typedTimestamp.FindStringSubmatch(typed); parts != nil {
		zone := parts[3]
		if strings.EqualFold(zone, "Z") {
			zone = "UTC"
		}
		value = sqltype.Quote(strings.TrimSpace(parts[1] + " " + parts[2] + " " + zone))
		// A plain cast would drop the zone that was typed.
		if zone != "" && column.Type.Kind == sqltype.Timestamp {
			value = fmt.Sprintf("at_timezone(CAST(%s AS timestamp(12) with time zone), current_timezone())", value)
		}
	}
	cast := fmt.Sprintf("CAST(%s AS %s)", value, column.Type)
	err = r.client.query(ctx, "SELECT "+boundSQL(cast, column.Type), func(values []any) error {
		bound = text(values[0])
		return nil
	})
	if statement.Failed(err) && fault.IsPermanent(err) {
		return nil, job.Mistakef("page_by", "%q is not a value of %s, which has the type %s", typed, column.Name, column.Type)
	}
	return bound, err
}
