package rejects

import (
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"

	"trino2es/internal/document"
	"trino2es/internal/index"
)

// A rejected row is tried again in every run. Its dead letter keeps the vectors that were made for it, so that the
// model is not paid again each time.

const float32Bytes = 4

// packedVectors holds each vector as little-endian float32s.
type packedVectors map[document.Digest][]byte

// pack returns as many of a rejection's vectors as fit in limit bytes.
func (r Rejection) pack(limit int) packedVectors {
	packed := packedVectors{}
	for _, text := range r.Texts {
		vector := r.Vectors[text.Digest]
		if size := float32Bytes * len(vector); size > 0 && size <= limit {
			packed[text.Digest], _ = binary.Append(nil, binary.LittleEndian, vector) // floats have a fixed size
			limit -= size
		}
	}
	return packed
}

// Vectors returns those that the dead letters of some keys hold.
func (s *Store) Vectors(ctx context.Context, keyIDs []string) (document.Vectors, error) {
	vectors := document.Vectors{}
	for hit, err := range s.scan(ctx, true, index.In("key_id", keyIDs...)) {
		if errors.Is(err, index.ErrNoIndex) {
			break
		}
		if err != nil {
			return nil, err
		}
		var letter stored
		if json.Unmarshal(hit.Source, &letter) != nil || letter.Version > version {
			continue
		}
		for digest, packed := range letter.Vectors {
			vector := make([]float32, len(packed)/float32Bytes)
			_, _ = binary.Decode(packed, binary.LittleEndian, vector) // it is long enough
			vectors[digest] = vector
		}
	}
	return vectors, nil
}
