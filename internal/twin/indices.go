package twin

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/document"
	"trino2es/internal/index"
	"trino2es/internal/job"
)

// elasticsearch8 is the version of the twin's indices. Like that server's, they give vectors back.
const elasticsearch8 = "8536000"

type storedIndex struct {
	index.Info
	// latest are the documents as a get sees them, and searchable as of the last refresh.
	latest, searchable map[place]*storedDocument
}

// find returns the index that a name stands for, or nil. The caller holds the lock.
func (s *Servers) find(name string) *storedIndex {
	if found := s.behind(name); len(found) > 0 {
		return found[0]
	}
	return nil
}

// copyOf passes a value through JSON, as a request would.
func copyOf[T any](value T) (copied T) {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	if err := json.Unmarshal(text, &copied); err != nil {
		panic(err)
	}
	return copied
}

func (x *storedIndex) info() *index.Info {
	info := copyOf(x.Info)
	info.Name = x.Name
	return &info
}

type indices struct{ *Servers }

func (s indices) Inspect(_ context.Context, name string) (*index.Info, error) {
	defer s.lock()()
	if count := len(s.behind(name)); count > 1 {
		return nil, job.Mistakef("index", "%s is an alias of %d indices; name one of them", name, count)
	}
	if x := s.find(name); x != nil {
		return x.info(), nil
	}
	return nil, nil
}

func (s indices) InspectPrefix(_ context.Context, prefix string) (infos []*index.Info, _ error) {
	defer s.lock()()
	for _, name := range slices.Sorted(maps.Keys(s.indices)) {
		if strings.HasPrefix(name, prefix) {
			infos = append(infos, s.indices[name].info())
		}
	}
	return infos, nil
}

func (s indices) Create(ctx context.Context, name string, definition index.Definition) (*index.Info, error) {
	if err := index.CheckLease(ctx); err != nil {
		return nil, err
	}
	defer s.lock()()
	if s.indices[name] == nil {
		if s.find(name) != nil {
			return nil, job.Mistakef("settings", "%s already exists as an alias", name)
		}
		s.counter++
		x := &storedIndex{latest: map[place]*storedDocument{}}
		x.Name = name
		x.Aliases = index.Aliases{}
		x.Mapping = copyOf(definition.Mapping)
		x.Settings = index.Settings{}
		x.set(index.Settings{"index.number_of_shards": []byte("1"), "index.uuid": fmt.Append(nil, s.counter)})
		x.set(index.Settings{"index.version.created": []byte(elasticsearch8)})
		x.set(definition.Settings)
		maps.Copy(x.Aliases, definition.Aliases)
		s.indices[name] = x
	}
	return s.find(name).info(), nil
}

// set stores settings as text, as the servers do.
func (x *storedIndex) set(settings index.Settings) {
	for name, value := range settings {
		switch value.Kind() {
		case 0, 'n':
			delete(x.Settings, name)
		case '[':
			x.Settings[name] = value
		default:
			x.Settings[name] = []byte(strconv.Quote(settings.Text(name)))
		}
	}
}

// Templates finds none, as the twin has no way to store one.
func (s indices) Templates(context.Context, string) (index.Templates, error) {
	return index.Templates{}, nil
}

func (s indices) TryCreate(context.Context, string, index.Definition) error { return nil }
func (s indices) AwaitReplicas(context.Context, string) error               { return nil }

func (s indices) IsOpenSearch(context.Context, string) (bool, error) { return false, nil }

func (s indices) change(ctx context.Context, name string, liftsBlock bool, change func(*storedIndex)) error {
	if err := index.CheckLease(ctx); err != nil {
		return err
	}
	defer s.lock()()
	all := s.behind(name)
	if len(all) == 0 {
		return index.ErrNoIndex
	}
	if i := slices.IndexFunc(all, (*storedIndex).isReadOnly); i >= 0 && !liftsBlock {
		return errBlocked(all[i])
	}
	for _, x := range all {
		change(x)
	}
	return nil
}

func (s indices) PutMapping(ctx context.Context, name string, mapping document.Mapping) error {
	return s.change(ctx, name, false, func(x *storedIndex) { x.Mapping = extended(x.Mapping, copyOf(mapping)) })
}

// extended adds fields at any depth, and replaces every other option.
func extended(mapping, more document.Mapping) document.Mapping {
	all := document.Mapping{}
	fields := mapping.Properties()
	maps.Copy(all, mapping)
	maps.Copy(all, more)
	for name, field := range more.Properties() {
		fields[name] = extended(fields[name], field)
	}
	if len(fields) > 0 {
		maps.Copy(all, document.Object(fields))
	}
	return all
}

func (s indices) PutSettings(ctx context.Context, name string, settings index.Settings) error {
	_, liftsBlock := settings[index.ReadOnlyBlock]
	return s.change(ctx, name, liftsBlock, func(x *storedIndex) { x.set(settings) })
}

func (s indices) Pipeline(_ context.Context, name string) ([]index.Processor, bool, error) {
	defer s.lock()()
	pipeline, found := s.pipelines[name]
	return pipeline.steps, found, nil
}
