package run

// Servers are the addresses that a run uses, with no credentials.
type Servers struct {
	Trino         string `json:"trino,omitzero"`
	Elasticsearch string `json:"elasticsearch,omitzero"`
}
