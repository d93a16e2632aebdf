package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// ErrNaNKey is what a hash function panics with on a NaN, which is not equal to
// itself and so could never be grouped or found.
var ErrNaNKey = errors.New("a key is NaN, which equals nothing: filter such records out or give them another key")

// HashFor returns a hash of K that is the same in every process, and the same
// for keys that are ==. It fails if == would mean something else after a trip
// to another process.
func HashFor[K comparable]() (func(*K) uint64, error) {
	t := reflect.TypeFor[K]()
	if err := checkKey(t, t.String()); err != nil {
		return nil, err
	}
	if t.Kind() == reflect.String {
		return func(k *K) uint64 { return hashString(*(*string)(unsafe.Pointer(k))) }, nil
	} else if isWord(t) {
		return func(k *K) uint64 { return mix(*(*uint64)(unsafe.Pointer(k))) }, nil
	}
	parts := keyParts(t, 0)
	return func(k *K) (h uint64) {
		for _, part := range parts {
			h = mix(h + part.hash(unsafe.Add(unsafe.Pointer(k), part.offset)))
		}
		return h
	}, nil
}

func isWord(t reflect.Type) bool {
	return t.Size() == 8 && t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr
}

// HashMany fills hashes for as many keys, which lie stride bytes apart.
type HashMany[K any] func(first *K, stride uintptr, hashes []uint64)

// HashManyFor returns the form of what HashFor gave that makes no call for each of
// the commonest keys.
func HashManyFor[K any](hash func(*K) uint64) HashMany[K] {
	switch t := reflect.TypeFor[K](); {
	case t.Kind() == reflect.String:
		return func(first *K, stride uintptr, hashes []uint64) {
			for i := range hashes {
				hashes[i] = hashString(*(*string)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride)))
			}
		}
	case isWord(t):
		return func(first *K, stride uintptr, hashes []uint64) {
			for i := range hashes {
				hashes[i] = mix(*(*uint64)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride)))
			}
		}
	}
	return func(first *K, stride uintptr, hashes []uint64) {
		for i := range hashes {
			hashes[i] = hash((*K)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride)))
		}
	}
}

func checkKey(t reflect.Type, path string) error {
	if t == reflect.TypeFor[time.Time]() {
		return fmt.Errorf("%s is a time.Time, whose == also compares zones, so it cannot be a key: use its UnixNano", path)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Chan, reflect.Interface:
		return fmt.Errorf("%s is of type %s, whose identity does not survive between tasks, so it cannot be a key", path, t)
	case reflect.Array:
		return checkKey(t.Elem(), path+"[]")
	case reflect.Struct:
		for field := range t.Fields() {
			if err := checkKey(field.Type, path+"."+field.Name); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

// keyPart is a string, a float, or size bytes that are equal when the bits are.
type keyPart struct {
	kind         reflect.Kind
	offset, size uintptr
}

func keyParts(t reflect.Type, offset uintptr) (parts []keyPart) {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Name != "_" {
				parts = append(parts, keyParts(field.Type, offset+field.Offset)...)
			}
		}
		return parts
	case reflect.Array:
		if kind := t.Elem().Kind(); kind >= reflect.Bool && kind <= reflect.Uintptr {
			break
		}
		for i := range uintptr(t.Len()) {
			parts = append(parts, keyParts(t.Elem(), offset+i*t.Elem().Size())...)
		}
		return parts
	case reflect.Complex64:
		return keyParts(reflect.TypeFor[[2]float32](), offset)
	case reflect.Complex128:
		return keyParts(reflect.TypeFor[[2]float64](), offset)
	default:
	}
	return []keyPart{{t.Kind(), offset, t.Size()}}
}

func (p keyPart) hash(at unsafe.Pointer) uint64 {
	switch p.kind {
	case reflect.String:
		return hashString(*(*string)(at))
	case reflect.Float32:
		return floatBits(float64(*(*float32)(at)))
	case reflect.Float64:
		return floatBits(*(*float64)(at))
	default:
		return xxh3.Hash(unsafe.Slice((*byte)(at), p.size))
	}
}

func floatBits(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		panic(ErrNaNKey)
	case f == 0: // also -0
		return 0
	}
	return math.Float64bits(f)
}

// hashString has one path for the usual lengths. In text they follow no pattern, so
// each branch on them would be guessed wrong. The method and constants are wyhash's.
func hashString(s string) uint64 {
	n := len(s)
	if n < 4 || n > 16 {
		return xxh3.HashString(s)
	}
	// Four words cover the string, overlapping as much as they must.
	start, inner := unsafe.Pointer(unsafe.StringData(s)), n>>3<<2
	word := func(at int) uint64 { return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(start, at))[:])) }
	high, low := bits.Mul64((word(0)<<32|word(inner))^0xa0761d6478bd642f, (word(n-4)<<32|word(n-4-inner))^0xe7037ed1a0b428db)
	high, low = bits.Mul64(low^0xa0761d6478bd642f^uint64(n), high^0xe7037ed1a0b428db)
	return high ^ low
}

// mix spreads every bit of x over the result, as SplitMix64 does.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
