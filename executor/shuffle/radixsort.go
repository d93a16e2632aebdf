package shuffle

import (
	"iter"
	"slices"
)

// sortKey stands for a record while sorting. It holds no pointer, so it is cheap
// to move and the garbage collector ignores it.
type sortKey struct {
	prefix uint64
	index  int
}

// sortKeyCost allows for the second array of a radix pass.
const sortKeyCost = 2 * 16

// runsOf yields the runs of keys that agree in the bits of mask.
func runsOf(keys []sortKey, mask uint64) iter.Seq[[]sortKey] {
	return func(yield func([]sortKey) bool) {
		for n := 1; len(keys) > 0; keys, n = keys[n:], 1 {
			for n < len(keys) && (keys[n].prefix^keys[0].prefix)&mask == 0 {
				n++
			}
			if !yield(keys[:n]) {
				return
			}
		}
	}
}

// sortByPrefix is a stable radix sort on the bytes of mask. It skips the bytes in
// which all prefixes agree.
func sortByPrefix(keys []sortKey, mask uint64) []sortKey {
	var differing uint64
	for _, key := range keys {
		differing |= (key.prefix ^ keys[0].prefix) & mask
	}
	var spare []sortKey
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [257]int
		for _, key := range keys {
			starts[int(byte(key.prefix>>shift))+1]++
		}
		for b := range 256 {
			starts[b+1] += starts[b]
		}
		spare = slices.Grow(spare[:0], len(keys))[:len(keys)]
		for _, key := range keys {
			at := &starts[byte(key.prefix>>shift)]
			spare[*at] = key
			*at++
		}
		keys, spare = spare, keys
	}
	return keys
}
