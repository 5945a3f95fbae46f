package importer

import (
	"cmp"
	"regexp"
	"slices"

	"trino2es/internal/job"
	"trino2es/internal/logstash/conf"
)

// fingerprint is a fingerprint filter with the values that it read.
type fingerprint struct {
	at      conf.Position
	options job.LogstashID
	sources []part
	// withheld are the columns that were no longer fields when all fields were hashed.
	withheld []string
	key      setting
}

func (s *settings) fingerprint() {
	h := &fingerprint{at: s.plugin.At, key: s.secret("key", "key"), options: job.LogstashID{
		Method:               cmp.Or(s.text("method"), "SHA1"),
		Source:               s.list("source"),
		ConcatenateSources:   s.flag(false, "concatenate_sources"),
		ConcatenateAllFields: s.flag(false, "concatenate_all_fields"),
		Base64Encode:         s.flag(false, "base64encode"),
	}}
	if !slices.Contains(job.FingerprintMethods, h.options.Method) {
		s.blockf(s.at("method"), "a fingerprint by %s cannot be reproduced; "+
			"give the job a key and no id, and fill the index anew with `trino2es backfill --rebuild`", h.options.Method)
	}
	if h.options.ConcatenateAllFields {
		h.options.Source = nil
		h.options.ConcatenateSources = false
		h.sources = replaced(slices.Clone(s.fields), metadata, nil)
		h.withheld = slices.DeleteFunc(slices.Clone(s.touched), func(name string) bool { return s.held(name) != nil || !s.mayHide(name) })
	} else if len(h.options.Source) == 0 {
		h.options.Source = job.Names{"message"}
	}
	for _, reference := range h.options.Source {
		h.sources = append(h.sources, part{reference, s.get(pathOf(reference))})
	}
	if len(h.options.Source) > 1 && !h.options.ConcatenateSources {
		s.notef(s.at("source"), "without concatenate_sources only the last source counts, "+
			"so rows that agree in it have been overwriting each other")
	}
	hash := &value{kind: hashKind, sql: "NULL", opaque: "a fingerprint", hash: h, added: true}
	s.set(s.plugin.At, cmp.Or(s.text("target"), s.defaultTarget()), hash)
}

var oldTarget = regexp.MustCompile(`%\{\[?fingerprint\]?\}`)

// defaultTarget returns the field that a fingerprint went to by default. That depends on ecs_compatibility, which may
// be set in logstash.yml, unseen. The version, and whether the pipeline reads %{fingerprint}, then decide.
func (s *settings) defaultTarget() string {
	switch ecs := cmp.Or(peek(s.plugin, "ecs_compatibility"), s.pipeline.ecs); {
	case ecs == "disabled", ecs == "" && (s.runtime.Before(8, 0, 0) || oldTarget.MatchString(s.pipeline.text)):
		return "fingerprint"
	}
	return "[event][hash]"
}
