package observe

import (
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/document"
	"trino2es/internal/job"
	"trino2es/internal/run"
	"trino2es/internal/sqltype"
)

func TestRangesNeedADateFormatThatKeepsSeconds(t *testing.T) {
	plan := run.Plan{Columns: []sqltype.Column{{Name: "at", Type: sqltype.Type{Kind: sqltype.Timestamp, Precision: 3}}}}
	plan.Job = job.Job{Key: job.Names{"at"}, PageBy: "at"}
	for format, fine := range map[string]bool{"yyyy-MM-dd HH:mm:ss": true, "epoch_second": true, "yyyy-MM-dd HH:mm": false, "date": false} {
		encoder, err := document.NewEncoder(plan.Job, plan.Columns, document.Style{})
		require.NoError(t, err)
		mapping := document.Object(map[string]document.Mapping{"at": {"type": "date", "format": format}})
		formats, _ := encoder.FormatsFor(mapping)
		encoder.UseFormats(document.IndexFormats{"": formats})
		path, _ := rangeField(encoder, mapping, plan.Columns[0])
		require.Equal(t, fine, path != "", format)
	}
}
