package twin

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

func (r relation) Hashes(_ context.Context, rows [][]jsontext.Value) (hashes []int64, _ error) {
	for _, row := range rows {
		values := make([]any, len(row))
		for i, text := range row {
			if text == nil {
				continue
			}
			if err := json.Unmarshal(text, &values[i]); err != nil {
				return nil, err
			}
			if number, ok := values[i].(float64); ok && r.shape.Columns[i].Type.Kind.IsInteger() {
				values[i] = int64(number)
			}
		}
		hashes = append(hashes, int64(xxhash.Sum64(fmt.Appendf(nil, "%s %#v", r.shape.Salt, values))))
	}
	return hashes, nil
}
