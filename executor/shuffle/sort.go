package shuffle

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/memory"
)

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
	untypedOrder := *(*Order[untyped])(unsafe.Pointer(&order)) // the functions of both kinds of Order take only pointers
	return typedSeq[T](SortUntyped(t, codec.TypeOf[T](), codec.Codec[untyped](c), untypedOrder, Input[*untyped]{untypedSeq(input.Records), input.Fresh}))
}

// SortUntyped is Sort for a type that is known only at run time. It takes and yields the
// addresses of records, each of which is valid until the next record.
func SortUntyped(t *executor.Task, records codec.Type, c codec.Codec[codec.Untyped], order Order[codec.Untyped], input Input[*codec.Untyped]) iter.Seq[*codec.Untyped] {
	return func(yield func(*untyped) bool) {
		s := newSorter(t, recordType{records, c}, input.Fresh, order)
		defer s.close()
		input.Records(func(record *untyped) bool {
			stored := s.records.Add()
			records.Assign(stored, record)
			return s.afterAdd(stored)
		})
		s.finish(yield)
	}
}

// sorter is Sort without its type.
type sorter struct {
	task       *executor.Task
	recordType recordType
	order      Order[untyped]
	reserved   *memory.Reservation
	// records are in memory, and came after those in runs.
	records  UntypedVector
	retainer *retainer
	runs     []*spill
}

func newSorter(t *executor.Task, records recordType, fresh bool, order Order[untyped]) *sorter {
	return &sorter{
		task: t, recordType: records, order: order, reserved: t.Memory.Reserve(),
		records: NewUntypedVector(records.Reflect), retainer: newRetainer(t, records.codec, fresh),
	}
}

// afterAdd follows the storing of a record in records. It always returns true.
func (s *sorter) afterAdd(record *untyped) bool {
	s.retainer.retain(record)
	n := s.records.Len()
	size := s.records.Size() + int64(n)*sortKeyCost + s.retainer.size()
	if n == math.MaxInt32 || !s.reserved.Fit(size) && (n > 1 || size > largeFrame) {
		s.spillRecords()
	}
	return true
}

func (s *sorter) spillRecords() {
	s.runs = append(s.runs, s.spill(s.sorted))
	s.records, s.retainer = NewUntypedVector(s.recordType.Reflect), newRetainer(s.task, s.recordType.codec, s.retainer.fresh)
}

// finish yields all records in order.
func (s *sorter) finish(yield func(*untyped) bool) {
	if s.runs == nil {
		s.sorted(yield)
		return
	}
	if s.records.Len() > 0 {
		s.spillRecords()
	}
	s.reserved.Release()
	s.mergeRuns(yield)
}

func (s *sorter) close() {
	removeAll(s.runs)
	s.reserved.Release()
}

// sorted yields the records that are in memory.
func (s *sorter) sorted(yield func(*untyped) bool) {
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
	var batch [batchSize]*untyped
	for some := range slices.Chunk(keys, batchSize) {
		for i, key := range some {
			batch[i] = s.records.At(key.index)
		}
		prefetchRecords(s.recordType.codec, batch[:len(some)])
		for _, record := range batch[:len(some)] {
			if s.task.Poll(); !yield(record) {
				return
			}
		}
	}
}

func (s *sorter) spill(records iter.Seq[*untyped]) *spill {
	run := &spill{task: s.task, records: s.recordType, segments: 1}
	for record := range records {
		run.write(0, record)
	}
	run.finish()
	return run
}

func removeAll(runs []*spill) {
	for _, run := range runs {
		run.remove()
	}
}
