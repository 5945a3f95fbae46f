package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func importFiles(t *testing.T, files map[string]string) (*Result, error) {
	return Import(writeFiles(t, files), Options{LookupEnv: environment})
}

func TestPastTheLimitOfConditionsOnRowsAJobIsADraft(t *testing.T) {
	var filters string
	for n := range 256 {
		filters += fmt.Sprintf("if [a] == %d { drop {} } ", n)
	}
	require.Empty(t, importText(t, oneFlow(everything, filters, byID), Options{}).Problems)
	o := importText(t, oneFlow(everything, filters+"if [b] { drop {} }", byID), Options{})
	require.Contains(t, fmt.Sprint(o.Problems), "the limit of 256")
}

func TestPipelinesYMLMayShareSettingsButNotRepeatThemWithoutEnd(t *testing.T) {
	flow := oneFlow(everything, "", byID)
	result, err := importFiles(t, map[string]string{
		"a.conf":        flow,
		"pipelines.yml": "- &first {pipeline.id: a, path.config: a.conf}\n- {<<: *first, pipeline.id: b}\n",
	})
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, []string{result.Jobs[0].Name, result.Jobs[1].Name})

	_, err = importFiles(t, map[string]string{
		"pipelines.yml": fmt.Sprintf("- a: &a %s\n  b: [%s]", strings.Repeat("x", 400_000), strings.Repeat("*a, ", 20_000)),
	})
	require.ErrorContains(t, err, "pipelines.yml:2:1: has more text than the limit of 1048576 bytes")
}

func TestAJobPastTheLimitsOfAJobFileIsADraft(t *testing.T) {
	result, err := importFiles(t, map[string]string{
		"a.conf": oneFlow(everything, "", byID+`template => "t.json"`),
		"t.json": `{"settings": {"words": [` + strings.Repeat("1,", 50_000) + `1]}}`,
	})
	require.NoError(t, err)
	require.True(t, result.Jobs[0].Draft)
	require.Contains(t, fmt.Sprint(result.Problems), "more values than the limit of 50000")
}
