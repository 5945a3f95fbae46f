package document

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"strings"
)

// StampField is the one field that trino2es adds to a document.
const StampField = "trino2es"

// Stamp is what a document records of the row that it was made from.
type Stamp struct {
	// Key is a hash of the row's key, and Hash one of the whole row. Trino computes both.
	Key  int32
	Hash int64
	// Lookups is a hash of the values that were looked up. It is zero without lookups.
	Lookups int64
}

// appendStamp splits the row hash, because Elasticsearch can sum only 32-bit numbers exactly.
func appendStamp(dst []byte, s Stamp, tokens []string, job string) []byte {
	dst = strconv.AppendInt(append(dst, `"`+StampField+`":{"key":`...), int64(s.Key), 10)
	dst = strconv.AppendInt(append(dst, `,"high":`...), s.Hash>>32, 10)
	dst = strconv.AppendInt(append(dst, `,"low":`...), int64(int32(s.Hash)), 10)
	if len(tokens) > 0 {
		dst = strconv.AppendInt(append(dst, `,"lookups":`...), s.Lookups, 10)
		dst = append(dst, `,"uses":["`+strings.Join(tokens, `","`)+`"]`...)
	}
	if job != "" {
		dst = appendString(append(dst, `,"job":`...), job)
	}
	return append(dst, '}')
}

// Signed is a stored document's stamp, and the job that it names. Job is empty unless the index was shared.
type Signed struct {
	Stamp
	Job string
}

// ReadStamp returns the stamp in a stored document, if it has one.
func ReadStamp(source jsontext.Value) (Signed, bool) {
	var stored struct {
		Stamp *struct {
			Key     int32  `json:"key"`
			High    int32  `json:"high"`
			Low     int32  `json:"low"`
			Lookups int64  `json:"lookups"`
			Job     string `json:"job"`
		} `json:"trino2es"`
	}
	if json.Unmarshal(source, &stored, jsontext.AllowDuplicateNames(true)) != nil || stored.Stamp == nil {
		return Signed{}, false
	}
	s := stored.Stamp
	return Signed{Stamp{s.Key, JoinHash(s.High, s.Low), s.Lookups}, s.Job}, true
}

// JoinHash puts a row hash together from the halves that documents hold.
func JoinHash(high, low int32) int64 { return int64(high)<<32 | int64(uint32(low)) }
