package metrics

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"trino2es/internal/run"
)

func TestOnlyAJobThatEmbedsHasACountOfTexts(t *testing.T) {
	m := New()
	m.Rows("plain", run.Counts{Written: 5})
	m.Rows("products", run.Counts{Embedded: 3})
	m.Rows("products", run.Counts{Embedded: 4})
	require.EqualValues(t, 7, testutil.ToFloat64(m.embedded))
}
