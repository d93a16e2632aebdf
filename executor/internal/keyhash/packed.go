package keyhash

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"unsafe"
)

// Packed is a key with strings, in 16 bytes that hold no pointer. A table hashes and
// compares these with a few instructions, and never visits the strings.
//
// Equal keys have equal Packed forms. The reverse holds if the form is Exact. A key
// that is too long for that is represented by its hash.
type Packed [16]byte

const (
	// The last byte of a Packed is tooLong, or else at most packedRoom.
	packedRoom = 15
	tooLong    = 0xff
)

// Exact reports whether no other key has the same form.
func (p *Packed) Exact() bool { return p[packedRoom] != tooLong }

// Hash is for use within a table. It is not the key's Hash.
func (p *Packed) Hash() uint64 {
	return hashWords(binary.LittleEndian.Uint64(p[:]), binary.LittleEndian.Uint64(p[8:]))
}

func hashWords(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xbf58476d1ce4e5b9)
	return high ^ low
}

func (p *Packed) set(low, high uint64) {
	binary.LittleEndian.PutUint64(p[:], low)
	binary.LittleEndian.PutUint64(p[8:], high)
}

// Packs reports whether the keys have strings, and may be short enough to Pack exactly.
func (k *Key) Packs() bool { return k.packs }

func canPack(parts []keyPart) bool {
	strings, least := 0, 0
	for _, part := range parts {
		switch part.kind {
		case reflect.Float32, reflect.Float64: // 0 and -0 are equal, and their bytes are not
			return false
		case reflect.String:
			strings, least = strings+1, least+2
		default:
			least += int(part.size)
		}
	}
	return strings > 0 && least <= packedRoom
}

// Pack fills packed with the form of each key, and hashes with the Hash of each form.
// It reports whether all forms are exact.
func (k *Key) Pack(keys Column, packed []Packed, hashes []uint64) (exact bool) {
	packed, hashes = packed[:keys.Len], hashes[:keys.Len]
	if k.isString {
		return packStrings(keys, packed, hashes)
	}
	clear(packed)
	for _, part := range k.parts {
		part.appendTo(packed, keys)
	}
	exact = true
	for i := range packed {
		if !packed[i].Exact() {
			exact = false
			packed[i].set(k.Hash(keys.At(i)), tooLong<<56)
		}
		hashes[i] = packed[i].Hash()
	}
	return exact
}

// packStrings covers a string with three overlapping pieces, and adds its length. So
// it rarely branches on the length, which in text follows no pattern.
func packStrings(keys Column, packed []Packed, hashes []uint64) (exact bool) {
	hashes, exact = hashes[:len(packed)], true
	for i := range packed {
		s := *(*string)(keys.At(i))
		start, n := unsafe.Pointer(unsafe.StringData(s)), uint(len(s))
		low, high := uint64(0), uint64(n)<<56
		switch {
		case n-4 <= 8:
			low, high = fourBytes(start, 0)|fourBytes(start, n/2-2)<<32, high|fourBytes(start, n-4)
		case n > 12:
			packed[i].set(hashString(s), tooLong<<56)
			hashes[i], exact = packed[i].Hash(), false
			continue
		case n > 0:
			low = uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
		}
		packed[i].set(low, high)
		hashes[i] = hashWords(low, high)
	}
	return exact
}

func fourBytes(start unsafe.Pointer, offset uint) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(start, offset))[:]))
}

// appendTo adds one field of each key to its form, whose last byte counts the bytes
// in use. A string goes after its length, so the fields' bounds are part of the form.
func (p keyPart) appendTo(packed []Packed, keys Column) {
	for i := range packed {
		form, at := &packed[i], unsafe.Add(keys.At(i), p.offset)
		used, n := uint(form[packedRoom]), uint(p.size)
		if p.kind == reflect.String {
			s := *(*string)(at)
			at, n = unsafe.Pointer(unsafe.StringData(s)), uint(len(s))
			form[used%16] = byte(n)
			used++
		}
		if used+n > packedRoom {
			form[packedRoom] = tooLong
			continue
		}
		for j := range n {
			form[(used+j)%16] = *(*byte)(unsafe.Add(at, j))
		}
		form[packedRoom] = byte(used + n)
	}
}
