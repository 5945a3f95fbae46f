package model

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// The options that name a job's indices. Split gives each shop one, under the alias Names.Index, and
// is never edited. Alias gives a job with one index the alias Names.Alias.
const (
	Split Option = "an index for each shop"
	Alias Option = "alias"
)

// Alias returns the alias of a job with the Alias option.
func (n Names) Alias() string { return n.Index + "_all" }

// IndexOf returns the name of a shop's index, or with "" of the only one.
func (n Names) IndexOf(shop string) string { return strings.TrimSuffix(n.Index+"-"+shop, "-") }

var generationSuffix = regexp.MustCompile(`(^|-)v\d+(-\d+)?$`)

// ShopOf returns the shop whose documents an index has, in any generation. It is "" for a job's only index.
func (n Names) ShopOf(index string) string {
	return generationSuffix.ReplaceAllString(strings.TrimPrefix(strings.TrimPrefix(index, n.Index), "-"), "")
}

func (j Job) nameIndices(fields map[string]any, names Names) {
	if j.Has(Split) {
		fields["index"], fields["alias"] = names.IndexOf("{shop}"), names.Index
	} else if j.Has(Alias) {
		fields["alias"] = names.Alias()
	}
}

// withIndices adds to a sequence how its indices are named, and rollbacks.
func withIndices(s Sequence) Sequence {
	r := rand.New(rand.NewPCG(s.Seed, 3))
	bare := s.Job.Has(Bare)
	if !s.Shared && !bare && r.IntN(3) == 0 {
		s.Job = s.Job.toggled(Split)
	}
	rollback, sync := Running(Rollback), Running(Sync)
	var steps []Step
	for i, step := range s.Steps {
		steps = append(steps, step)
		switch change := (Step{Action: pick(r, move, insert, remove, mend), Seed: r.Uint64()}); {
		case i == 0 && !bare && r.IntN(4) == 0:
			steps = append(steps, Step{Action: edit, Option: Alias})
		case i == 0 && r.IntN(4) == 0:
			steps = append(steps, change, Step{Action: command, Command: Rebuild}, rollback)
		case step.Command != Rebuild || step.Fault == Cancel:
		case r.IntN(3) == 0:
			steps = append(steps, rollback)
		case r.IntN(2) == 0:
			steps = append(steps, change, sync, rollback)
		}
	}
	if r.IntN(5) == 0 {
		steps = append(steps, rollback, sync)
	}
	s.Steps = steps
	return s
}

// shop picks a shop for a row. A Split job rejects a row with no shop, so for such a job only spoil picks none.
func (p *player) shop(r *rand.Rand) string {
	if shop := pick(r, shops...); shop != "" || !p.job().Has(Split) {
		return shop
	}
	return "centre"
}

// generation is an index that a rebuild replaced, and what the player knew of it.
type generation struct {
	documents []Document
	history
}

// rollBack runs a rollback, and checks that it brings back just the documents that the last rebuild replaced.
func (p *player) rollBack() error {
	before := p.world.Documents()
	outcome := p.world.Run(p.job(), Rollback, NoFault)
	after := p.world.Documents()
	if outcome.Status != 0 {
		switch {
		case !slices.Equal(listed(before), listed(after)):
			return fmt.Errorf("it failed, and yet changed the index (%+v)", outcome)
		case len(before) == 0 && strings.Contains(outcome.Error, "nothing to roll back"):
		case len(p.previous) == 0 && (p.sequence.Shared || strings.Contains(outcome.Error, "no previous generation")):
		case p.job().Has(Split) && strings.Contains(outcome.Error, "other ids or routing") && p.addressesChanged():
		default:
			return fmt.Errorf("it failed (%+v)", outcome)
		}
		return nil
	}
	if len(p.previous) == 0 {
		return errors.New("it went back, and no rebuild came before")
	}
	p.seen["rollback"]++
	back := p.previous[len(p.previous)-1]
	want := back.documents
	if p.job().Has(Split) { // an index that the generation lacked stays as it is
		want = slices.Concat(want, where(before, func(d Document) bool {
			return !hasShop(back.documents, d.Shop) && hasShop(after, d.Shop)
		}))
		maps.Copy(back.hadTemplate, p.hadTemplate)
		maps.Copy(back.hadRouting, p.hadRouting)
		back.mixedIDs = back.mixedIDs || p.mixedIDs
	}
	if !slices.Equal(listed(want), listed(after)) {
		return fmt.Errorf("it brought back %v, and not %v", listed(after), listed(want))
	}
	p.history, p.previous = back.history, p.previous[:len(p.previous)-1]
	return p.asOfIsAnEarlierOne(outcome)
}

// addressesChanged reports whether the job has had other ids or routing since the previous generation was written.
func (p *player) addressesChanged() bool {
	back := p.previous[len(p.previous)-1]
	differ := func(now, then map[bool]bool) bool { return (now[true] && then[false]) || (now[false] && then[true]) }
	return differ(p.hadTemplate, back.hadTemplate) || differ(p.hadRouting, back.hadRouting)
}

func hasShop(documents []Document, shop string) bool {
	return slices.ContainsFunc(documents, func(d Document) bool { return d.Shop == shop })
}

func listed(documents []Document) []string {
	texts := make([]string, len(documents))
	for i, d := range documents {
		texts[i] = d.String()
	}
	slices.Sort(texts)
	return texts
}
