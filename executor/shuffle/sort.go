package shuffle

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// maxMerge bounds the runs that are open at once.
const maxMerge = 32

// Order says how records compare.
type Order[T any] struct {
	Compare func(a, b *T) int
	// Prefix, if set, gives numbers that order like the records wherever they
	// differ. Most comparisons then never touch a record.
	Prefix func(*T) uint64
}

// Sort returns the records in order, and equal ones in the order of the input.
// What does not fit in memory is written as sorted runs, which are then merged.
func Sort[T any](t *executor.Task, c codec.Codec[T], order Order[T], input Input[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		s := &sorter[T]{task: t, codec: c, order: order, keeper: newKeeper(t, c, input.Fresh)}
		reserved := t.Memory.Reserve()
		defer reserved.Release()
		defer func() { removeAll(s.runs) }()
		for record := range input.Records {
			s.keeper.keep(s.records.Add(record))
			n := s.records.Len()
			if n == math.MaxInt32 || !reserved.Fit(s.records.Size()+int64(n)*sortKeyCost+s.keeper.size()) && n > 1 {
				s.runs = append(s.runs, s.spill(s.sorted))
				s.records, s.keeper = Vector[T]{}, newKeeper(t, c, input.Fresh)
			}
		}
		if s.runs == nil {
			s.sorted(yield)
			return
		}
		s.runs = append(s.runs, s.spill(s.sorted))
		s.records = Vector[T]{}
		reserved.Release()
		s.mergeRuns(yield)
	}
}

type sorter[T any] struct {
	task    *executor.Task
	codec   codec.Codec[T]
	order   Order[T]
	records Vector[T]
	keeper  *keeper[T]
	runs    []*spill[T]
}

// sortKey stands for a record while sorting. It holds no pointer, so moving it is
// cheap and the collector ignores it.
type sortKey struct {
	prefix uint64
	index  int
}

// sortKeyCost allows for the second array of a radix pass.
const sortKeyCost = 2 * 16

func (s *sorter[T]) sorted(yield func(T) bool) {
	keys := make([]sortKey, s.records.Len())
	for i := range keys {
		if keys[i].index = i; s.order.Prefix != nil {
			keys[i].prefix = s.order.Prefix(s.records.At(i))
		}
	}
	keys = sortByPrefix(keys, math.MaxUint64)
	for tied := range runsOf(keys, math.MaxUint64) {
		if len(tied) > 1 {
			s.task.Poll()
			slices.SortFunc(tied, func(a, b sortKey) int {
				return cmp.Or(s.order.Compare(s.records.At(a.index), s.records.At(b.index)), a.index-b.index)
			})
		}
	}
	// Sorted records lie all over memory, so they are fetched a batch at a time.
	var batch [batchSize]*T
	for some := range slices.Chunk(keys, batchSize) {
		for i, key := range some {
			batch[i] = s.records.At(key.index)
		}
		prefetchRecords(s.codec, batch[:len(some)])
		for _, record := range batch[:len(some)] {
			if s.task.Poll(); !yield(*record) {
				return
			}
		}
	}
}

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

// sortByPrefix is a stable radix sort on the bytes of mask. It skips those in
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

func (s *sorter[T]) spill(records iter.Seq[T]) *spill[T] {
	run, record := &spill[T]{task: s.task, codec: s.codec, segments: 1}, new(T)
	for *record = range records {
		run.write(0, record)
	}
	run.finish()
	return run
}

func removeAll[T any](runs []*spill[T]) {
	for _, run := range runs {
		run.remove()
	}
}

func (s *sorter[T]) mergeRuns(yield func(T) bool) {
	for len(s.runs) > maxMerge {
		var longer []*spill[T]
		for some := range slices.Chunk(s.runs, maxMerge) {
			longer = append(longer, s.spill(func(yield func(T) bool) { s.merge(some, yield) }))
			removeAll(some)
		}
		s.runs = longer
	}
	s.merge(s.runs, yield)
}

// head is the next record of a run.
type head[T any] struct {
	record T
	run    int
	next   func() (T, bool)
}

// merge keeps the heads in order. With so few, that beats a heap.
func (s *sorter[T]) merge(runs []*spill[T], yield func(T) bool) {
	compare := func(a, b *head[T]) int { return cmp.Or(s.order.Compare(&a.record, &b.record), a.run-b.run) }
	var heads []*head[T]
	for i, run := range runs {
		next, stop := iter.Pull(run.read(0))
		defer stop()
		if record, ok := next(); ok {
			heads = append(heads, &head[T]{record, i, next})
		}
	}
	slices.SortFunc(heads, compare)
	for len(heads) > 0 && yield(heads[0].record) {
		h := heads[0]
		var ok bool
		if h.record, ok = h.next(); !ok {
			heads = heads[1:]
			continue
		}
		place, _ := slices.BinarySearchFunc(heads[1:], h, compare)
		copy(heads, heads[1:place+1])
		heads[place] = h
	}
}
