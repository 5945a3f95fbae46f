package logstash

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spaolacci/murmur3"

	"trino2es/internal/job"
)

const (
	murmur32  = "MURMUR3"
	murmur128 = "MURMUR3_128"
)

var hashes = map[string]func() hash.Hash{
	murmur32:  func() hash.Hash { return murmur3.New32() },
	murmur128: func() hash.Hash { return murmur3.New128WithSeed(2) },
	"MD5":     md5.New,
	"SHA1":    sha1.New,
	"SHA256":  sha256.New,
	"SHA384":  sha512.New384,
	"SHA512":  sha512.New,
}

// digester hashes text as one fingerprint filter does.
type digester struct {
	method string
	base64 bool
	pool   sync.Pool // of *hashing
}

// hashing is the reusable state of one hash.
type hashing struct {
	hash hash.Hash
	sum  []byte
}

func newDigester(id *job.LogstashID, secret string) (*digester, error) {
	d := &digester{method: strings.ToUpper(cmp.Or(id.Method, "SHA1")), base64: id.Base64Encode}
	plain := hashes[d.method]
	keyed := id.KeyEnv != "" && d.method != murmur32 && d.method != murmur128
	switch {
	case plain == nil:
		return nil, job.Mistakef("id.logstash.method", "%q cannot be reproduced", id.Method)
	case keyed && secret == "":
		return nil, job.Mistakef("id.logstash.key_env", "%s is not set; "+
			"set it to the fingerprint filter's key, here and where the worker runs", id.KeyEnv)
	case keyed:
		d.pool.New = func() any { return &hashing{hash: hmac.New(plain, []byte(secret))} }
	default:
		d.pool.New = func() any { return &hashing{hash: plain()} }
	}
	return d, nil
}

// appendInteger writes the bytes to hash for an integer that is not concatenated with other sources.
func (d *digester) appendInteger(dst []byte, n int64) []byte {
	switch {
	case d.method == murmur128 && n >= math.MinInt32 && n <= math.MaxInt32:
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	case d.method == murmur128 || d.method == murmur32:
		return binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
	return strconv.AppendInt(dst, n, 10)
}

// replace puts the fingerprint of dst[start:] in its place.
func (d *digester) replace(dst []byte, start int) []byte {
	h := d.pool.Get().(*hashing)
	defer d.pool.Put(h)
	h.hash.Reset()
	h.hash.Write(dst[start:])
	h.sum = h.hash.Sum(h.sum[:0])
	dst = dst[:start]
	switch d.method {
	case murmur32:
		return strconv.AppendUint(dst, uint64(binary.BigEndian.Uint32(h.sum)), 10)
	case murmur128:
		slices.Reverse(h.sum[:8])
		slices.Reverse(h.sum[8:])
	}
	if d.base64 {
		return base64.StdEncoding.AppendEncode(dst, h.sum)
	}
	return hex.AppendEncode(dst, h.sum)
}
