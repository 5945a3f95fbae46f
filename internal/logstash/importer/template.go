package importer

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"trino2es/internal/job"
)

// serverDefaults are dynamic templates that map as the server did for Logstash, where no template said otherwise.
// A job by itself would map text as keyword alone, and leave the fields of maps and JSON unsearchable.
var serverDefaults = []jsontext.Value{
	jsontext.Value(`{"logstash_text":{"match_mapping_type":"string",` +
		`"mapping":{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}}}}`),
	jsontext.Value(`{"logstash_objects":{"match_mapping_type":"object","mapping":{"type":"object"}}}`),
}

// readMappings makes an index that the job creates answer the searches that Logstash's did.
func (s *settings) readMappings(j *job.Job) {
	s.readTemplate(j)
	mappings := map[string]jsontext.Value{}
	var templates []jsontext.Value
	if len(j.Mappings) > 0 && (j.Mappings.Kind() != '{' || json.Unmarshal(j.Mappings, &mappings) != nil) {
		return // the job's validation reports it
	}
	if own := mappings["dynamic_templates"]; own != nil && json.Unmarshal(own, &templates) != nil {
		s.blockf(s.at("template"), "the template's dynamic_templates must be a list")
		return
	}
	if dynamic := strings.Trim(string(mappings["dynamic"]), `"`); dynamic != "" && dynamic != "true" {
		return // the server added no field
	}
	if len(j.Mappings) == 0 {
		s.notef(s.plugin.At, "an index that the job creates has text fields with .keyword, as Logstash's had by default; "+
			"if a template in the cluster mapped them otherwise, take mappings out of the job")
	}
	// The first template that matches a field counts. Marshal cannot fail on what was read as JSON.
	mappings["dynamic_templates"], _ = json.Marshal(slices.Concat(templates, serverDefaults))
	j.Mappings, _ = json.Marshal(mappings, json.Deterministic(true))
}

// readTemplate copies a template's mappings and settings, which apply when the job creates its index.
func (s *settings) readTemplate(j *job.Job) {
	defer s.pass("manage_template template_name template_overwrite template_api", "a job installs no template")
	if !s.has("template") || !s.flag(true, "manage_template") {
		s.pass("template", "manage_template is false")
		return
	}
	text, found := s.file("template", problem)
	var template map[string]jsontext.Value
	if err := json.Unmarshal([]byte(text), &template); err != nil {
		if found {
			s.problemf(s.at("template"), "the template is not a JSON object (%v); copy its mappings and settings into the job", err)
		}
		return
	}
	// A composable template has its mappings and settings under "template". In a legacy one that member is the index pattern.
	if inner := template["template"]; inner.Kind() == '{' {
		_ = json.Unmarshal(inner, &template) // an object cannot fail
	}
	j.Mappings = template["mappings"]
	j.Settings = template["settings"]
	var typed map[string]jsontext.Value
	if json.Unmarshal(j.Mappings, &typed) == nil && len(typed) == 1 {
		for _, name := range []string{"_doc", "doc", "_default_"} {
			if typed[name].Kind() == '{' {
				j.Mappings = typed[name]
			}
		}
	}
	for _, name := range []string{"aliases", "composed_of"} {
		if len(template[name]) > len("{ }") {
			s.problemf(s.at("template"), "the template's %s are not carried over; keep the template installed in the cluster", name)
		}
	}
}
