package target

import (
	"context"
	"encoding/json/jsontext"
	"regexp"
	"strconv"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
	"trino2es/internal/run"
)

// A job with an index for each value keeps its record in a home: a hidden index with no documents.
// A home has generations as any index does, and each has its own members. For the pattern orders-{month}:
//
//	orders-trino2es_1a2b3c4d                 an alias of the live home
//	orders-trino2es_1a2b3c4d_v0              a home
//	orders-trino2es_1a2b3c4d.v0              an alias of that home and its members, which searches go through
//	orders-2024-01.trino2es_1a2b3c4d.v0      an alias of one member, which writes go through
//
// The aliases are hidden too. They are the list of members, so an index that is deleted leaves it by itself.
var (
	homeName      = regexp.MustCompile(`(trino2es_[0-9a-f]{8})_v(\d+)$`)
	homeAlias     = regexp.MustCompile(`trino2es_[0-9a-f]{8}$`)
	internalAlias = regexp.MustCompile(`trino2es_[0-9a-f]{8}\.v\d+$`)
	reservedName  = regexp.MustCompile(`trino2es_[0-9a-f]{8}`)
	hiddenAlias   = jsontext.Value(`{"is_hidden":true}`)
)

// Resolve finds what a job's index stands for.
func Resolve(ctx context.Context, indices Indices, j job.Job) (naming run.Naming, warnings []string, err error) {
	if !strings.ContainsAny(j.Index, "{}") {
		if len(besideNames(j.Index, DeadLetterSuffix)) > 1 {
			naming.DeadLetters, err = Beside(ctx, indices, j.Index, DeadLetterSuffix)
		}
		return naming, nil, err
	}
	if warning, err := keepsBracedIndex(ctx, indices, j); err != nil || warning != nil {
		return naming, warning, err
	}
	pattern, err := j.IndexPattern()
	if err != nil || len(pattern.Columns) == 0 {
		return run.Naming{Home: pattern.Texts[0]}, nil, err
	}
	// The home's name begins as the members' names do, so that the same privileges cover it.
	const maxPrefixBytes = 200
	prefix := strings.ToValidUTF8(pattern.Texts[0][:min(len(pattern.Texts[0]), maxPrefixBytes)], "")
	return run.Naming{Home: prefix + "trino2es_" + run.Digest(j.Index)[:8], Split: true}, nil, nil
}

// IsHome reports whether an index has the name of a home.
func IsHome(name string) bool { return homeName.MatchString(name) }

// MembersAlias returns the name under which a home's members are searched.
func MembersAlias(home string) string { return homeName.ReplaceAllString(home, "$1.v$2") }

// WriteAlias returns the name under which one member of a home is written.
func WriteAlias(home, member string) string {
	return member + "." + MembersAlias(homeName.FindString(home))
}

// freeHome returns the first usable name for a home, from some number on. A deleted home leaves its aliases on
// its members, and a new home of that name would inherit them. Only a live home may, and only if they all still
// serve.
func freeHome(ctx context.Context, indices Indices, alias string, number int, live bool) (string, error) {
	for ; ; number++ {
		name := generationName(alias, number)
		members, strays, err := behind(ctx, indices, name)
		free := len(strays) == 0
		for member, x := range members {
			free = free && live && x.answersTo(member)
		}
		if err != nil || free {
			return name, err
		}
	}
}

func generationOf(home string) int {
	number, _ := strconv.Atoi(homeName.FindStringSubmatch(home)[2]) // they are digits
	return number
}

// memberAliases are what makes an index a member of a home.
func memberAliases(home, member string) index.Aliases {
	return index.Aliases{MembersAlias(home): hiddenAlias, WriteAlias(home, member): hiddenAlias}
}

func homeDefinition(name string) index.Definition {
	return index.Definition{
		Mapping: document.StampMapping(false),
		Aliases: index.Aliases{MembersAlias(name): hiddenAlias},
	}
}

// Members returns a home's members by the names that rows give them. Of their mappings they have only _meta.
func Members(ctx context.Context, indices Indices, home string) (map[string]*Index, error) {
	members, _, err := behind(ctx, indices, home)
	return members, err
}

// behind returns a home's members and its strays. A stray has the home's aliases, but another job has taken it
// over, or it is a member that was restored under another name.
func behind(ctx context.Context, indices Indices, home string) (members map[string]*Index, strays []*Index, err error) {
	infos, err := indices.Behind(ctx, MembersAlias(home))
	if err != nil {
		return nil, nil, err
	}
	members = map[string]*Index{}
	for _, info := range infos {
		x, err := open(indices, info)
		if err != nil {
			return nil, nil, err
		}
		switch m := x.Record.Member; {
		case x.Name == home:
		case m == nil || !strings.HasPrefix(home, Suffixed(m.Of, "v")):
			strays = append(strays, x)
		case members[m.Name] == nil:
			members[m.Name] = x
		case x.Name == m.Name:
			strays = append(strays, members[m.Name])
			members[m.Name] = x
		default:
			strays = append(strays, x)
		}
	}
	return members, strays, nil
}

// answersTo reports whether a name stands for the index.
func (x *Index) answersTo(name string) bool {
	_, aliased := x.Aliases[name]
	return aliased || x.Name == name
}

// slowMembers is RefreshSeldom for a home. It changes all the members that take writes, or none.
func (x *Index) slowMembers(ctx context.Context) error {
	members, err := Members(ctx, x.indices, x.Name)
	if err != nil {
		return err
	}
	slowed := []string{x.Name}
	for _, member := range members {
		switch {
		case member.age() != "":
		case !member.mayRefreshSeldom():
			return nil
		default:
			slowed = append(slowed, member.Name)
		}
	}
	x.Record.Restore = index.Settings{refreshInterval: nil}
	if err := x.Save(ctx); err != nil {
		return err
	}
	return x.setInMembers(ctx, slowed, len(members), seldomAmongMany)
}

// restoreMembers undoes slowMembers. A member that joined since may have an interval of its own, and one that has
// become read-only keeps the load's.
func (x *Index) restoreMembers(ctx context.Context) error {
	members, err := Members(ctx, x.indices, x.Name)
	if err != nil {
		return err
	}
	slowed := []string{x.Name}
	for _, member := range members {
		isSlow := member.Settings.Text(refreshInterval) == seldomAmongMany.Text(refreshInterval)
		if member.Record.Created && isSlow && !member.isReadOnly() {
			slowed = append(slowed, member.Name)
		}
	}
	return x.setInMembers(ctx, slowed, len(members), x.Record.Restore)
}

// setInMembers changes the settings of a home and of some of its members, in one request if those are all that it has.
func (x *Index) setInMembers(ctx context.Context, names []string, members int, settings index.Settings) error {
	if len(names) > members {
		names = []string{MembersAlias(x.Name)}
	}
	return forEach(ctx, names, func(ctx context.Context, name string) error { return x.indices.PutSettings(ctx, name, settings) })
}
