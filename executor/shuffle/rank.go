package shuffle

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/vonk/vonk/executor/internal/keyhash"
)

// rankOf gives the order in which keys come out of a table. Spills divide keys by
// its leading bits, so the order is the same whether or not they happen.
//
// The rank depends on all bits of the hash: the high bits are the same throughout a
// partition, and the low bits must stay varied for the table that reads a part.
func rankOf(hash uint64) uint64 { return hash * 0x9e3779b97f4a7c15 }

// rankCost is the bytes that inRankOrder takes for each key.
const rankCost = 2 * 8

// inRankOrder yields the numbers of a table's keys, a batch at a time and with their
// entries prefetched. Keys of equal rank keep the order of their arrival.
func inRankOrder(key *keyhash.Key, stored keyhash.Column) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		buffer := make([]int32, min(batchSize, stored.Len))
		for some := range slices.Chunk(sortByRank(key, stored), batchSize) {
			numbers := buffer[:len(some)]
			for i, item := range some {
				numbers[i] = int32(item)
			}
			if key.Prefetch(stored, numbers); !yield(numbers) {
				return
			}
		}
	}
}

// sortByRank returns an item for each key, with 32 bits of its rank above its number.
// Ranks are evenly spread, so a radix sort on a few more bits than it takes to count
// the keys leaves few ties.
func sortByRank(key *keyhash.Key, stored keyhash.Column) []uint64 {
	items := rankItems(key, stored)
	if len(items) < 2 {
		return items
	}
	const maxDigit = 11
	wanted := min(bits.Len(uint(len(items)))+4, 30)
	passes := (wanted + maxDigit - 1) / maxDigit
	digit := (wanted + passes - 1) / passes
	unsorted, spare := 64-passes*digit, make([]uint64, len(items))
	for shift := unsorted; shift < 64; shift += digit {
		radixPass(spare, items, uint(shift), uint(digit))
		items, spare = spare, items
	}

	rank := func(item uint64) uint64 { return rankOf(key.Hash(stored.At(int(int32(item))))) }
	compare := func(a, b uint64) int {
		if a>>32 == b>>32 {
			return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
		}
		return cmp.Compare(a, b)
	}
	for from, to, tie := 0, 1, uint64(1)<<unsorted; to <= len(items); from, to = to, to+1 {
		for to < len(items) && items[from]^items[to] < tie {
			to++
		}
		if to-from > 1 {
			slices.SortFunc(items[from:to], compare)
		}
	}
	return items
}

// rankItems skips the leading bits that all ranks share, as in the part of a spill.
func rankItems(key *keyhash.Key, stored keyhash.Column) []uint64 {
	items := make([]uint64, stored.Len)
	inAny, inAll := uint64(0), ^uint64(0)
	for from := 0; from < len(items); from += batchSize {
		some := key.HashAll(stored.Slice(from, batchSize), items[from:])
		for i, hash := range some {
			some[i] = rankOf(hash)
			inAny, inAll = inAny|some[i], inAll&some[i]
		}
	}
	shared := bits.LeadingZeros64(inAny^inAll) & 63
	for i, rank := range items {
		items[i] = rank<<shared>>32<<32 | uint64(i)
	}
	return items
}

// radixPass is a stable counting sort on width bits of each item, from shift up.
func radixPass(to, from []uint64, shift, width uint) {
	starts, mask := make([]uint32, 1<<width), uint64(1)<<width-1
	for _, item := range from {
		starts[item>>(shift&63)&mask]++
	}
	var sum uint32
	for i, count := range starts {
		starts[i], sum = sum, sum+count
	}
	for _, item := range from {
		at := &starts[item>>(shift&63)&mask]
		to[*at] = item
		*at++
	}
}
