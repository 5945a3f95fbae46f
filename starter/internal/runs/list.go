package runs

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"trino2es/workflows"
)

// MaxPageSize is the most that Temporal lists at a time. By default it lists ten times a second
// for a whole namespace, so a request should ask about many jobs at once.
const MaxPageSize = 1000

// ScheduledBy is the search attribute in which Temporal names the schedule that started a run.
const ScheduledBy = "TemporalScheduledById"

// Literal quotes text for a query of Temporal's visibility store.
func Literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// Literals writes a list for IN.
func Literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Literal(text)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// Page is some of the runs that match a query.
type Page struct {
	Runs []*Execution
	Last bool
}

// Pages yields the runs that match a query: those under way, and then the others by their end, the latest first.
// The first page has the given size, and the rest the greatest.
func (r *Runs) Pages(ctx context.Context, query string, size int) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(min(size, MaxPageSize))}
		for {
			listed, err := r.Client.ListWorkflow(ctx, request)
			if err != nil {
				yield(Page{}, fmt.Errorf("Temporal did not list its workflows: %w", err))
				return
			}
			page := Page{Last: len(listed.GetNextPageToken()) == 0}
			for _, info := range listed.GetExecutions() {
				page.Runs = append(page.Runs, ExecutionOf(info))
			}
			if !yield(page, nil) || page.Last {
				return
			}
			request.NextPageToken = listed.GetNextPageToken()
			request.PageSize = MaxPageSize
		}
	}
}

// list yields a job's runs that match a query, the newest first.
func (r *Runs) list(ctx context.Context, name, query string) iter.Seq2[*Execution, error] {
	return func(yield func(*Execution, error) bool) {
		for page, err := range r.Pages(ctx, query+" AND ExecutionStatus != 'ContinuedAsNew'", 100) {
			if err != nil {
				yield(nil, err)
			}
			for _, e := range page.Runs {
				if e.Job == name && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// Writers yields runs of the jobs that have written an index, on a task queue or with "" on any.
// Once it has read that many pages it skips the indices seen so far, so as not to page through days of frequent runs.
func (r *Runs) Writers(ctx context.Context, taskQueue string, pages int) iter.Seq2[*Execution, error] {
	writers := "WorkflowId STARTS_WITH " + Literal(workflows.WriterPrefix) + " AND ExecutionStatus != 'ContinuedAsNew'"
	if taskQueue != "" {
		writers += " AND TaskQueue = " + Literal(taskQueue)
	}
	return func(yield func(*Execution, error) bool) {
		seen := map[string]bool{}
		for query := writers; ; query = writers + " AND WorkflowId NOT IN " + Literals(slices.Sorted(maps.Keys(seen))) {
			before := len(seen)
			for page, err := range r.Pages(ctx, query, MaxPageSize) {
				if err != nil {
					yield(nil, err)
					return
				}
				for _, e := range page.Runs {
					if e.Kind == workflows.HoldKind { // a Hold does not say which job owns the index
						continue
					}
					seen[e.WorkflowID] = true
					if e.Job != "" && !yield(e, nil) {
						return
					}
				}
				if page.Last {
					return
				}
				pages--
				if pages <= 0 && len(seen) > before {
					break
				}
			}
		}
	}
}

func text(data []byte) (value string) {
	_ = json.Unmarshal(data, &value) // what is absent, or is no text, is empty
	return value
}
