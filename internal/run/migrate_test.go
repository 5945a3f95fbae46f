package run

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"trino2es/internal/bucket"
	"trino2es/internal/job"
)

func TestAPlanOfTheReleaseKeepsItsMeaning(t *testing.T) {
	const cursorRun = `{"version":3,"job":{},"kind":"","target":"x-v1","target_uuid":"u","home":"x","before":{"rows":7},
		"scope":[{"column":"id","from":"5"}],"next_cursor":"9","witnessed":true,"intact":true,"formats":{"":{"at":"epoch_second"}},
		"compared":"cursor","compared_because":"the cursor was at 5","warnings":["w"],"most_pages":2}`
	request := Request{Kind: Sync, Job: job.Job{DeleteMissing: new(true), DeletedWhen: "gone"}}
	plan, err := ReadPlan([]byte(cursorRun), &request)
	require.NoError(t, err)
	require.Equal(t, Plan{
		Version:   PlanVersion,
		Request:   request,
		Index:     Index{Naming: Naming{Home: "x"}, Name: "x-v1", UUID: "u", Before: bucket.Fingerprint{Rows: 7}, Intact: true},
		Read:      Reading{Rows: CursorRows, Because: "the cursor was at 5", Scope: Scope{{Column: "id", From: new("5")}}},
		Write:     Writing{To: Live, TracksEffect: true, Encoding: Encoding{Formats: map[string]map[string]string{"": {"at": "epoch_second"}}}},
		Delete:    Deleting{Missing: DeleteMissing, Marked: true},
		Next:      NextPosition{Cursor: new("9")},
		MostPages: 2,
		Warnings:  []string{"w"},
	}, plan)

	text, err := json.Marshal(plan)
	require.NoError(t, err)
	var again Plan
	require.NoError(t, json.Unmarshal(text, &again))
	require.Equal(t, plan, again)
}

func TestAPlanOfAnotherVersionShowsIt(t *testing.T) {
	for text, version := range map[string]int{`{"version":2,"target":"x"}`: 2, `{"version":5,"read":"something new"}`: 5} {
		var plan Plan
		require.NoError(t, json.Unmarshal([]byte(text), &plan))
		require.Equal(t, version, plan.Version)
	}
}
