package resume

import (
	"encoding/binary"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
)

// Digest is a hash. The zero Digest stands for none.
type Digest [16]byte

// Hash gathers the values of a Digest. The zero value is ready.
type Hash []byte

// Number adds a number.
func (h Hash) Number(n int64) Hash { return binary.AppendVarint(h, n) }

// Text adds strings, each with its length.
func (h Hash) Text(texts ...string) Hash {
	for _, text := range texts {
		h = append(h.Number(int64(len(text))), text...)
	}
	return h
}

// Digest adds another digest.
func (h Hash) Digest(d Digest) Hash { return append(h, d[:]...) }

// Bytes adds data of any size, without copying it.
func (h Hash) Bytes(data []byte) Hash { return h.Digest(Hash(data).Sum()) }

// Sum returns the digest of all that was added.
func (h Hash) Sum() Digest { return xxh3.Hash128(h).Bytes() }

// typeDigests caches TypeDigest, by reflect.Type.
var typeDigests sync.Map

// Type adds the TypeDigest of a type of records.
func (h Hash) Type(t reflect.Type) Hash {
	sum, isKnown := typeDigests.Load(t)
	if !isKnown {
		sum = TypeDigest(t, func(reflect.Type) bool { return false })
		typeDigests.Store(t, sum)
	}
	return h.Digest(sum.(Digest))
}

// TypeDigest covers a type with its fields at every depth. Another binary may have changed them under the same name,
// and would then decode stored records wrongly. Of a handle, such as an RDD, it covers only the name: the fields
// are Vonk's own, as those of a time are Go's.
func TypeDigest(t reflect.Type, isHandle func(reflect.Type) bool) Digest {
	var h Hash
	seen := map[reflect.Type]bool{reflect.TypeFor[time.Time](): true}
	var add func(t reflect.Type)
	add = func(t reflect.Type) {
		if h = h.Text(t.String(), t.Kind().String()); seen[t] || isHandle(t) {
			return
		}
		switch seen[t] = true; t.Kind() {
		case reflect.Struct:
			for field := range t.Fields() {
				h = h.Text(field.Name, string(field.Tag))
				add(field.Type)
			}
		case reflect.Map:
			add(t.Key())
			add(t.Elem())
		case reflect.Array:
			h = h.Number(int64(t.Len()))
			add(t.Elem())
		case reflect.Slice, reflect.Pointer:
			add(t.Elem())
		default:
		}
	}
	add(t)
	return h.Sum()
}

// occurrences tells apart the things that one run asks for in the same way. Each gets the lowest number that is free.
type occurrences map[Digest]*numbers

type numbers struct {
	next  int64
	freed []int64
}

func (o occurrences) take(of Digest) int64 {
	n := o[of]
	if n == nil {
		n = &numbers{}
		o[of] = n
	}
	if len(n.freed) > 0 {
		lowest := n.freed[0]
		n.freed = n.freed[1:]
		return lowest
	}
	n.next++
	return n.next - 1
}

func (o occurrences) free(of Digest, number int64) {
	o[of].freed = append(o[of].freed, number)
	slices.Sort(o[of].freed)
}
