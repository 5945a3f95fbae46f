package target

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"trino2es/internal/document"
	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/run"
)

// Swap is what decides whether a filled generation may take the live index's place.
type Swap struct {
	// Documents is how many the generation has.
	Documents int64
	// Rejected are the key hashes of the rows that it did not take.
	Rejected []int32
	// Request has what the user allowed.
	Request run.Request
}

// Serve moves the names and aliases of the live indices to a filled generation, in one step. It returns what people
// should know.
func (s *Set) Serve(ctx context.Context, next *Index, swap Swap) (warnings []string, err error) {
	live, err := s.find(ctx, s.Job.Index)
	if err != nil {
		return nil, err
	}
	if live != nil && live.Name == next.Name { // an earlier try has made the swap
		err = finishSwap(ctx, next, next.Record.Previous)
	} else {
		err = s.replace(ctx, live, next, swap)
	}
	if err != nil {
		return nil, err
	}
	switch previous := next.Record.Previous; {
	case previous == "":
	case s.split:
		warnings = append(warnings, fmt.Sprintf("%s now stands for new indices; the old ones that are kept are hidden, "+
			"until you delete them: GET %s/_alias lists them", s.name, MembersAlias(previous)))
	default:
		warnings = append(warnings,
			fmt.Sprintf("%s now stands for %s; %s is kept, hidden, until you delete it", s.Job.Index, next.Name, previous))
	}
	next.Record.Building = ""
	return warnings, next.Save(ctx)
}

// replace swaps a generation in for the live home, which may be nil.
func (s *Set) replace(ctx context.Context, live, next *Index, swap Swap) error {
	if err := s.checkSwap(ctx, live, next, swap); err != nil {
		return err
	}
	var mu sync.Mutex
	var moves []*move
	if s.split {
		moves = append(moves, &move{name: s.Job.Index, from: live, to: next})
	}
	err := s.eachPair(ctx, next, live, func(ctx context.Context, p pair) error {
		if err := p.next.RestoreSettings(ctx); err != nil {
			return err
		}
		if p.live != nil {
			if err := p.catchUp(ctx, p.next, p.live); err != nil {
				return err
			}
			p.live.forgetFields()
		}
		p.next.forgetFields()
		mu.Lock()
		defer mu.Unlock()
		moves = append(moves, &move{name: p.Job.Index, from: p.live, to: p.next, alias: p.Job.Alias})
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.Indices.AwaitReplicas(ctx, MembersAlias(next.Name)); err != nil {
		return err
	}
	return s.swapper().forward(ctx, moves)
}

// forgetFields keeps only _meta of the mapping, as hundreds of members are in memory at once during a swap.
func (x *Index) forgetFields() { x.Mapping = document.Mapping{"_meta": x.Mapping["_meta"]} }

// checkSwap checks again all that was checked before the rebuild began, which may be hours ago. It also holds the
// members together to max_deletes.
func (s *Set) checkSwap(ctx context.Context, live, next *Index, swap Swap) error {
	var lost memberLosses
	err := s.eachPair(ctx, next, live, func(ctx context.Context, p pair) error {
		if p.live == nil {
			return nil
		}
		losses, err := p.losses(ctx, p.live)
		lost.add(p.name, losses)
		return err
	})
	if err != nil {
		return err
	}
	if err := accept(lost.list(), swap.Request.ReplaceIndex); err != nil {
		return err
	}
	if live == nil || live.IsClosed() {
		return nil
	}
	return s.checkDeletes(ctx, live, next, swap)
}

// catchUp gives a generation the settings and the _meta that the live index gained while it was filled.
func (sp spec) catchUp(ctx context.Context, next, live *Index) error {
	d, err := sp.nextDesign(ctx, live)
	if err != nil {
		return err
	}
	if missing := missingFrom(next, live, d); len(missing) > 0 {
		return fault.Permanentf("%s gained %s during the rebuild, "+
			"so the old index keeps serving until a new rebuild has carried that over",
			sp.Job.Index, strings.Join(shortened(missing), ", "))
	}
	settings := index.Settings{}
	for _, name := range next.outline().lacks(live.outline(), outlineOf(d.Definition)) {
		if setting, ok := strings.CutPrefix(name, settingEntry); ok {
			settings[setting] = d.Settings[setting]
		}
	}
	next.Mapping["_meta"] = metaOf(d.Mapping)
	next.saved = "" // so that the next Save stores the new _meta
	if len(settings) == 0 {
		return nil
	}
	return sp.Indices.PutSettings(ctx, next.Name, settings)
}
