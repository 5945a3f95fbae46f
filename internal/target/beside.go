package target

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/fault"
	"trino2es/internal/index"
)

// DeadLetterSuffix ends the name of an index of dead letters.
const DeadLetterSuffix = "rejects"

// nearStreams matches names such as logs-app. With one more dash they would match Elasticsearch's built-in
// templates for data streams.
var nearStreams = regexp.MustCompile(`^(logs|metrics|synthetics|traces)-[^-]*$`)

// Suffixed returns the name of an index that goes with another, as a generation does. After a home's name it
// uses an underscore: Elasticsearch keeps logs-*-* for data streams, so a dash would break logs-{service}.
func Suffixed(name, suffix string) string {
	if homeAlias.MatchString(name) {
		return name + "_" + suffix
	}
	return name + "-" + suffix
}

// besideNames returns the names that an index which goes with another may have, the usual one first.
func besideNames(name, suffix string) []string {
	if nearStreams.MatchString(name) && !homeAlias.MatchString(name) {
		return []string{name + "-" + suffix, name + "_" + suffix}
	}
	return []string{Suffixed(name, suffix)}
}

// Beside is like Suffixed, but asks the cluster which form to use. It gives metrics-daily_v1 if a template
// reserves metrics-daily-v1 for data streams.
func Beside(ctx context.Context, indices Indices, name, suffix string) (string, error) {
	names := besideNames(name, suffix)
	if len(names) == 1 {
		return names[0], nil
	}
	for i, candidate := range names {
		switch taken, err := indices.Behind(ctx, candidate); {
		case fault.IsPermanent(err): // the role allows only the other name, if either
			return names[1-i], nil
		case len(taken) > 0 || err != nil:
			return candidate, err
		}
	}
	templates, err := indices.Templates(ctx, names[0])
	if templates.StreamsOnly != "" || templates.Forbidden {
		return names[1], nil
	}
	return names[0], err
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
