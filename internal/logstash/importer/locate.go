package importer

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/logstash/conf"
)

var (
	braces     = regexp.MustCompile(`\{[^{}]*\}`)
	globQuoter = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
)

// locate finds the files that a pattern named on Logstash's machine. Configurations are often copied
// elsewhere, so the end of the path is also sought beside the configuration file, and one folder up.
func (fs *findings) locate(at conf.Position, pattern string) []string {
	pattern = strings.ReplaceAll(pattern, `\`, "/")
	here := globQuoter.Replace(filepath.Dir(at.File))
	tries := []string{filepath.Join(here, pattern), pattern}
	if filepath.IsAbs(pattern) {
		tries = tries[1:]
	}
	exact := len(tries)
	for tail, more := pattern, true; more; _, tail, more = strings.Cut(tail, "/") {
		// A bare *.conf would match files that have nothing to do with the pattern.
		if tail != "" && tail[0] != '*' {
			tries = append(tries, filepath.Join(here, tail), filepath.Join(here, "..", tail))
		}
	}
	for i, try := range tries {
		if matches := glob(try); len(matches) > 0 {
			if i >= exact {
				fs.notef(at, "%s is not there, so %s is read in its place", pattern, strings.Join(matches, ", "))
			}
			return matches
		}
	}
	return nil
}

// glob is filepath.Glob with one {a,b} allowed.
func glob(pattern string) (matches []string) {
	patterns := []string{pattern}
	if at := braces.FindStringIndex(pattern); at != nil {
		for choice := range strings.SplitSeq(pattern[at[0]+1:at[1]-1], ",") {
			patterns = append(patterns, pattern[:at[0]]+choice+pattern[at[1]:])
		}
	}
	for _, p := range patterns {
		found, _ := filepath.Glob(p) // a malformed pattern matches nothing
		matches = append(matches, found...)
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}

// file reads the file that an option names.
func (s *settings) file(name string, missing weight) (text string, found bool) {
	at := s.at(name)
	path := s.text(name)
	matches := s.locate(at, globQuoter.Replace(path))
	if len(matches) == 0 {
		s.add(missing, at, "%s: there is no file at %s; copy it beside this one, and import again", []any{name, path})
		return "", false
	}
	text, err := readText(matches[0])
	if err != nil {
		s.add(missing, at, "%s: %v", []any{name, err})
	}
	return text, err == nil
}
