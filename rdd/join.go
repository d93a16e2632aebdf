package rdd

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/shuffle"
)

// Optional is the side of an outer join that may have had no match.
type Optional[T any] struct {
	Value   T
	Present bool
}

func some[T any](v T) Optional[T] { return Optional[T]{v, true} }

// meeting is one round of a match: groups of the right input, and the records of
// the left one that could belong to them.
type meeting[K comparable, V, W any] struct {
	task   *executor.Task
	keyed  shuffle.Keyed[K, V]
	lefts  shuffle.Input[shuffle.Entry[K, V]]
	rights *shuffle.Groups[K, W]
}

// match is the step behind every operation on the keys of two inputs. The right
// one is held in memory, or on disk if need be, and the left one streams past.
func match[K comparable, V, W, U any](op string, a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts []ShuffleOption, visit func(meeting[K, V, W], func(Pair[K, U]) bool) bool) RDD[Pair[K, U]] {
	left, right := byKey(op, a, opts, b), byKey(op, b, opts, a)
	out := derive[Pair[K, U]](op, left, right)
	out.node.compute = func(t *executor.Task, partition int) iter.Seq[Pair[K, U]] {
		return func(yield func(Pair[K, U]) bool) {
			shuffle.Match(t, right.keyed, right.read(t, partition), left.keyed, left.read(t, partition),
				func(rights *shuffle.Groups[K, W], lefts shuffle.Input[shuffle.Entry[K, V]]) bool {
					return visit(meeting[K, V, W]{t, left.keyed, lefts, rights}, yield)
				})
		}
	}
	return out.keepingKeys()
}

// joiner says what a join makes of two values, and of one that has no match. A
// nil function drops those.
type joiner[V, W, U any] struct {
	both      func(V, W) U
	leftOnly  func(V) U
	rightOnly func(W) U
}

func join[K comparable, V, W, U any](op string, a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts []ShuffleOption, j joiner[V, W, U]) RDD[Pair[K, U]] {
	return match(op, a, b, opts, func(m meeting[K, V, W], yield func(Pair[K, U]) bool) bool {
		var left shuffle.Entry[K, V]
		pair := func(w W) bool {
			m.task.CheckKilled()
			return yield(Pair[K, U]{left.Key, j.both(left.Value, w)})
		}
		matched, more := make([]bool, m.rights.Len()), true
		m.lefts.Records(func(e shuffle.Entry[K, V]) bool {
			if i := m.rights.Find(e.Key); i >= 0 {
				left, matched[i] = e, true
				more = j.both == nil || m.rights.Each(i, pair)
			} else if j.leftOnly != nil {
				more = yield(Pair[K, U]{e.Key, j.leftOnly(e.Value)})
			}
			return more
		})
		for i := 0; more && j.rightOnly != nil && i < len(matched); i++ {
			more = matched[i] || m.rights.Each(i, func(w W) bool { return yield(Pair[K, U]{m.rights.Key(i), j.rightOnly(w)}) })
		}
		return more
	})
}

// Join pairs every value of a with every value of b that has the same key. It is
// quickest with the smaller input as b. A value may be in several results, so do
// not change it.
func Join[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[V, W]]] {
	return join("Join", a, b, opts, joiner[V, W, Pair[V, W]]{both: KV[V, W]})
}

// LeftJoin is Join that also keeps the values of a that have no match.
func LeftJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[V, Optional[W]]]] {
	type joined = Pair[V, Optional[W]]
	return join("LeftJoin", a, b, opts, joiner[V, W, joined]{
		both:     func(v V, w W) joined { return joined{v, some(w)} },
		leftOnly: func(v V) joined { return joined{Key: v} },
	})
}

// RightJoin is Join that also keeps the values of b that have no match.
func RightJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[Optional[V], W]]] {
	type joined = Pair[Optional[V], W]
	return join("RightJoin", a, b, opts, joiner[V, W, joined]{
		both:      func(v V, w W) joined { return joined{some(v), w} },
		rightOnly: func(w W) joined { return joined{Value: w} },
	})
}

// FullJoin is Join that also keeps the values of either input that have no match.
func FullJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[Optional[V], Optional[W]]]] {
	type joined = Pair[Optional[V], Optional[W]]
	return join("FullJoin", a, b, opts, joiner[V, W, joined]{
		both:      func(v V, w W) joined { return joined{some(v), some(w)} },
		leftOnly:  func(v V) joined { return joined{Key: some(v)} },
		rightOnly: func(w W) joined { return joined{Value: some(w)} },
	})
}

// CoGroup gathers, for each key of either input, its values in a and in b.
func CoGroup[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, Pair[[]V, []W]]] {
	return match("CoGroup", a, b, opts, func(m meeting[K, V, W], yield func(Pair[K, Pair[[]V, []W]]) bool) bool {
		matched := make([]bool, m.rights.Len())
		more := shuffle.Group(m.task, m.keyed, m.lefts, func(lefts *shuffle.Groups[K, V]) bool {
			for i := range lefts.Len() {
				right := m.rights.Find(lefts.Key(i))
				if m.task.CheckKilled(); right >= 0 {
					matched[right] = true
				}
				if !yield(KV(lefts.Key(i), KV(lefts.Slice(i), m.rights.Slice(right)))) {
					return false
				}
			}
			return true
		})
		for i := 0; more && i < len(matched); i++ {
			more = matched[i] || yield(KV(m.rights.Key(i), KV([]V(nil), m.rights.Slice(i))))
		}
		return more
	})
}

// SubtractByKey keeps the pairs of a whose key is not in b.
func SubtractByKey[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, V]] {
	keys := mapAs("SubtractByKey", b, func(p Pair[K, W]) Pair[K, nothing] { return Pair[K, nothing]{Key: p.Key} }).keepingKeys()
	return join("SubtractByKey", a, keys, opts, joiner[V, nothing, V]{leftOnly: identity[V]})
}

// Subtract keeps the records of a that are not in b, repeats included.
func Subtract[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	const op = "Subtract"
	return keysAs(op, join(op, asKeys(op, a), asKeys(op, b), opts, joiner[nothing, nothing, nothing]{leftOnly: identity[nothing]}))
}

// Intersection returns the records that are in both inputs, once each.
func Intersection[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	const op = "Intersection"
	return keysAs(op, match(op, asKeys(op, a), asKeys(op, b), opts, func(m meeting[T, nothing, nothing], yield func(Pair[T, nothing]) bool) bool {
		matched := make([]bool, m.rights.Len())
		for e := range m.lefts.Records {
			if i := m.rights.Find(e.Key); i >= 0 && !matched[i] {
				if matched[i] = true; !yield(Pair[T, nothing](e)) {
					return false
				}
			}
		}
		return true
	}))
}
