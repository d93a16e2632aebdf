package rdd

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Optional is the side of an outer join that may have had no match.
type Optional[T any] struct {
	Value   T
	Present bool
}

func some[T any](v T) Optional[T] { return Optional[T]{v, true} }

// matchByKey is the step behind every operation on the keys of two inputs. The right
// input is held in memory, or on disk if need be, and the left input streams past. Divisible says
// for each input whether compute is right for any part of a key's records there.
//
//go:noinline
func matchByKey[K comparable, V, W, U any](op string, a, b handle, opts []ShuffleOption, divisible [2]bool,
	compute func(t *executor.Task, partition int, left keyedInput[K, V], right keyedInput[K, W], yield func(Pair[K, U]) bool),
) handle {
	left, right := byKey[K, V](op, a, opts, b), byKey[K, W](op, b, opts, a)
	h := steps.Match(op, records.TypeOf[Pair[K, U]](), left.h, right.h, divisible, shuffleOptions(opts))
	h.Dataset().Compute = func(t *executor.Task, partition int, out records.Consumer) {
		compute(t, partition, left, right, records.Typed[Pair[K, U]](out))
	}
	return h
}

// joiner says what a join makes of two values, and of a value that has no match. A
// nil function drops such values.
type joiner[V, W, U any] struct {
	both      func(V, W) U
	leftOnly  func(V) U
	rightOnly func(W) U
	// once makes one result of a key, however many values either side has.
	once bool
}

//go:noinline
func join[K comparable, V, W, U any](op string, a, b handle, opts []ShuffleOption, j joiner[V, W, U]) handle {
	// A value that has no match is known only to a task that has all of the other input's values.
	divisible := [2]bool{j.rightOnly == nil && !j.once, j.leftOnly == nil && !j.once}
	return matchByKey(op, a, b, opts, divisible, func(t *executor.Task, partition int, left keyedInput[K, V], right keyedInput[K, W], yield func(Pair[K, U]) bool) {
		results := shuffle.Joiner[K, W, V]{Once: j.once}
		if j.both != nil {
			// Results that repeat a value get a copy each, which later steps may change.
			copyLeft, copyRight := copier[V](t), copier[W](t)
			results.Both = func(e *shuffle.Entry[K, V], w W, repeated, shared bool) bool {
				v := e.Value
				if repeated {
					v = copyWith(copyLeft, v)
				}
				if shared {
					w = copyWith(copyRight, w)
				}
				return yield(Pair[K, U]{e.Key, j.both(v, w)})
			}
		}
		if j.leftOnly != nil {
			results.StreamedOnly = func(e *shuffle.Entry[K, V]) bool { return yield(Pair[K, U]{e.Key, j.leftOnly(e.Value)}) }
		}
		if j.rightOnly != nil {
			results.HeldOnly = func(key K, w W) bool { return yield(Pair[K, U]{key, j.rightOnly(w)}) }
		}
		shuffle.Join(t, right.keyed, readKeyed(t, right, partition), left.keyed, readKeyed(t, left, partition), results)
	})
}

// Join pairs every value of a with every value of b that has the same key. It is
// quickest with the smaller input as b. With adaptive.enabled, the results of one key
// may be in several partitions, in this and the other joins.
func Join[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[V, W]]] {
	return RDD[Pair[K, Pair[V, W]]]{h: join[K]("Join", a.h, b.h, opts, joiner[V, W, Pair[V, W]]{both: KV[V, W]})}
}

// LeftJoin is Join that also keeps the values of a that have no match.
func LeftJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[V, Optional[W]]]] {
	type joined = Pair[V, Optional[W]]
	return RDD[Pair[K, joined]]{h: join[K]("LeftJoin", a.h, b.h, opts, joiner[V, W, joined]{
		both:     func(v V, w W) joined { return joined{v, some(w)} },
		leftOnly: func(v V) joined { return joined{Key: v} },
	})}
}

// RightJoin is Join that also keeps the values of b that have no match.
func RightJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[Optional[V], W]]] {
	type joined = Pair[Optional[V], W]
	return RDD[Pair[K, joined]]{h: join[K]("RightJoin", a.h, b.h, opts, joiner[V, W, joined]{
		both:      func(v V, w W) joined { return joined{some(v), w} },
		rightOnly: func(w W) joined { return joined{Value: w} },
	})}
}

