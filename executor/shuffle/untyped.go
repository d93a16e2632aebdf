package shuffle

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

// untyped is the record of every operator's core, which is compiled once. The exported
// generic functions keep only the loops that touch each record.
type untyped = codec.Untyped

func erase[T any](value *T) *untyped { return (*untyped)(unsafe.Pointer(value)) }

// fieldAt returns the address of a record's field.
func fieldAt(record *untyped, offset uintptr) *untyped {
	return (*untyped)(unsafe.Add(unsafe.Pointer(record), offset))
}

// byValue adapts a consumer of records to a producer of their addresses.
//
//go:noinline
func byValue[T any](yield func(T) bool) func(*untyped) bool {
	return func(record *untyped) bool { return yield(*(*T)(unsafe.Pointer(record))) }
}

//go:noinline
func typedSeq[T any](records iter.Seq[*untyped]) iter.Seq[T] {
	return func(yield func(T) bool) { records(byValue(yield)) }
}

// untypedSeq yields the address of a copy of each record, which the next record overwrites.
//
//go:noinline
func untypedSeq[T any](records iter.Seq[T]) iter.Seq[*untyped] {
	return func(yield func(*untyped) bool) {
		copied := new(T)
		records(func(record T) bool {
			*copied = record
			return yield(erase(copied))
		})
	}
}

// recordType is a type with its codec.
type recordType struct {
	codec.Type
	codec codec.Codec[untyped]
}

// entryType describes an Entry[K, V]. The key is at the entry's own address.
type entryType struct {
	entry, key, value recordType
	valueOffset       uintptr
	hasher            *keyhash.Key
	equalKeys         func(a, b unsafe.Pointer) bool
}

func newEntryType(entry, key, value codec.Type, equalKeys func(a, b unsafe.Pointer) bool) (_ *entryType, err error) {
	e := &entryType{
		entry: recordType{Type: entry}, key: recordType{Type: key}, value: recordType{Type: value},
		valueOffset: entry.Reflect.Field(1).Offset, equalKeys: equalKeys,
	}
	e.hasher, err = keyhash.New(key.Reflect)
	for _, part := range []*recordType{&e.key, &e.value, &e.entry} {
		if err == nil {
			part.codec, err = codec.ForType(part.Reflect, nil)
		}
	}
	return e, err
}

func (e *entryType) hash(key *untyped) uint64 { return e.hasher.Hash(unsafe.Pointer(key)) }
