// Package keyhash hashes keys, and packs short ones for quick comparison.
package keyhash

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/prefetch"
)

// Key describes a type of key. Its methods take keys by address, a batch at a time,
// so they are compiled once and not again for each of the user's types.
type Key struct {
	parts []keyPart
	// isString and isWord say that the type itself, and no struct around it, is a
	// string or a 64-bit integer.
	isString, isWord bool
	packs            bool
}

// keyPart is a string, a float, or size bytes that are equal when the bits are.
type keyPart struct {
	kind         reflect.Kind
	offset, size uintptr
}

// New fails if == on the type would mean something else after a trip to another process.
func New(t reflect.Type) (*Key, error) {
	if err := Check(t, t.String()); err != nil {
		return nil, err
	}
	parts := keyParts(t, 0)
	return &Key{
		parts: parts, packs: canPack(parts), isString: t.Kind() == reflect.String,
		isWord: t.Size() == 8 && t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr,
	}, nil
}

// IsWord reports whether a key is a 64-bit integer.
func (k *Key) IsWord() bool { return k.isWord }

// StringOffsets locates the strings in a key.
func (k *Key) StringOffsets() (offsets []uintptr) {
	for _, p := range k.parts {
		if p.kind == reflect.String {
			offsets = append(offsets, p.offset)
		}
	}
	return offsets
}

// Prefetch asks for some keys of a column, with their records, and then for their first
// string. It takes at most 128 indexes, and skips negative ones.
func (k *Key) Prefetch(keys Column, indexes []int32) {
	prefetch.Elements(keys.First, keys.Stride, indexes)
	if size := keys.Stride; size&(size-1) != 0 { // then a record may lie on two cache lines
		keys.PrefetchEnds(indexes)
	}
	first := slices.IndexFunc(k.parts, func(p keyPart) bool { return p.kind == reflect.String })
	if first < 0 {
		return
	}
	var wanted [128]uintptr
	for i, index := range indexes {
		if index >= 0 {
			wanted[i] = *(*uintptr)(unsafe.Add(keys.At(int(index)), k.parts[first].offset)) // a string starts with its address
		}
	}
	prefetch.All(wanted[:len(indexes)])
}

// Column locates the keys of a slice of records that each start with their key.
type Column struct {
	First  unsafe.Pointer
	Stride uintptr
	Len    int
}

// ColumnOf returns the column of the records' first field.
func ColumnOf[T any](records []T) Column {
	return Column{unsafe.Pointer(unsafe.SliceData(records)), unsafe.Sizeof(records[0]), len(records)}
}

// At returns the address of a key. It does not check i.
func (c Column) At(i int) unsafe.Pointer { return unsafe.Add(c.First, uintptr(i)*c.Stride) }

// Slice returns at most n keys, from the one at from.
func (c Column) Slice(from, n int) Column { return Column{c.At(from), c.Stride, min(n, c.Len-from)} }

// PrefetchEnds asks for the last byte of some records, of which there must be one.
func (c Column) PrefetchEnds(indexes []int32) {
	prefetch.Elements(unsafe.Add(c.First, c.Stride-1), c.Stride, indexes)
}

// Check is the error of New, in which path names the type.
func Check(t reflect.Type, path string) error {
	if t == reflect.TypeFor[time.Time]() {
		return fmt.Errorf("%s is a time.Time, whose == also compares zones, so it cannot be a key: use its UnixNano", path)
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Chan, reflect.Interface:
		return fmt.Errorf("%s is of type %s, whose identity does not survive between tasks, so it cannot be a key", path, t)
	case reflect.Array:
		return Check(t.Elem(), path+"[]")
	case reflect.Struct:
		for field := range t.Fields() {
			if err := Check(field.Type, path+"."+field.Name); err != nil {
				return err
			}
		}
	default:
	}
	return nil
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
