package codec

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
)

// ErrNaNKey is what a hash function panics with on a NaN, which is not equal to
// itself and so could never be grouped or found.
var ErrNaNKey = keyhash.ErrNaNKey

// HashFor returns a hash function that is the same in every process, and the same for keys
// that are ==. It fails if == on a K would mean something else in another process.
func HashFor[K comparable]() (func(*K) uint64, error) {
	hash, err := HashForType(reflect.TypeFor[K]())
	return *(*func(*K) uint64)(unsafe.Pointer(&hash)), err // both kinds of function take one pointer
}

// HashForType is HashFor for a comparable type that is known only at run time.
func HashForType(t reflect.Type) (func(*Untyped) uint64, error) {
	key, err := keyhash.New(t)
	if err != nil {
		return nil, err
	}
	return func(k *Untyped) uint64 { return key.Hash(unsafe.Pointer(k)) }, nil
}

// HashMany fills hashes for as many keys, which lie stride bytes apart.
type HashMany[K any] func(first *K, stride uintptr, hashes []uint64)

// HashManyFor applies a function from HashFor to many keys.
func HashManyFor[K any](hash func(*K) uint64) HashMany[K] {
	return func(first *K, stride uintptr, hashes []uint64) {
		for i := range hashes {
			hashes[i] = hash((*K)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride)))
		}
	}
}
