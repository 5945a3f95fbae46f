package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var unfitForName = regexp.MustCompile(`[^\pL\pN_]+`)

// slug makes text fit to name a job and its file.
func slug(text string) string {
	runes := []rune(unfitForName.ReplaceAllString(text, "-"))
	return strings.Trim(string(runes[:min(len(runes), 60)]), "-")
}

func (im *importer) nameJobs() {
	writers := map[string]int{}
	taken := names{}
	for _, j := range im.jobs {
		writers[j.Index]++
	}
	for i := range im.jobs {
		j := &im.jobs[i]
		name := j.Index
		if writers[j.Index] > 1 && j.Index != "" {
			name += "-" + j.label
		}
		j.Name = taken.claim(cmp.Or(slug(j.Name), slug(name), "job"), "-")
	}
}

// names hands out names that differ in more than letter case, as Trino and some file systems need.
type names map[string]int

func (n names) claim(want, separator string) string {
	name := want
	folded := strings.ToLower(want)
	for n[strings.ToLower(name)] > 0 {
		n[folded]++
		name = fmt.Sprintf("%s%s%d", want, separator, n[folded])
	}
	n[strings.ToLower(name)]++
	return name
}
