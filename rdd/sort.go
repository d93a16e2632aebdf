package rdd

import (
	"cmp"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// keyOrder orders records that start with a K: pairs, or records that are their own keys.
//
//go:noinline
func keyOrder[K any](compare func(a, b K) int) steps.Order {
	return steps.Order{Key: records.TypeOf[K](), Compare: func(a, b records.Pointer) int {
		return compare(*(*K)(unsafe.Pointer(a)), *(*K)(unsafe.Pointer(b)))
	}}
}

//go:noinline
func naturalOrder[K cmp.Ordered]() steps.Order {
	prefix := codec.PrefixFor[K]()
	return steps.Order{
		Key:     records.TypeOf[K](),
		Compare: func(a, b records.Pointer) int { return cmp.Compare(*(*K)(unsafe.Pointer(a)), *(*K)(unsafe.Pointer(b))) },
		Prefix:  *(*func(records.Pointer) uint64)(unsafe.Pointer(&prefix)), // both kinds of function take one pointer
	}
}

// SortByKey sorts the pairs by key, within and across partitions. Equal keys keep
// their order. The first action runs a job that samples the keys.
func SortByKey[K cmp.Ordered, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{h: steps.Sort("SortByKey", r.h, naturalOrder[K](), shuffleOptions(opts)).KeepingKeys()}
}

// Sort is SortByKey for records that are their own keys.
func Sort[T cmp.Ordered](r RDD[T], opts ...ShuffleOption) RDD[T] {
	return RDD[T]{h: steps.Sort("Sort", r.h, naturalOrder[T](), shuffleOptions(opts))}
}

// SortBy is Sort in the order of compare, which works as for slices.SortFunc.
func SortBy[T any](r RDD[T], compare func(a, b T) int, opts ...ShuffleOption) RDD[T] {
	h := steps.Sort("SortBy", r.h, keyOrder(compare), shuffleOptions(opts))
	h.Dataset().Parents[0].RequireFunction(compare != nil) // the parent's layout is the first to call compare
	return RDD[T]{h: h}
}

// SortWithinPartitions sorts each partition by itself. After PartitionBy, it
// gives each key's records in a chosen order.
func SortWithinPartitions[T any](r RDD[T], compare func(a, b T) int) RDD[T] {
	h := steps.SortEachPartition("SortWithinPartitions", r.h, keyOrder(compare), false)
	h.Dataset().RequireFunction(compare != nil)
	return RDD[T]{h: h.KeepingKeys()}
}
