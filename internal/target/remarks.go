package target

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// remarks gathers what is said of a set's members, and says each thing once. It is safe for concurrent use.
type remarks struct {
	// pattern takes the place of a member's name, so that the same remark about many is one.
	pattern string

	mu     sync.Mutex
	ofSole []string
	ofMany []string
}

func (r *remarks) add(member string, texts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if member == soleMember {
		r.ofSole = append(r.ofSole, texts...)
		return
	}
	for _, text := range texts {
		words := strings.Split(text, " ")
		for i, word := range words {
			if word == member {
				words[i] = r.pattern
			}
		}
		r.ofMany = append(r.ofMany, strings.Join(words, " "))
	}
}

func (r *remarks) list() []string {
	distinct := slices.Compact(slices.Sorted(slices.Values(r.ofMany)))
	return slices.Concat(r.ofSole, shortened(distinct))
}

// memberLosses gathers what a rebuild would lose with each member. It is safe for concurrent use.
type memberLosses struct {
	mu     sync.Mutex
	ofSole []string
	ofMany []string
	// plain counts the members that are plain indices.
	plain int
}

func (l *memberLosses) add(member string, losses []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, loss := range losses {
		switch {
		case member == soleMember:
			l.ofSole = append(l.ofSole, loss)
		case loss == plainLoss(member):
			l.plain++
		default:
			l.ofMany = append(l.ofMany, member+": "+loss)
		}
	}
}

func (l *memberLosses) list() []string {
	losses := slices.Concat(l.ofSole, shortened(slices.Sorted(slices.Values(l.ofMany))))
	if l.plain > 0 {
		losses = append(losses, fmt.Sprintf("plain indices that are deleted to give their names to aliases, "+
			"and kept as clones if the server makes those: %d", l.plain))
	}
	return losses
}
