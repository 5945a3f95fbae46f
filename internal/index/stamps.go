package index

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"slices"

	"trino2es/internal/bucket"
	"trino2es/internal/document"
)

const (
	// MaxHits is the most that one search returns under the default index.max_result_window.
	MaxHits = 10_000
	// spansPerScan is about as many spans of buckets as fill one reply. The server looks up all of a scan's spans again for
	// each reply, so more would multiply its work. A query may have 1,024 clauses by default.
	spansPerScan = 50
	// maxBuckets is the most that one aggregation returns under the default search.max_buckets.
	maxBuckets = 65_535
)

// HitsFor returns how many hits to ask for in a search by so many key hashes. Some hashes have several documents.
func HitsFor(keys int) int { return min(2*keys+100, MaxHits) }

type sum struct {
	Value float64 `json:"value"`
}

type sums struct {
	High sum `json:"high"`
	Low  sum `json:"low"`
}

func (s sums) fingerprint(rows int64) bucket.Fingerprint {
	return bucket.Fingerprint{Rows: rows, High: int64(s.High.Value), Low: int64(s.Low.Value)}
}

var sumAggregations = object{"high": object{"sum": object{"field": highField}}, "low": object{"sum": object{"field": lowField}}}

// Fingerprint sums up our documents that match.
func (d *Documents) Fingerprint(ctx context.Context, q Query) (bucket.Fingerprint, error) {
	body := object{"query": All(Ours(), q), "size": 0, "track_total_hits": true, "aggs": sumAggregations}
	reply, err := search[Hit, sums](ctx, d, body, "hits.total", "aggregations")
	return reply.Aggregations.fingerprint(reply.Hits.Total.Value), err
}

// Fingerprints sums up our documents that match, by the own names of their indices. It leaves out an index with none.
func (d *Documents) Fingerprints(ctx context.Context, q Query) (map[string]bucket.Fingerprint, error) {
	type terms struct {
		Indices struct {
			Buckets []struct {
				Name string `json:"key"`
				Rows int64  `json:"doc_count"`
				sums
			} `json:"buckets"`
		} `json:"indices"`
	}
	byIndex := object{"terms": object{"field": "_index", "size": maxBuckets}, "aggs": sumAggregations}
	body := object{"query": All(Ours(), q), "size": 0, "track_total_hits": false, "aggs": object{"indices": byIndex}}
	reply, err := search[Hit, terms](ctx, d, body, "aggregations")
	fingerprints := map[string]bucket.Fingerprint{}
	for _, b := range reply.Aggregations.Indices.Buckets {
		fingerprints[b.Name] = b.fingerprint(b.Rows)
	}
	return fingerprints, err
}

// Buckets sums up our documents that match, by bucket. They must lie in at most 65,535 buckets.
func (d *Documents) Buckets(ctx context.Context, q Query, bits int) (map[int]bucket.Fingerprint, error) {
	type histogram struct {
		Keys struct {
			Buckets []struct {
				First float64 `json:"key"`
				Rows  int64   `json:"doc_count"`
				sums
			} `json:"buckets"`
		} `json:"keys"`
	}
	reply, err := search[Hit, histogram](ctx, d, object{"query": q, "size": 0, "track_total_hits": false, "aggs": object{"keys": object{
		"histogram": object{"field": keyField, "interval": int64(1) << (32 - bits), "min_doc_count": 1},
		"aggs":      sumAggregations,
	}}}, "aggregations")
	buckets := map[int]bucket.Fingerprint{}
	for _, b := range reply.Aggregations.Keys.Buckets {
		buckets[bucket.Of(int32(b.First), bits)] = b.fingerprint(b.Rows)
	}
	return buckets, err
}

// Stamped is one of our documents. Each method that returns one says whether it fills in the address and the
// version.
type Stamped struct {
	document.Stamp
	Address
	Version Version
}

