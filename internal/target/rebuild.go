package target

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// Preview says what a rebuild would change and lose. live may be nil.
func (k Keeper) Preview(ctx context.Context, live *Index) (*run.Preview, error) {
	d, err := k.nextDesign(ctx, live)
	if err != nil || live == nil {
		return &run.Preview{}, err
	}
	losses, err := k.losses(ctx, live)
	return &run.Preview{Changes: live.outline().changesTo(outlineOf(d.Definition)), Losses: losses}, err
}

func plainLoss(name string) string {
	return name + " is a plain index, which is deleted to give its name to the alias; a clone of it is kept, if the server makes clones"
}

func (k Keeper) losses(ctx context.Context, live *Index) (losses []string, err error) {
	switch plain := live.Name == k.Job.Index; {
	case plain && live.isClosed():
		return []string{live.Name + " is closed, so it is deleted without a clone to give its name to the alias, and what is lost with it cannot be told"}, nil
	case live.isClosed():
		return []string{live.Name + " is closed, so what is lost with it cannot be told"}, nil
	case plain:
		losses = append(losses, plainLoss(live.Name))
	}
	documents := k.Documents(live.Name)
	if err := documents.Refresh(ctx); err != nil {
		return nil, err
	}
	foreign, err := documents.Count(ctx, index.Foreign())
	if foreign > 0 {
		losses = append(losses, "documents that trino2es did not write will be lost: "+run.Number(foreign))
	}
	if err != nil || !k.Job.Merge {
		return losses, err
	}
	fields, err := othersFields(ctx, live, documents, k.Encoder.Fields())
	if len(fields) > 0 {
		losses = append(losses, "fields that the job does not write will be lost: "+strings.Join(shortened(fields), ", "))
	}
	return losses, err
}

// othersFields finds the fields that others have put in our documents. It looks at one document
// for each mapped field, and at some more for fields that the index stores without mapping them.
func othersFields(ctx context.Context, live *Index, documents Documents, own []string) ([]string, error) {
	queries := []index.Query{index.Ours()}
	for name := range live.Mapping.Properties() {
		if !slices.Contains(own, name) {
			queries = append(queries, index.All(index.Ours(), index.Has(name)))
		}
	}
	found, size := map[string]jsontext.Value{}, 100
	for _, q := range queries {
		hits, err := documents.Sample(ctx, q, size, true)
		if err != nil {
			return nil, err
		}
		for _, hit := range hits {
			_ = json.Unmarshal(hit.Source, &found) // Unmarshal adds to the map; a document with no source adds nothing
		}
		size = 1
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(name string) bool { return slices.Contains(own, name) }), nil
}

// Accept refuses a rebuild that would lose something, unless the user has said yes.
func Accept(losses []string, yes bool) error {
	if len(losses) == 0 || yes {
		return nil
	}
	return job.Mistakef("index", "%s; allow that with --yes", strings.Join(losses, "; "))
}

// Generation returns the index that a rebuild fills: the one that an earlier rebuild of the same
// job left unfinished, or else the next in line. live may be nil.
func (k Keeper) Generation(ctx context.Context, live *Index) (next *Index, warnings []string, err error) {
	d, err := k.nextDesign(ctx, live)
	if err != nil {
		return nil, nil, err
	}
	next, name, warnings, err := k.unfinished(ctx, live, func(x *Index) (bool, error) { return len(missingFrom(x, live, d)) == 0, nil })
	if err == nil && next == nil {
		next, err = k.create(ctx, name, d, k.buildDigest())
	}
	if err != nil {
		return nil, nil, err
	}
	return next, append(warnings, d.warnings...), k.beginLoad(ctx, next)
}

func (k Keeper) buildDigest() string { return k.Digest(k.Job.Mappings, k.Job.Settings) }

