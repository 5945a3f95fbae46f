package run

import "encoding/json"

// Swept is what a sweep did.
type Swept struct {
	Deleted  int64 `json:"deleted"`
	RowsRead int64 `json:"rows_read,omitzero"`
}

// UnmarshalJSON also reads the bare count that is in the histories of the last release.
func (s *Swept) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.Deleted) == nil {
		return nil
	}
	type fields Swept
	return json.Unmarshal(data, (*fields)(s))
}
