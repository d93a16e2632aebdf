package shuffle

import (
	"cmp"
	"iter"
	"math"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// Numbered is a value with its position in a stream.
type Numbered[T any] struct {
	N     int64
	Value T
}

// AfterAll is the position of results that come from no streamed record.
const AfterAll = math.MaxInt64

// MatchInOrder is Match for results that keep the order of the streamed input. The function
// visit emits each result with the position of the record that the result came from. If there
// is more than one round, the results are sorted back into that order.
//
// Deprecated: That sort writes all results to disk. Use [Join], which does not.
//
//go:noinline
func MatchInOrder[K comparable, V, W, U any](t *executor.Task, hk Keyed[K, V], held Input[Entry[K, V]], streamed Input[Entry[K, W]],
	visit func(g *Groups[K, V], streamed Input[Entry[K, Numbered[W]]], emit func(int64, U) bool) bool,
) iter.Seq[U] {
	type numberedEntry = Entry[K, Numbered[W]]
	streamedType, err := newEntryType(codec.TypeOf[numberedEntry](), hk.untyped.key.Type, codec.TypeOf[Numbered[W]](), hk.untyped.equalKeys)
	t.Check(executor.Hopeless(err))
	numbered := Input[numberedEntry]{Fresh: streamed.Fresh, Records: func(yield func(numberedEntry) bool) {
		var n int64
		streamed.Records(func(e Entry[K, W]) bool {
			n++
			return yield(numberedEntry{e.Key, Numbered[W]{n, e.Value}})
		})
	}}
	return func(yield func(U) bool) {
		results := newResultSorter(t, codec.TypeOf[Numbered[U]]())
		defer results.close()
		join := hashJoin{task: t, held: heldTypeOf(hk), streamed: streamedType, visit: func(g *groups, records iter.Seq[*untyped]) bool {
			if g.depth == 0 {
				return visit(&Groups[K, V]{core: g}, numbered, func(_ int64, result U) bool { return yield(result) })
			}
			return visit(&Groups[K, V]{core: g}, Input[numberedEntry]{typedSeq[numberedEntry](records), true}, func(n int64, result U) bool {
				stored := results.records.Add()
				*(*Numbered[U])(unsafe.Pointer(stored)) = Numbered[U]{n, result}
				return results.afterAdd(stored)
			})
		}}
		join.round(heldInputOf(held), part{records: untypedSeq(numbered.Records)}, 0)
		results.finish(func(result *untyped) bool { return yield((*Numbered[U])(unsafe.Pointer(result)).Value) })
	}
}

// newResultSorter sorts records of a Numbered type by their positions.
func newResultSorter(t *executor.Task, numbered codec.Type) *sorter {
	c, err := codec.ForType(numbered.Reflect, nil)
	t.Check(executor.Hopeless(err))
	position := func(record *untyped) int64 { return *(*int64)(unsafe.Pointer(record)) }
	return newSorter(t, recordType{numbered, c}, false, Order[untyped]{
		Compare: func(a, b *untyped) int { return cmp.Compare(position(a), position(b)) },
		Prefix:  func(record *untyped) uint64 { return uint64(position(record)) },
	})
}
