package resume

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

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

// Type adds a type with its fields at every depth. Another binary may have changed them under the same name, and
// would then decode stored records wrongly.
func (h Hash) Type(t reflect.Type) Hash { return h.typeOnce(t, map[reflect.Type]bool{}) }

func (h Hash) typeOnce(t reflect.Type, seen map[reflect.Type]bool) Hash {
	if h = h.Text(t.String(), t.Kind().String()); seen[t] {
		return h
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			h = h.Text(field.Name, string(field.Tag)).typeOnce(field.Type, seen)
		}
		return h
	case reflect.Map:
		return h.typeOnce(t.Key(), seen).typeOnce(t.Elem(), seen)
	case reflect.Array:
		return h.Text(fmt.Sprint(t.Len())).typeOnce(t.Elem(), seen)
	case reflect.Slice, reflect.Pointer:
		return h.typeOnce(t.Elem(), seen)
	default:
		return h
	}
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
