package e2e

// Fields that many tests' jobs share.
var (
	plainIDs = object{"id": object{"template": "{id}"}}
	// oneAttempt makes a staged fault fail the run without the waits between retries.
	oneAttempt = object{"max_attempts": 1}
	// countIsLong makes the server refuse a row whose column n is not a number.
	countIsLong = object{"mappings": object{"properties": object{"n": object{"type": "long"}}}}
	// unindexedPad keeps a column that only adds bulk from costing the server time.
	unindexedPad = object{"mappings": object{"properties": object{"pad": object{"type": "keyword", "index": false, "doc_values": false}}}}
)

// hashPages cuts so many rows into about so many pages.
func hashPages(rows, pages int) object { return object{"page_rows": rows / pages, "max_scans": pages} }

type deadLetter struct {
	ID, Reason string
	Key, Row   any
	RunID      string `json:"run_id"`
}

// DeadLetters lists those of the job called Name.
func (e *env) DeadLetters() []deadLetter {
	e.t.Helper()
	return decodeJSON[[]deadLetter](e.t, []byte(e.CLI(0, "rejects", "list", e.Name, "--json").Stdout()))
}

// Cursor returns that of the job called Name, or "" if it has none.
func (e *env) Cursor() string {
	e.t.Helper()
	return decodeJSON[struct{ Value string }](e.t, []byte(e.CLI(0, "cursor", "show", e.Name, "--json").Stdout())).Value
}

// FieldTypes returns the type that Index maps each top-level field to.
func (e *env) FieldTypes() map[string]string {
	e.t.Helper()
	types := map[string]string{}
	for _, index := range decodeJSON[map[string]struct {
		Mappings struct {
			Properties map[string]struct{ Type string }
		}
	}](e.t, e.Search("GET", e.Index+"/_mapping", "")) {
		for name, field := range index.Mappings.Properties {
			types[name] = field.Type
		}
	}
	return types
}

// Settings returns the name of the index behind Index, and its settings by their dotted names.
func (e *env) Settings() (name string, settings object) {
	e.t.Helper()
	for name, index := range decodeJSON[map[string]struct{ Settings object }](e.t, e.Search("GET", e.Index+"/_settings?flat_settings", "")) {
		return name, index.Settings
	}
	return "", nil
}
