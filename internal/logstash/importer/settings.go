package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

var (
	variable = regexp.MustCompile(`\$\{([A-Za-z_.][\w.]*)(?::([^}]*))?\}`)
	escapes  = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\0`, "\x00", `\\`, `\`, `\"`, `"`, `\'`, "'")
)

// expand replaces each ${VAR:default}. Those with no value stay, and are listed.
func (im *importer) expand(text string) (expanded string, unset []string) {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		if value, ok := im.options.LookupEnv(parts[1]); ok {
			return value
		}
		if strings.Contains(reference, ":") {
			return parts[2]
		}
		unset = append(unset, parts[1])
		return reference
	}), unset
}

// settings reads one plugin's options, and tracks the unread ones so that none is passed over in silence.
type settings struct {
	*flow
	plugin *conf.Plugin
	unread map[string]bool
	asked  []string
}

func (f *flow) settingsOf(plugin *conf.Plugin) *settings {
	s := &settings{flow: f, plugin: plugin, unread: map[string]bool{}}
	for _, entry := range plugin.Settings {
		s.unread[entry.Name] = true
	}
	return s
}

// entries returns every use of an option, under any of its names.
func (s *settings) entries(names ...string) (found []conf.Entry) {
	s.asked = append(s.asked, names...)
	for _, entry := range s.plugin.Settings {
		if slices.Contains(names, entry.Name) {
			found = append(found, entry)
			delete(s.unread, entry.Name)
		}
	}
	return found
}

func (s *settings) has(names ...string) bool { return len(s.entries(names...)) > 0 }

// at is where an option is, or else where its plugin is.
func (s *settings) at(names ...string) conf.Position {
	if found := s.entries(names...); len(found) > 0 {
		return found[0].At
	}
	return s.plugin.At
}

func (f *flow) unescaped(text string) string {
	if f.pipeline.escapes {
		return escapes.Replace(text)
	}
	return text
}

// resolved is a string as the plugin received it, for use in a job.
func (f *flow) resolved(at conf.Position, text string) string {
	expanded, unset := f.expand(f.unescaped(text))
	for _, name := range unset {
		f.blockf(at, "${%s} has no value and no default; set it as it was for Logstash, and import again", name)
	}
	if len(unset) == 0 && variable.MatchString(text) {
		f.notef(at, "the job keeps the value that %s has now", variable.ReplaceAllString(variable.FindString(text), "$${$1}"))
	}
	return expanded
}

// raw returns an option's items as they are written. Repeats are joined.
func (s *settings) raw(names ...string) (texts []string) {
	for _, entry := range s.entries(names...) {
		items := entry.Value.Items
		if entry.Value.Kind != conf.Array {
			items = []conf.Value{entry.Value}
		}
		for _, item := range items {
			if item.Kind != conf.String && item.Kind != conf.Number {
				s.blockf(entry.At, "%s must be text or a list of texts", entry.Name)
			}
			texts = append(texts, item.Text)
		}
	}
	return texts
}

func (s *settings) rawText(names ...string) string {
	texts := slices.Compact(s.raw(names...))
	if len(texts) == 0 {
		return ""
	}
	if len(texts) > 1 {
		s.blockf(s.at(names...), "%s is given more than one value; keep one", names[0])
	}
	return texts[0]
}

func (s *settings) text(names ...string) string {
	return s.resolved(s.at(names...), s.rawText(names...))
}

// address reads an option of a connection. An unset ${VAR} may stay in it, as it goes into no job file.
func (s *settings) address(names ...string) string {
	expanded, _ := s.expand(s.unescaped(s.rawText(names...)))
	return expanded
}

func (s *settings) list(name string) []string {
	texts := s.raw(name)
	at := s.at(name)
	for i, text := range texts {
		texts[i] = s.resolved(at, text)
	}
	return texts
}

func (s *settings) flag(otherwise bool, names ...string) bool {
	switch strings.ToLower(s.text(names...)) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		s.blockf(s.at(names...), "%s must be true or false", names[0])
	}
	return otherwise
}

// pairs reads a hash, or an array of names and values in turn. Repeats are joined.
func (s *settings) pairs(name string) (pairs []conf.Entry) {
	for _, entry := range s.entries(name) {
		pairs = append(pairs, entry.Value.Entries...)
		if items := entry.Value.Items; entry.Value.Kind == conf.Array && len(items)%2 == 0 {
			for pair := range slices.Chunk(items, 2) {
				pairs = append(pairs, conf.Entry{At: entry.At, Name: pair[0].Text, Value: pair[1]})
			}
		} else if entry.Value.Kind != conf.Hash {
			s.blockf(entry.At, `%s must be a hash, such as { "a" => "b" }`, name)
		}
	}
	return pairs
}

// eachPair calls do for each name and text of a hash. An array gives several calls.
func (s *settings) eachPair(name string, do func(at conf.Position, key, text string)) {
	for _, pair := range s.pairs(name) {
		values := pair.Value.Items
		if pair.Value.Kind != conf.Array {
			values = []conf.Value{pair.Value}
		}
		for _, v := range values {
			if v.Kind != conf.String && v.Kind != conf.Number {
				s.blockf(pair.At, "the values of %s must be text; build this one in the query", name)
				continue
			}
			do(pair.At, s.resolved(pair.At, pair.Name), s.resolved(pair.At, v.Text))
		}
	}
}

// pass marks the options named in words as read, and adds one note that they are left out.
func (s *settings) pass(words, why string) {
	known := strings.Fields(words)
	given := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !s.has(name) })
	s.notePassed(s.at(known...), given, why)
}

// done reports the options that nothing has read.
func (s *settings) done() {
	s.pass("id enable_metric periodic_flush codec ecs_compatibility", "of use only inside Logstash")
	slices.Sort(s.asked)
	known := slices.Compact(s.asked)
	for _, entry := range s.plugin.Settings {
		if s.unread[entry.Name] {
			s.blockf(entry.At, "the %s option %s is not carried over%s; do its work in the job, or take it out and import again",
				s.plugin.Name, entry.Name, job.Suggest(entry.Name, known))
		}
	}
}

// peek reads an option without marking it as read.
func peek(plugin *conf.Plugin, name string) string {
	for _, entry := range plugin.Settings {
		if entry.Name == name {
			return entry.Value.Text
		}
	}
	return ""
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
