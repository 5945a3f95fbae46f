package apply

import (
	"context"
	"sync"

	"trino2es/internal/document"
	"trino2es/internal/embed"
)

// maxRecent is how many texts a page remembers.
const maxRecent = 1024

// answer is what a model says of one text. The batch that first met the text asks, and any other waits for it.
type answer struct {
	embed.Result
	text  string
	given chan struct{}
}

func (a *answer) give(result embed.Result) {
	a.Result = result
	a.text = ""
	close(a.given)
}

func (a *answer) wait(ctx context.Context) error {
	select {
	case <-a.given:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// recentTexts lets a page's batches share the answers to its latest texts. It is safe for concurrent use.
type recentTexts struct {
	mu      sync.Mutex
	answers map[document.Digest]*answer
	// order has their digests, the oldest first.
	order []document.Digest
}

// answerTo returns the answer to a text. If that is new, the caller must give it.
func (r *recentTexts) answerTo(text document.Text) (a *answer, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.answers[text.Digest]; known != nil {
		return known, false
	}
	if r.answers == nil {
		r.answers = map[document.Digest]*answer{}
	}
	if len(r.order) == maxRecent {
		delete(r.answers, r.order[0])
		r.order = r.order[1:]
	}
	a = &answer{text: text.Text, given: make(chan struct{})}
	r.answers[text.Digest] = a
	r.order = append(r.order, text.Digest)
	return a, true
}