// unfinished returns the generation that an earlier rebuild of the same job began, if it still fits,
// and the name of the next in line.
func (k Keeper) unfinished(ctx context.Context, live *Index, fits func(*Index) (bool, error)) (begun *Index, next string, warnings []string, err error) {
	generations, err := generationsOf(ctx, k.Indices, k.Job.Index)
	last := 0
	for _, g := range generations {
		if last = max(last, g.number); g.Record.Building == "" || (live != nil && g.Name == live.Name) {
			continue
		}
		fit := false
		if g.Record.Building == k.buildDigest() {
			if fit, err = fits(g.Index); err != nil {
				return nil, "", nil, err
			}
		}
		switch {
		case fit:
			begun = g.Index
		case g.Record.Pattern != "":
			warnings = append(warnings, fmt.Sprintf("the indices that GET %s/_alias lists are an unfinished rebuild of an earlier form of the job, and can be deleted", MembersAlias(g.Name)))
		default:
			warnings = append(warnings, fmt.Sprintf("%s is an unfinished rebuild of an earlier form of the job or the index, and can be deleted", g.Name))
		}
	}
	if err == nil {
		next, err = Beside(ctx, k.Indices, k.Job.Index, "v"+strconv.Itoa(last+1))
	}
	return begun, next, warnings, err
}

// beginLoad makes the job the owner of a generation, keeps it out of people's searches, and applies
// the settings for a load.
func (k Keeper) beginLoad(ctx context.Context, next *Index) error {
	next.Record.HandOver(k.Job) // the rebuild may have begun before the job was renamed
	next.Record.Member = k.member
	next.Record.Edit(k.Job.Name, k.describe)
	// An index template may have given the generation an alias, under which readers would find each row twice.
	removals := next.removals(func(alias string) bool { return !internalAlias.MatchString(alias) })
	for _, removal := range removals {
		if next.Record.Withheld == nil {
			next.Record.Withheld = index.Aliases{}
		}
		next.Record.Withheld[removal.Alias] = next.Aliases[removal.Alias]
	}
	if err := next.tuneForLoad(ctx, layered(fastLoad, hidden)); err != nil {
		return err
	}
	return k.Indices.ChangeAliases(ctx, removals)
}

type generation struct {
	*Index
	number int
}

func generationName(name string, number int) string { return Suffixed(name, "v"+strconv.Itoa(number)) }

// generationNumber returns the highest number that follows prefix in an index's name or aliases, or -1. An index
// that ILM has shrunk has its former name as an alias.
func generationNumber(info *index.Info, prefix string) int {
	highest := -1
	for _, name := range append(slices.Collect(maps.Keys(info.Aliases)), info.Name) {
		digits, prefixed := strings.CutPrefix(name, prefix)
		if number, err := strconv.Atoi(digits); prefixed && err == nil {
			highest = max(highest, number)
		}
	}
	return highest
}

// generationsOf returns the indices that are named as generations of a name, in the order of their numbers.
func generationsOf(ctx context.Context, indices Indices, name string) (generations []generation, err error) {
	for i, prefix := range besideNames(name, "v") {
		infos, err := indices.InspectPrefix(ctx, prefix)
		if err != nil && (i == 0 || !fault.IsPermanent(err)) { // a role may allow only the usual names
			return nil, err
		}
		for _, info := range infos {
			number := generationNumber(info, prefix)
			if number < 0 {
				continue
			}
			x, err := open(indices, info)
			if err != nil {
				return nil, err
			}
			generations = append(generations, generation{x, number})
		}
	}
	slices.SortFunc(generations, func(a, b generation) int { return cmp.Compare(a.number, b.number) })
	return generations, nil
}

// missingFrom lists what the live index defines and the generation next lacks, among the things that cannot be
// added to a filled index: fields, mapping options, analysis and the number of shards.
func missingFrom(next, live *Index, d design) []string {
	if live == nil {
		return nil
	}
	has := next.outline()
	return slices.DeleteFunc(has.lacks(live.outline(), outlineOf(d.Definition)), func(name string) bool {
		if setting, ok := strings.CutPrefix(name, settingEntry); ok {
			return !component.MatchString(setting) && setting != "index.number_of_shards"
		}
		// A mapping option that next has with another value is accepted, as an index template may have added to it.
		return strings.HasPrefix(name, metaEntry) || (has[name] != "" && !strings.HasPrefix(name, fieldEntry))
	})
}