// FullJoin is Join that also keeps the values of either input that have no match.
func FullJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[Optional[V], Optional[W]]]] {
	type joined = Pair[Optional[V], Optional[W]]
	return RDD[Pair[K, joined]]{h: join[K]("FullJoin", a.h, b.h, opts, joiner[V, W, joined]{
		both:      func(v V, w W) joined { return joined{some(v), some(w)} },
		leftOnly:  func(v V) joined { return joined{Key: some(v)} },
		rightOnly: func(w W) joined { return joined{Value: some(w)} },
	})}
}

// CoGroup gathers, for each key of either input, its values in a and in b.
func CoGroup[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[[]V, []W]]] {
	type grouped = Pair[K, Pair[[]V, []W]]
	return RDD[grouped]{h: matchByKey("CoGroup", a.h, b.h, opts, [2]bool{}, func(t *executor.Task, partition int, left keyedInput[K, V], right keyedInput[K, W], yield func(grouped) bool) {
		shuffle.Match(t, right.keyed, readKeyed(t, right, partition), left.keyed, readKeyed(t, left, partition),
			func(rights *shuffle.Groups[K, W], lefts shuffle.Input[shuffle.Entry[K, V]]) bool {
				return coGroup(t, left.keyed, lefts, rights, yield)
			})
	})}
}

// coGroup merges the keys of both sides by rank.
func coGroup[K comparable, V, W any](t *executor.Task, keyed shuffle.Keyed[K, V], input shuffle.Input[shuffle.Entry[K, V]], rights *shuffle.Groups[K, W], yield func(Pair[K, Pair[[]V, []W]]) bool) bool {
	waiting := make([]Pair[uint64, int], 0, rights.Len())
	for i, rank := range rights.InOrder() {
		waiting = append(waiting, KV(rank, i))
	}
	matched := make([]bool, rights.Len())
	unmatchedBefore := func(rank uint64, all bool) bool {
		for ; len(waiting) > 0 && (all || waiting[0].Key < rank); waiting = waiting[1:] {
			if i := waiting[0].Value; !matched[i] && !yield(KV(rights.Key(i), KV([]V(nil), rights.Slice(i)))) {
				return false
			}
		}
		return true
	}
	return shuffle.Group(t, keyed, input, func(lefts *shuffle.Groups[K, V]) bool {
		for i, rank := range lefts.InOrder() {
			right := rights.Find(lefts.Key(i))
			if t.Poll(); right >= 0 {
				matched[right] = true
			}
			if !unmatchedBefore(rank, false) || !yield(KV(lefts.Key(i), KV(lefts.Slice(i), rights.Slice(right)))) {
				return false
			}
		}
		return true
	}) && unmatchedBefore(0, true)
}

// SubtractByKey keeps the pairs of a whose key is not in b.
func SubtractByKey[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, V]] {
	keys := mapAs("SubtractByKey", b.h, func(p Pair[K, W]) Pair[K, nothing] { return Pair[K, nothing]{Key: p.Key} }).KeepingKeys()
	return RDD[Pair[K, V]]{h: join[K]("SubtractByKey", a.h, keys, opts, joiner[V, nothing, V]{leftOnly: identity[V]})}
}

// Subtract keeps the records of a that are not in b, repeats included.
func Subtract[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	const op = "Subtract"
	keys := join[T](op, asKeys[T](op, a.h), asKeys[T](op, b.h), opts, joiner[nothing, nothing, nothing]{leftOnly: identity[nothing]})
	return RDD[T]{h: mapAs(op, keys, keyOf[T, nothing])}
}

// Intersection returns the records that are in both inputs, once each.
func Intersection[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	const op = "Intersection"
	keys := join[T](op, asKeys[T](op, a.h), asKeys[T](op, b.h), opts, joiner[nothing, nothing, nothing]{both: mergeNothing, once: true})
	return RDD[T]{h: mapAs(op, keys, keyOf[T, nothing])}
}
