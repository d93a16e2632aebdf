package shuffle

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

// table is a hash table that keeps its entries in the order of their arrival.
// Unlike a Go map it has a known size and the same order in every process.
type table struct {
	index *index
	// entries are structs that start with their key.
	entries slice
	keyType recordType
	// flatKeySize is the size of a key, or zero if keys point to other memory.
	flatKeySize uintptr
	// keys holds copies of the keys' strings, close together and apart from the read buffers.
	keys codec.Arena
}

// newTable takes its type of key from keyed. The entries may have other values than keyed's.
func newTable(keyed *entryType, entry reflect.Type) table {
	t := table{index: newIndex(keyed.hasher, keyed.equalKeys), entries: newSlice(entry, 0), keyType: keyed.key}
	if keyed.key.codec.Flat() {
		t.flatKeySize = keyed.key.Reflect.Size()
	}
	return t
}

// addAll returns the number of each key's entry, and where in the batch each new key first
// comes. New keys get the next entries. Both results are valid until the next call.
func (t *table) addAll(batch keyhash.Column) (numbers, added []int32) {
	numbers, added = t.index.addAll(batch, t.entries.column())
	first := t.entries.extend(len(added))
	for i, at := range added {
		t.setKey(first+i, recordAt(batch, int(at)))
	}
	return numbers, added
}

func (t *table) setKey(entry int, key *untyped) {
	stored := t.entries.at(entry)
	switch t.flatKeySize { // the commonest keys need no call
	case 8:
		*(*[8]byte)(unsafe.Pointer(stored)) = *(*[8]byte)(unsafe.Pointer(key))
	case 16:
		*(*[16]byte)(unsafe.Pointer(stored)) = *(*[16]byte)(unsafe.Pointer(key))
	default:
		t.keyType.Assign(stored, key)
		t.keyType.codec.Clone(&t.keys, stored)
	}
}

// clear frees all entries.
func (t *table) clear() {
	t.index.clear()
	t.entries.release()
	t.keys = codec.Arena{}
}

// size estimates the bytes that the table holds and that sorting its entries would take, without
// what the values point to. A table that is about to double is counted as if it had.
func (t *table) size() int64 {
	room := t.entries.cap
	if t.entries.len+batchSize >= room {
		room *= 2
	}
	return t.index.size(room) + int64(room)*int64(t.entries.size) + int64(t.keys.Size()+t.entries.len*rankCost)
}
