package embed

import (
	"cmp"
	"slices"
	"sync"
)

// The largest request, unless one text is longer. A token has at least a byte, so this is far within OpenAI's 2,048 inputs
// and 300,000 tokens, and a model on a processor answers it in time.
const (
	maxInputs = 64
	maxBytes  = 64 << 10
)

// limits remembers the sizes of request that a server has refused, though it took each of their texts.
// A refusal does not tell a limit on inputs from one on tokens, so a request is avoided only if it is large in both.
type limits struct {
	mu sync.Mutex
	// bytes[n], if not zero, is the most text to send in a request of more than n inputs.
	bytes [maxInputs]int
}

// tooLarge keeps later requests to half the size of this one.
func (l *limits) tooLarge(inputs []input) {
	bytes := 0
	for _, in := range inputs {
		bytes += len(in.text)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	half := len(inputs) / 2
	l.bytes[half] = min(cmp.Or(l.bytes[half], maxBytes), bytes/2)
}

// fitting returns how many of the first inputs go in one request: at least one, if there is any.
func (l *limits) fitting(inputs []input) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	inputs = inputs[:min(len(inputs), maxInputs)]
	bytes, allowed := 0, maxBytes
	for n, in := range inputs {
		bytes += len(in.text)
		allowed = min(allowed, cmp.Or(l.bytes[n], maxBytes))
		if n > 0 && bytes > allowed {
			return n
		}
	}
	return len(inputs)
}

// queue hands out a call's texts, a request at a time.
type queue struct {
	limits *limits

	mu      sync.Mutex
	waiting []input
}

// newQueue puts the shortest texts first. A model pads a request's texts to the longest, so it is fastest with like lengths.
func newQueue(inputs []input, l *limits) *queue {
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(len(a.text), len(b.text)) })
	return &queue{limits: l, waiting: inputs}
}

func (q *queue) next() []input {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := q.limits.fitting(q.waiting)
	inputs := q.waiting[:n]
	q.waiting = q.waiting[n:]
	return inputs
}
