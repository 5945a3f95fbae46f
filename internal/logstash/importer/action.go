package importer

import (
	"reflect"
	"slices"

	"trino2es/internal/logstash/conf"
)

const deleteAction = "delete"

// routedOutput is an elasticsearch output, with the rows that it was sent.
type routedOutput struct {
	plugin *conf.Plugin
	rows   truth
	// deleted is true of the rows that a delete-only output removed from this output's documents.
	deleted truth
}

// pairDeletes folds each delete-only output into the output that writes the same documents, so that they become one job.
func (f *flow) pairDeletes(routed []routedOutput) (kept []routedOutput) {
	deletes := func(o routedOutput) bool { return peek(o.plugin, "action") == deleteAction }
	kept = slices.DeleteFunc(slices.Clone(routed), deletes)
	writers := len(kept)
	for _, o := range routed {
		if !deletes(o) {
			continue
		}
		i := slices.IndexFunc(kept[:writers], func(writer routedOutput) bool { return sameDocuments(writer.plugin, o.plugin) })
		if i < 0 {
			kept = append(kept, o)
			continue
		}
		kept[i].rows = kept[i].rows.or(o.rows)
		kept[i].deleted = kept[i].deleted.or(o.rows)
		f.notef(o.plugin.At, "this output's deletes are done by the job of the output on line %d, with that one's options",
			kept[i].plugin.At.Line)
	}
	return kept
}

// sameDocuments reports whether two outputs give a row the same address.
func sameDocuments(a, b *conf.Plugin) bool {
	address := func(p *conf.Plugin) map[string]conf.Value {
		options := map[string]conf.Value{}
		for _, entry := range p.Settings {
			v := entry.Value
			if len(v.Items) == 1 {
				v = v.Items[0]
			}
			if slices.Contains([]string{"hosts", "cloud_id", "path", "index", "document_id", "routing"}, entry.Name) {
				options[entry.Name] = v
			}
		}
		return options
	}
	return reflect.DeepEqual(address(a), address(b))
}

// action is what an output did with its rows.
type action struct {
	deletes truth
	merges  bool
	// replaces is true if a row took the place of an earlier one with its id.
	replaces bool
}

func (s *settings) readAction() action {
	at := s.at("action")
	upserts := s.flag(false, "doc_as_upsert")
	v := constant("index")
	if text := s.text("action"); text != "" {
		v = s.sprintf(text).unwrapped()
	}
	others := map[string]bool{}
	a := action{deletes: v.satisfies(func(v *value) truth {
		switch {
		case v == nil:
			s.blockf(at, "some rows get no action, so Logstash did not write them; set the action in every branch, and import again")
			return never
		case v.known == nil:
			writes := "index"
			if upserts {
				writes = "update"
			}
			others[writes] = true
			s.notef(at, "the action comes from the row, and any but delete is taken to be %s", writes)
		case *v.known != deleteAction:
			others[*v.known] = true
		}
		return equal(v, constant(deleteAction))
	})}
	a.merges = others["update"]
	a.replaces = true
	switch {
	case a.deletes.opaque != "":
		s.blockf(at, "the action holds %s, which the import cannot write as SQL; "+
			"write the rows to delete as a condition under deleted_when", a.deletes.opaque)
		a.deletes = never
	case a.deletes.is(always):
		s.blockf(at, "a job cannot only delete; "+
			"add these rows to the query of the job that writes them, with UNION ALL, and name them under deleted_when, "+
			"or leave them out of that query and set delete_missing: true")
	case a.merges && !upserts && !others["index"]:
		s.blockf(at, "update without doc_as_upsert passed over rows that had no document, and a job writes every row; "+
			"if that will do, keep merge: true")
	case !a.merges:
		s.pass("doc_as_upsert", "it did nothing without action => update")
	}
	for name := range others {
		if name != "index" && name != "update" {
			a.replaces = false
			s.blockf(at, "the action %s is not carried over: a job rewrites a document whose row has changed; "+
				"if that will do, the draft needs no change for it", name)
		}
	}
	return a
}