// Stamps returns our documents that have one of the key hashes. Addresses cost several times
// what stamps do, as the server must unpack the stored documents for them.
func (d *Documents) Stamps(ctx context.Context, keys []int32, withAddresses bool) ([]Stamped, error) {
	type hit struct {
		Index   string   `json:"_index"`
		ID      string   `json:"_id"`
		Routing string   `json:"_routing"`
		Sort    [4]int64 `json:"sort"`
	}
	size := HitsFor(len(keys))
	// Sort values are the cheapest way to read fields. A dry run meets indices that do not map them yet.
	var order []object
	for _, field := range []string{keyField, highField, lowField, lookupsField} {
		order = append(order, object{field: object{"missing": 0, "unmapped_type": "long"}})
	}
	body := object{"query": All(WithKeys(keys)), "size": size, "track_total_hits": false, "_source": false, "sort": order}
	paths := []string{"hits.hits.sort", "hits.hits._index", "hits.hits._id", "hits.hits._routing"}
	if !withAddresses {
		body["stored_fields"] = "_none_"
		paths = paths[:1]
	}
	var stamps []Stamped
	for {
		reply, err := search[hit, struct{}](ctx, d, body, paths...)
		if err != nil {
			return nil, err
		}
		hits := reply.Hits.Hits
		stamps = slices.Grow(stamps, len(hits))
		for _, h := range hits {
			stamp := document.Stamp{Key: int32(h.Sort[0]), Hash: document.JoinHash(int32(h.Sort[1]), int32(h.Sort[2])), Lookups: h.Sort[3]}
			stamps = append(stamps, Stamped{Stamp: stamp, Address: Address{Index: d.inner(h.Index), ID: h.ID, Routing: h.Routing}})
		}
		if len(hits) < size {
			return stamps, nil
		}
		body["search_after"] = hits[size-1].Sort
	}
}

// Probe is what one cheap search tells of our documents that have the key hashes of some stamps.
type Probe struct {
	bucket.Fingerprint
	// MayMatch means that a document may have one of the stamps. If it is false, none has.
	MayMatch bool
}

// Probe costs a fraction of Stamps, which returns a hit for each document. It looks for the row hashes with an
// aggregation, because older servers cannot search a field that is not indexed.
func (d *Documents) Probe(ctx context.Context, stamps []document.Stamp) (Probe, error) {
	type matches struct {
		Lows struct {
			Buckets []struct{} `json:"buckets"`
		} `json:"lows"`
		sums
	}
	keys, lows := make([]int32, len(stamps)), make([]int32, len(stamps))
	for i, stamp := range stamps {
		keys[i] = stamp.Key
		lows[i] = int32(stamp.Hash)
	}
	aggregations := maps.Clone(sumAggregations)
	aggregations["lows"] = object{"terms": object{"field": lowField, "include": lows, "size": 1}}
	// Asking for a hit keeps the request, which is never repeated, out of the server's cache.
	reply, err := search[Hit, matches](ctx, d, object{
		"query": All(WithKeys(keys)), "size": 1, "stored_fields": "_none_", "track_total_hits": true, "aggs": aggregations,
	}, "hits.total", "aggregations")
	return Probe{reply.Aggregations.fingerprint(reply.Hits.Total.Value), len(reply.Aggregations.Lows.Buckets) > 0}, err
}

// ScanBuckets yields our documents that match and are in a set of buckets, in key-hash order,
// with their addresses and versions.
func (d *Documents) ScanBuckets(ctx context.Context, q Query, set bucket.Set) iter.Seq2[Stamped, error] {
	return func(yield func(Stamped, error) bool) {
		for spans := range slices.Chunk(slices.Collect(set.Spans()), spansPerScan) {
			ranges := make([]Query, len(spans))
			for i, span := range spans {
				ranges[i] = InSpan(span)
			}
			for hit, err := range d.Scan(ctx, All(q, Any(ranges...)), false, keyField, highField, lowField) {
				var parts [3]int32
				for i := 0; i < len(parts) && err == nil; i++ {
					if err = json.Unmarshal(hit.Sort[i], &parts[i]); err != nil {
						err = fmt.Errorf("the document %q has a hash that trino2es did not write: %w", hit.ID, err)
					}
				}
				stamp := document.Stamp{Key: parts[0], Hash: document.JoinHash(parts[1], parts[2])}
				if !yield(Stamped{stamp, hit.Address(), hit.Version}, err) || err != nil {
					return
				}
			}
		}
	}
}

// Tokens yields every distinct lookup token of the documents that match.
func (d *Documents) Tokens(ctx context.Context, q Query) iter.Seq2[string, error] {
	type key struct {
		Token string `json:"token"`
	}
	type composite struct {
		Tokens struct {
			Buckets []struct {
				Key key `json:"key"`
			} `json:"buckets"`
		} `json:"tokens"`
	}
	return func(yield func(string, error) bool) {
		page := object{"size": MaxHits, "sources": []object{{"token": object{"terms": object{"field": usesField}}}}}
		body := object{"query": q, "size": 0, "track_total_hits": false, "aggs": object{"tokens": object{"composite": page}}}
		for {
			reply, err := search[Hit, composite](ctx, d, body, "aggregations.tokens.buckets.key")
			if err != nil {
				yield("", err)
				return
			}
			buckets := reply.Aggregations.Tokens.Buckets
			for _, b := range buckets {
				if !yield(b.Key.Token, nil) {
					return
				}
			}
			if len(buckets) < MaxHits {
				return
			}
			page["after"] = buckets[MaxHits-1].Key
		}
	}
}
