package keyhash

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// ErrNaNKey is what hashing a NaN panics with.
var ErrNaNKey = errors.New("a key is NaN, which equals nothing: filter such records out or give them another key")

// Hash is the same in every process, and the same for keys that are ==. It decides
// partitions and the order within them, so its values must never change.
func (k *Key) Hash(key unsafe.Pointer) (hash uint64) {
	switch {
	case k.isWord:
		return mix(*(*uint64)(key))
	case k.isString:
		return hashString(*(*string)(key))
	}
	for _, part := range k.parts {
		hash = mix(hash + part.hash(unsafe.Add(key, part.offset)))
	}
	return hash
}

// HashAll returns the Hash of each key, in buffer. It takes one field of all keys at a
// time, so that each loop is short and its steps do not wait for each other.
func (k *Key) HashAll(keys Column, buffer []uint64) []uint64 {
	hashes := buffer[:keys.Len]
	switch {
	case k.isWord:
		for i := range hashes {
			hashes[i] = mix(*(*uint64)(keys.At(i)))
		}
	case k.isString:
		for i := range hashes {
			hashes[i] = hashString(*(*string)(keys.At(i)))
		}
	default:
		clear(hashes)
		for _, part := range k.parts {
			part.mixInto(hashes, keys)
		}
	}
	return hashes
}

// QuickHashAll is HashAll for use within a table. It does less work on integers, and
// its values may change.
func (k *Key) QuickHashAll(keys Column, buffer []uint64) []uint64 {
	hashes := buffer[:keys.Len]
	clear(hashes)
	for _, part := range k.parts {
		if !part.isEightBytes() {
			part.mixInto(hashes, keys)
			continue
		}
		for i := range hashes {
			hashes[i] = fold(fold(hashes[i] ^ binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(keys.At(i), part.offset))[:])))
		}
	}
	return hashes
}

func fold(x uint64) uint64 {
	high, low := bits.Mul64(x, 0x9e3779b97f4a7c15)
	return high ^ low
}

func (p keyPart) isEightBytes() bool {
	return p.size == 8 && p.kind != reflect.Float64 && p.kind != reflect.String
}

func (p keyPart) mixInto(hashes []uint64, keys Column) {
	if p.isEightBytes() {
		for i := range hashes {
			hashes[i] = mix(hashes[i] + hashEightBytes(unsafe.Add(keys.At(i), p.offset)))
		}
		return
	}
	for i := range hashes {
		hashes[i] = mix(hashes[i] + p.hash(unsafe.Add(keys.At(i), p.offset)))
	}
}

func (p keyPart) hash(at unsafe.Pointer) uint64 {
	switch {
	case p.kind == reflect.String:
		return hashString(*(*string)(at))
	case p.kind == reflect.Float32:
		return floatBits(float64(*(*float32)(at)))
	case p.kind == reflect.Float64:
		return floatBits(*(*float64)(at))
	case p.size == 8:
		return hashEightBytes(at)
	}
	return xxh3.Hash(unsafe.Slice((*byte)(at), p.size))
}

// hashEightBytes is XXH3 of eight bytes, in a form that the compiler can inline.
func hashEightBytes(at unsafe.Pointer) uint64 {
	x := bits.RotateLeft64(binary.LittleEndian.Uint64((*[8]byte)(at)[:]), 32) ^ 0xc73ab174c5ecd5a2
	x = (x ^ bits.RotateLeft64(x, 49) ^ bits.RotateLeft64(x, 24)) * 0x9fb21c651e98df25
	x = (x ^ (x>>35 + 8)) * 0x9fb21c651e98df25
	return x ^ x>>28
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
