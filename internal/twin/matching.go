package twin

import (
	"context"
	"maps"
	"slices"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

func (s indices) Matching(_ context.Context, patterns []string) (infos []*index.Info, _ error) {
	defer s.lock()()
	fits := func(name string) bool { return index.Matches(patterns, name) }
	for _, name := range slices.Sorted(maps.Keys(s.indices)) {
		x := s.indices[name]
		if fits(name) || slices.ContainsFunc(slices.Collect(maps.Keys(x.Aliases)), fits) {
			info := x.info()
			info.Mapping = document.Mapping{"_meta": info.Mapping["_meta"]}
			infos = append(infos, info)
		}
	}
	return infos, nil
}
